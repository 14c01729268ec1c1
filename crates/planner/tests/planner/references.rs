//! Each provider's and API version's way to name a template.

use capx_manifest::Object;
use capx_planner::render::render;
use serde_json::json;

use crate::fixture::*;

#[test]
fn every_control_plane_moves_to_the_new_copy() {
    for (kind, version, path) in [
        ("KubeadmControlPlane", "v1beta1", "machineTemplate.infrastructureRef"),
        ("KubeadmControlPlane", "v1beta2", "machineTemplate.spec.infrastructureRef"),
        ("RKE2ControlPlane", "v1beta1", "machineTemplate.infrastructureRef"),
        ("RKE2ControlPlane", "v1beta1", "infrastructureRef"),
        ("RKE2ControlPlane", "v1beta2", "machineTemplate.spec.infrastructureRef"),
        ("TalosControlPlane", "v1alpha3", "infrastructureTemplate"),
        ("KThreesControlPlane", "v1beta1", "infrastructureTemplate"),
        ("KThreesControlPlane", "v1beta2", "machineTemplate.infrastructureRef"),
        ("K0sControlPlane", "v1beta1", "machineTemplate.infrastructureRef"),
        ("K0sControlPlane", "v1beta2", "machineTemplate.infrastructureRef"),
        ("UnheardOfControlPlane", "v1beta1", "machineTemplate.infrastructureRef"),
        ("UnheardOfControlPlane", "v1beta2", "machineTemplate.spec.infrastructureRef"),
    ] {
        let machine = template("metal.example.com/v1", "RackTemplate", "rack", json!({"image": "one"}));
        let by_version = json!({"apiVersion": machine.api_version(), "kind": "RackTemplate", "name": "rack"});
        let mut plane = object(&PLANE.replace("v1beta2", version), kind, "plane", json!({"replicas": 3}));
        plane.set(&format!("spec.{path}"), if path.contains(".spec.") { reference(&machine) } else { by_version });
        let cluster = object(CORE, "Cluster", "prod", json!({"controlPlaneRef": reference(&plane)}));
        let (git, name) = (Git(vec![cluster, plane, machine]), format!("spec.{path}.name"));
        assert_eq!(Git(render(git.0.clone(), NAMESPACE)).get("plane").str(&name), Some("rack-670ee82ff5"), "{kind}");

        let mut world = World::empty(git);
        assert_eq!(written(&world.sync()), ["rack-670ee82ff5", "plane", "prod"], "{kind}");
        let plan = world.commit(|git| git.set("rack", IMAGE, "two")).sync();
        assert_eq!(disruptions(&plan), [format!("replace 3 machines of {kind} plane: starting")]);
        assert_eq!(world.field("plane", &name), "rack-20db598279", "{kind} {version}");
    }
}

#[test]
fn a_v1beta1_pool_keeps_the_shape_of_its_references() {
    let mut git = Git::cluster();
    let target = |name| json!({"apiVersion": BOOT, "kind": "KubeadmConfigTemplate", "name": name});
    git.set("a", "apiVersion", "cluster.x-k8s.io/v1beta1");
    git.set("a", "spec.template.spec.bootstrap.configRef", target("a-boot"));
    let world = World::running(git);
    assert_eq!(world.field("a", "spec.template.spec.bootstrap.configRef"), target("a-boot-e7e6a0e9d4"));
}

const FILES: &str = "spec.template.spec.files";

pub fn azure() -> Git {
    let files = |owner: &str| json!([{"contentFrom": {"secret": {"name": format!("{owner}-machine-azure-json")}}}]);
    let mut git = Git::cluster();
    git.replace("AWSMachineTemplate", "AzureMachineTemplate").set("a-boot", FILES, files("a"));
    git.set("plane", "spec.kubeadmConfigSpec.files", files("plane"));
    git
}

fn secret(holder: &Object, path: &str) -> String {
    holder.items(path)[0]["contentFrom"]["secret"]["name"].as_str().unwrap().to_owned()
}

#[test]
fn azure_secrets_follow_their_template_in_render_and_plan_alike() {
    let mut rendered = Git(render(azure().0, NAMESPACE));
    assert_eq!(render(rendered.0.clone(), NAMESPACE), rendered.0);
    let boot = rendered.get("a").str(POOL_BOOT).unwrap().to_owned();
    assert_eq!(secret(rendered.get(&boot), FILES), "a-machine-670ee82ff5-azure-json");
    assert_eq!(secret(rendered.get("plane"), "spec.kubeadmConfigSpec.files"), "plane-machine-670ee82ff5-azure-json");

    let mut world = World::running(azure());
    assert_eq!(world.field("a", POOL_BOOT), boot);
    world.commit(|git| git.set("a-machine", IMAGE, "two").set("plane-machine", IMAGE, "two"));
    assert_eq!(world.converge(), ["plane", "plane", "plane", "a", "a"]);
    let boot = world.live(world.field("a", POOL_BOOT).as_str().unwrap());
    assert_eq!(secret(&boot, FILES), "a-machine-20db598279-azure-json");
    assert_eq!(secret(&world.live("plane"), "spec.kubeadmConfigSpec.files"), "plane-machine-20db598279-azure-json");
}

#[test]
fn renaming_an_azure_template_with_its_secret_replaces_nothing() {
    let mut world = World::running(azure());
    world.commit(|git| git.replace("a-machine", "vm").replace("a-machine-azure-json", "vm-azure-json"));
    assert_eq!(world.converge(), NOTHING);
}
