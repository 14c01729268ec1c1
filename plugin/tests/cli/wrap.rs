use capx_manifest::Object;

use crate::support::{Workspace, find, manifest};

const AWS: &str = "infrastructure.cluster.x-k8s.io/v1beta2";
const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";

fn with_surroundings() -> Workspace {
    let workspace = Workspace::with_example("plain");
    workspace.edit(
        "new/cluster.yaml",
        "  region:",
        "  identityRef: {kind: AWSClusterRoleIdentity, name: role}\n  region:",
    );
    let objects = [
        manifest("v1", "Namespace", "name: default", ""),
        manifest("v1", "Namespace", "name: other", ""),
        manifest(AWS, "AWSClusterRoleIdentity", "name: role", "spec: {sourceIdentityRef: {name: account}}"),
        manifest(AWS, "AWSClusterStaticIdentity", "name: account", "spec: {secretRef: keys}"),
        manifest("v1", "Secret", "name: keys, namespace: capa-system", ""),
        manifest("v1", "Secret", "name: demo-ca", ""),
        manifest("v1", "Secret", "name: unrelated", ""),
        manifest("v1", "ConfigMap", "name: cni", ""),
        manifest("v1", "ConfigMap", &format!("name: early, annotations: {{{SYNC_WAVE}: '-4'}}"), ""),
        manifest("v1", "ConfigMap", &format!("name: late, annotations: {{{SYNC_WAVE}: '5'}}"), ""),
    ];
    workspace.write("new/surroundings.yaml", objects.concat());
    workspace
}

#[test]
fn a_clusters_namespace_and_credentials_are_kept_from_pruning() {
    let objects = with_surroundings().capx("wrap -f new").objects();
    let protected = objects
        .iter()
        .filter(|it| it.annotation("argocd.argoproj.io/sync-options") == Some("Prune=false,Delete=false"));
    assert_eq!(protected.map(Object::name).collect::<Vec<_>>(), ["default", "role", "account", "keys", "demo-ca"]);
}

#[test]
fn the_rollout_syncs_after_what_it_needs_and_before_its_objects_are_pruned() {
    let workspace = with_surroundings();
    let waves = || {
        let objects = workspace.capx("wrap -f new").objects();
        ["early", "default", "role", "keys", "demo", "cni", "late"].map(|name| {
            objects.iter().find(|it| it.name() == name).unwrap().annotation(SYNC_WAVE).unwrap().parse::<i32>().unwrap()
        })
    };
    assert_eq!(waves(), [-6, -2, -2, -2, -1, -1, 5]);
    workspace.edit("new/workers.yaml", "metadata:\n", &format!("metadata:\n  annotations: {{{SYNC_WAVE}: '-3'}}\n"));
    assert_eq!(waves(), [-6, -5, -5, -5, -4, -4, 5]);
}

#[test]
fn it_holds_the_objects_as_written_without_an_engines_marks() {
    let workspace = Workspace::with_example("plain");
    let plain = workspace.capx("wrap -f new --source fleet --take-over").objects();
    assert_eq!((plain.len(), plain[0].items("spec.objects").len()), (1, 11));
    assert_eq!((plain[0].str("spec.source"), plain[0].bool("spec.takeOver")), (Some("fleet"), Some(true)));

    workspace.edit(
        "new/workers.yaml",
        "metadata:\n",
        "metadata:\n  annotations: {argocd.argoproj.io/tracking-id: app}\n",
    );
    workspace.capx("wrap -f new").exits(0).says("source: wrap").never_says("tracking-id");
}

#[test]
fn unselected_clusters_pass_through_untouched() {
    let workspace = Workspace::with_example("clusterclass");
    let canary = workspace.read("new/cluster.yaml").replace("name: demo", "name: canary\n  labels: {tier: canary}");
    workspace.write("new/canary.yaml", canary);
    let objects = workspace.capx("wrap -f new -l tier=canary").objects();
    let rollouts =
        ["canary", "standard.class"].map(|name| find(&objects, "ClusterRollout", name).str("spec.classHash"));
    assert!(rollouts[0].is_some() && rollouts[0] == rollouts[1]);
    let written = capx_manifest::read("", workspace.read("new/cluster.yaml").as_bytes()).unwrap();
    assert_eq!(*find(&objects, "Cluster", "demo"), written[0].object);

    workspace.capx("wrap -f new -l tier=typo").exits(0).says("no Cluster or ClusterClass was wrapped");
    workspace.capx("wrap -f new -l tier=(").fails_with("is not a label requirement");
}

#[test]
fn a_cluster_that_will_be_refused_is_still_wrapped_but_an_encrypted_one_is_not() {
    let workspace = Workspace::with_example("plain");
    workspace.edit("new/workers.yaml", "v1.33.4", "v1.34.0");
    workspace.capx("wrap -f new").exits(0).says("kind: ClusterRollout").says("will be refused: new/workers.yaml:15");
    workspace.edit("new/cluster.yaml", "kind: AWSCluster\nmetadata", "kind: AWSCluster\nsops: {}\nmetadata");
    workspace.capx("wrap -f new").fails_with("nothing decrypts it inside a ClusterRollout");
}

#[test]
fn shell_variables_stay_safe_from_flux() {
    let workspace = Workspace::with_example("plain");
    let (kind, opt_out) = ("kind: KubeadmConfigTemplate\nmetadata:\n", "kustomize.toolkit.fluxcd.io/substitute");
    workspace.edit("new/workers.yaml", kind, &format!("{kind}  annotations: {{{opt_out}: disabled}}\n"));
    workspace.edit("new/workers.yaml", "sysctl", "echo ${HOME} $$ $PWD && sysctl");
    let wrap = || workspace.capx("wrap -f new --escape-variables");
    assert_eq!(wrap().says("echo ${HOME} $$ $PWD").objects()[0].annotation(opt_out), Some("disabled"));

    workspace.edit("new/cluster.yaml", "eu-west-1", "${REGION}");
    let mixed = wrap().says("echo $${HOME} $$$ $PWD").says("${REGION}").never_says("$${REGION}");
    assert_eq!(mixed.objects()[0].annotation(opt_out), None);
}
