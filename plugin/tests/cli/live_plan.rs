//! `plan` against a real API server with the real CRDs.

use capx_sandbox::{BareServer, Crds};

use crate::support::Workspace;

#[test]
fn it_compares_with_the_server_and_writes_nothing() {
    let server = BareServer::start(&[Crds::ClusterApi, Crds::Aws]).unwrap();
    let workspace = Workspace::with_example("plain");
    workspace.copy(&server.server().kubeconfig(), ".kube/config");
    workspace.capx("plan -f new").exits(1).says("create Cluster demo");
    workspace.run("kubectl", "apply --server-side -f old").exits(0);
    let stored = || ["AWSMachineTemplate", "MachineDeployment"].map(|kind| server.api().list(kind, "default").unwrap());
    let before = stored();
    workspace.capx("plan -f new").exits(0).says("No changes.");

    workspace.edit("new/workers.yaml", "t3.large", "${SIZE}");
    workspace.capx("plan -f new --var SIZE=t3.large").exits(0);
    let ran = workspace.capx("plan -f new --var SIZE=t3.xlarge").exits(1).says("t3.large → t3.xlarge");
    ran.says("replace 2 machines of MachineDeployment demo-workers").says("held: Git differs from what runs");

    workspace.edit("new/workers.yaml", "instanceType:", "instanceTipe:");
    workspace.capx("plan -f new --max-replacements 9").exits(1).says("refused: new/workers.yaml:").says("instanceTipe");
    assert_eq!(stored(), before);
}

#[test]
fn it_tells_of_objects_outside_any_cluster_by_name_alone() {
    let server = BareServer::start(&[Crds::ClusterApi, Crds::Aws]).unwrap();
    let workspace = Workspace::with_example("plain");
    workspace.copy(&server.server().kubeconfig(), ".kube/config");
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {key: first-value}}";
    workspace.write("new/secret.yaml", secret);
    workspace.capx("plan -f new").exits(1).says("create Secret default/token");
    workspace.run("kubectl", "apply --server-side -f new").exits(0);
    workspace.capx("plan -f new").exits(0);

    workspace.edit("new/secret.yaml", "first-value", "second-value");
    let ran = workspace.capx("plan -f new").exits(1).says("update Secret default/token");
    assert!(!format!("{ran:?}").contains("-value"), "{ran:?}");
    workspace.edit("new/secret.yaml", "name: token", "name: Token");
    workspace.capx("plan -f new --max-replacements 9").exits(1).says("refused: new/secret.yaml:1");

    workspace.edit(
        "new/workers.yaml",
        "clusterName: demo\n      version: v1.33.4",
        "clusterName: demo\n      version: v1.33.3",
    );
    workspace
        .capx("plan -f new/workers.yaml")
        .exits(1)
        .says("may replace machines")
        .says("an unknown number of machines");
}
