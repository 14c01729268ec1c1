//! A plan that a reviewer can read.

use crate::support::{Workspace, manifest};

#[test]
fn clusters_with_the_same_change_are_told_once() {
    let repository = Workspace::repository("clusterclass");
    for (name, size) in [("a", 1), ("b", 1), ("c", 1), ("d", 7)] {
        let cluster = repository.read("cluster.yaml").replace("demo", &format!("site-{name}"));
        repository.write(
            &format!("{name}.yaml"),
            cluster.replace("          replicas: 1", &format!("          replicas: {size}")),
        );
    }
    repository.commit();
    repository.write("templates.yaml", repository.read("templates.yaml").replace("ami-1e749f67", "ami-2"));
    let plan = repository
        .counts_exactly(5 + 4 + 7)
        .says("the same in 3 more clusters: default/site-a, default/site-b, default/site-c");
    plan.says("replace 7 machines of MachineDeployment site-d-workers").never_says("site-a-workers");
    assert_eq!(repository.plan_all("-o json").json()["clusters"].as_array().unwrap().len(), 5);
}

#[test]
fn an_edited_secret_names_the_pools_that_read_it() {
    let repository = Workspace::repository("plain");
    let files =
        "      files: [{path: /etc/a, contentFrom: {secret: {name: registry, key: a}}}]\n      preKubeadmCommands:";
    repository.edit("workers.yaml", "      preKubeadmCommands:", files);
    repository.write("secret.yaml", manifest("v1", "Secret", "name: registry", "stringData: {a: hunter2}"));
    repository.commit();
    repository.edit("secret.yaml", "hunter2", "hunter3");
    repository
        .counts_exactly(0)
        .says("only new machines get this edit, in MachineDeployment demo-workers\n")
        .never_says("hunter");
}
