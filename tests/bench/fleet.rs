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
