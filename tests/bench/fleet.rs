//! The generated repository: one file of eight objects for each cluster.

use capx_tests::{Repo, class_cluster, cluster_class};

const CLUSTER: &str = include_str!("cluster.yaml");
const OLD_IMAGE: &str = "ami-0a7f3c9e5b2d18640";
pub const NEW_IMAGE: &str = "ami-0e8b4d0f6c3a29751";
pub const DIRECTORY: &str = "clusters";
pub const NAME_PREFIX: &str = "site-";

// Of each cluster.
pub const OBJECTS: usize = 8;
pub const TEMPLATES: usize = 3;
pub const WORKERS: usize = 6;
pub const MACHINES: usize = 9;

pub fn name(index: usize) -> String {
    format!("{NAME_PREFIX}{index:05}")
}

fn file(index: usize) -> String {
    format!("{DIRECTORY}/{}.yaml", name(index))
}

/// Fills the working tree, without committing.
pub fn write(repo: &Repo, namespace: &str, clusters: usize) {
    let template = CLUSTER.replace("NAMESPACE", namespace);
    for index in 0..clusters {
        repo.write(&file(index), template.replace("NAME", &name(index)));
    }
}

/// Commits the fleet, packed as in a clone.
pub fn commit(repo: &Repo, namespace: &str, clusters: usize) {
    write(repo, namespace, clusters);
    repo.commit("Add the fleet");
    repo.git(&["repack", "-a", "-d", "--quiet"]);
}

/// Commits a new image for the template that both pools of one cluster use.
pub fn commit_new_image(repo: &Repo, index: usize) {
    repo.replace(&file(index), OLD_IMAGE, NEW_IMAGE);
    repo.commit("Change the image of one cluster's workers");
}

/// Commits the class of `examples/clusterclass`, and one file for each of its Clusters.
pub fn commit_of_class(repo: &Repo, namespace: &str, clusters: usize) {
    repo.write_objects(&format!("{DIRECTORY}/class.yaml"), &cluster_class(namespace));
    let mut cluster = class_cluster(namespace, NAME_PREFIX);
    for index in 0..clusters {
        cluster.set("metadata.name", name(index));
        repo.write_objects(&file(index), std::slice::from_ref(&cluster));
    }
    repo.commit("Add the fleet");
    repo.git(&["repack", "-a", "-d", "--quiet"]);
}

/// Commits a new image for the workers of the first `clusters`.
pub fn commit_new_images(repo: &Repo, clusters: usize) {
    for index in 0..clusters {
        repo.write(&file(index), repo.read(&file(index)).replace(OLD_IMAGE, NEW_IMAGE));
    }
    repo.commit("Change the image of all workers");
    repo.git(&["repack", "-a", "-d", "--quiet"]);
}

/// Commits one cluster, whose pools each have their own two templates.
pub fn commit_of_pools(repo: &Repo, namespace: &str, pools: usize) {
    let (of_pools, rest): (Vec<&str>, Vec<&str>) = CLUSTER.split("---\n").partition(|it| it.contains("NAME-workers"));
    let pool = Vec::from_iter(of_pools.into_iter().filter(|it| !it.contains("NAME-pool-b"))).join("---\n");
    let numbered = (0..pools).map(|index| {
        let pool = pool.replace("NAME-pool-a", &format!("NAME-pool-{index}"));
        pool.replace("NAME-workers", &format!("NAME-workers-{index}"))
    });
    let text = Vec::from_iter(rest.into_iter().map(str::to_owned).chain(numbered)).join("---\n");
    repo.write(&file(0), text.replace("NAMESPACE", namespace).replace("NAME", &name(0)));
    repo.commit("Add the cluster");
}

/// Fills the working tree with one cluster for each wave.
pub fn write_in_waves(repo: &Repo, namespace: &str, waves: usize) {
    let template = CLUSTER.replace("NAMESPACE", namespace);
    for index in 0..waves {
        let annotated = format!("  annotations:\n    capx.dev/wave: \"{index}\"\n  labels:");
        repo.write(&file(index), template.replace("NAME", &name(index)).replacen("  labels:", &annotated, 1));
    }
}
