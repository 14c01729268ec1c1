//! The steps of docs/migration.md for `clusterctl move`, with the real clusterctl and two management clusters.

use std::collections::BTreeMap;

use capx_tests::*;

const AMI: &str = "spec.template.spec.ami.id";
const KINDS: [&str; 9] = [
    "Cluster",
    "AWSCluster",
    "KubeadmControlPlane",
    "MachineDeployment",
    "Machine",
    "ClusterClass",
    "AWSMachineTemplate",
    "KubeadmConfigTemplate",
    "AWSClusterTemplate",
];

/// The instance behind each Machine.
fn provider_ids(s: &Scenario) -> BTreeMap<String, String> {
    let id = |machine: &Object| (machine.name().to_owned(), machine.str("spec.providerID").unwrap().to_owned());
    s.list("Machine").iter().map(id).collect()
}

#[test]
fn a_move_replaces_no_machine_and_nothing_comes_back_on_the_source() {
    let [old, new] = Scenario::pair("move");
    let (plain, classy, workers) = (old.name.clone(), old.named("classy"), old.named("workers"));
    old.repo.write_objects("plain.yaml", &old.plain_cluster().bastion().build());
    old.repo.edit("Cluster", &plain, |cluster| cluster.set_annotation("capx.dev/allow-delete", "true"));
    old.repo.write_objects("class.yaml", &cluster_class(&old.name));
    old.repo.write_objects("classy.yaml", &[class_cluster(&old.name, &classy)]);
    old.repo.commit("Add a plain cluster and one of a class");
    let mut old_sidecar = old.sidecar(&[]);
    old.wait_until_ready();
    old.capx(&["status"]).succeeds();
    let instances = || [&plain, &classy].map(|cluster| old.sandbox().ec2().instances(cluster).unwrap());
    let (machines, running, writes) = (provider_ids(&old), instances(), old.cluster_writes());
    assert_eq!((machines.len(), old.bastions().len()), (4, 1));

    let mut clusterctl = old.command(Program::Clusterctl.path().unwrap());
    clusterctl.env("KUBECONFIG", old.server().kubeconfig()).env("CLUSTERCTL_DISABLE_VERSIONCHECK", "true");
    clusterctl.args(["move", "--namespace", &old.name, "--to-kubeconfig"]).arg(new.server().kubeconfig());
    Run::of(&mut clusterctl).succeeds();
    for rollout in old.list("ClusterRollout") {
        eventually("each rollout to notice", PATIENCE, || old.rollout_in(rollout.name(), "Vanished"));
    }
    old.capx(&["status"]).exits(1).says("Vanished");

    // The new sidecar follows the same URL, so its scenario's own repository only mirrors that one.
    let url = old.repo.url();
    let mirror = || {
        new.repo.git(&["fetch", &url, Repo::BRANCH]);
        new.repo.git(&["reset", "--hard", "FETCH_HEAD"]);
    };
    mirror();
    let _new_sidecar = new.sidecar(&["--repo", &url]);
    new.wait_until_ready();
    new.wait_until_settled();
    assert_eq!(new.list("ClusterRollout").len(), 3);
    assert_eq!(new.planned(&[]), Effect::nothing());
    assert_eq!((provider_ids(&new), new.machines().len(), instances()), (machines, 4, running));

    // Both sidecars see this commit. Only the new one may act on it.
    for repo in [&old.repo, &new.repo] {
        repo.set("AWSMachineTemplate", &workers, AMI, IMAGES[1]);
    }
    new.as_planned(Effect::replaces(&[(&workers, 1)]), || {
        old.repo.commit("Change the workers' image");
        mirror();
        new.wait_until_ready();
    });
    old.wait_for_state("Vanished");
    assert_eq!(KINDS.iter().flat_map(|kind| old.names(kind)).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(old.cluster_writes(), writes);

    // With the sidecar gone, a finalizer that `allow-delete` had left would hold this up.
    old_sidecar.terminate();
    old.kubectl(&["delete", "clusterrollouts,rolloutsources", "--all", "--wait=false"]).succeeds();
    assert!(old.list("ClusterRollout").is_empty());
    new.capx(&["status"]).succeeds();
}
