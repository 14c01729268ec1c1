//! ClusterClasses with variables and patches, a Cluster of each, and edits of both.

use std::sync::LazyLock;

use capx_manifest::Object;
use serde_json::{Value, json};

use super::plain::change_kubeadm;
use super::{BOOT, CORE, INFRA, PLANE, Random, find, object, template};

const VERSIONS: [&str; 9] =
    ["v1.29.3", "v1.30.1", "v1.30.6", "v1.31.2", "v1.32.0", "v1.32.5", "v1.33.4", "v1.34.1", "v1.35.0"];
const WORKERS: &str = "spec.topology.workers.machineDeployments";
const VARIABLES: &str = "spec.topology.variables";
const HOLDS: [&str; 2] = ["topology.cluster.x-k8s.io/defer-upgrade", "topology.cluster.x-k8s.io/hold-upgrade-sequence"];

static PARTS: LazyLock<Value> =
    LazyLock::new(|| capx_manifest::read_value("parts.yaml", include_bytes!("parts.yaml")).unwrap());

fn any(random: &mut Random, list: &Value) -> Value {
    random.pick(list.as_array().unwrap())
}

/// The Cluster comes first, and the class second.
pub fn edit(random: &mut Random) -> [Vec<Object>; 2] {
    let before = repository(random);
    let mut after = before.clone();
    (0..=random.below(3)).for_each(|_| change(random, &mut after));
    [before, after]
}

fn repository(random: &mut Random) -> Vec<Object> {
    let machine = || json!({"instanceType": "small", "tags": {"a": "b"}, "volumes": ["root"]});
    let config = || json!({"preKubeadmCommands": ["one"], "ntp": {"enabled": true}});
    let templates = [
        template(INFRA, "AWSClusterTemplate", "net", machine()),
        template(PLANE, "KubeadmControlPlaneTemplate", "plane", json!({"kubeadmConfigSpec": config()})),
        template(INFRA, "AWSMachineTemplate", "large", machine()),
        template(INFRA, "AWSMachineTemplate", "small", machine()),
        template(BOOT, "KubeadmConfigTemplate", "boot", config()),
    ];
    let to = |at: usize| json!({"templateRef": {"apiVersion": templates[at].api_version(), "kind": templates[at].kind(), "name": templates[at].name()}});
    let workers = [("web-small", 3), ("batch", 2 + random.below(2))];
    let workers =
        workers.map(|(class, machine)| json!({"class": class, "infrastructure": to(machine), "bootstrap": to(4)}));
    let variables = PARTS["variables"].as_object().unwrap();
    let mut class = object(
        CORE,
        "ClusterClass",
        "standard",
        json!({
            "infrastructure": to(0),
            "controlPlane": to(1),
            "workers": {"machineDeployments": workers},
            "variables": Vec::from_iter(variables.iter().map(|(name, it)| json!({"name": name, "required": it["required"] == true, "schema": {"openAPIV3Schema": it["schema"]}}))),
            "patches": Vec::from_iter((0..2 + random.below(6)).map(|number| patch(random, &format!("p{number}"), false))),
        }),
    );
    class.set("spec.controlPlane.machineInfrastructure", to(2));
    if random.one_in(2) {
        class.set("spec.kubernetesVersions", json!(VERSIONS));
    }
    let pools = Vec::from_iter(["a", "b", "c"][..=random.below(3)].iter().map(|name| pool(random, name)));
    let mut cluster = object(
        CORE,
        "Cluster",
        "prod",
        json!({
            "clusterNetwork": {"pods": {"cidrBlocks": ["10.0.0.0/16"]}},
            "topology": {
                "classRef": {"name": "standard"},
                "version": random.pick(&VERSIONS[..6]),
                "controlPlane": {"replicas": random.pick(&[1, 3, 5])},
                "workers": {"machineDeployments": pools},
            },
        }),
    );
    cluster.set_label("team", "search");
    let stated = Vec::from_iter(
        variables.iter().filter(|(_, it)| it["required"] == true || !random.one_in(3)).map(|(name, _)| name),
    );
    cluster.set(VARIABLES, Value::from_iter(stated.into_iter().map(|name| variable(random, name, "good"))));
    [cluster, class].into_iter().chain(templates).collect()
}

fn variable(random: &mut Random, name: &str, kind: &str) -> Value {
    json!({"name": name, "value": any(random, &PARTS["variables"][name][kind])})
}

fn any_name(random: &mut Random) -> String {
    random.pick(&Vec::from_iter(PARTS["variables"].as_object().unwrap().keys().cloned()))
}

fn pool(random: &mut Random, name: &str) -> Value {
    let mut pool =
        Object(json!({"name": name, "class": random.pick(&["web-small", "batch"]), "replicas": random.below(7)}));
    if random.one_in(3) {
        let name = any_name(random);
        pool.set("variables.overrides", json!([variable(random, &name, "good")]));
    }
    if random.one_in(12) {
        pool.set_annotation(random.pick(&HOLDS), "");
    }
    pool.0
}

/// One that `may_fail` can also read what is not there, and write where there is no place.
fn patch(random: &mut Random, name: &str, may_fail: bool) -> Value {
    let mut patch = json!({"name": name, "definitions": Vec::from_iter((0..=random.below(2)).map(|_| definition(random, may_fail)))});
    if random.one_in(3) {
        patch["enabledIf"] = any(random, &PARTS["conditions"]);
    }
    patch
}

fn definition(random: &mut Random, may_fail: bool) -> Value {
    let names = json!({"names": [random.pick(&["*", "*", "web-*", "*small", "batch"])]});
    let (api_version, kind, resources, owner) = match random.below(8) {
        0 => (INFRA, "AWSClusterTemplate", json!({"infrastructureCluster": true}), "cluster"),
        1 | 2 => (PLANE, "KubeadmControlPlaneTemplate", json!({"controlPlane": true}), "controlPlane"),
        3 => (INFRA, "AWSMachineTemplate", json!({"controlPlane": true}), "controlPlane"),
        4 => (INFRA, "AWSMachineTemplate", json!({"controlPlane": true, "machineDeploymentClass": names}), "cluster"),
        5 => (INFRA, "AWSMachineTemplate", json!({"machineDeploymentClass": names}), "machineDeployment"),
        _ => (BOOT, "KubeadmConfigTemplate", json!({"machineDeploymentClass": names}), "machineDeployment"),
    };
    let operations = Vec::from_iter((0..=random.below(2)).map(|_| operation(random, kind, owner, may_fail)));
    json!({"selector": {"apiVersion": api_version, "kind": kind, "matchResources": resources}, "jsonPatches": operations})
}

fn operation(random: &mut Random, kind: &str, owner: &str, may_fail: bool) -> Value {
    let source = match random.below(10) {
        0 if may_fail => "risky",
        1..=3 => owner,
        _ => "common",
    };
    let text = any(random, &PARTS["texts"][source]);
    let text = text.as_str().unwrap();
    let root =
        if kind.contains("ControlPlane") { "/spec/template/spec/kubeadmConfigSpec" } else { "/spec/template/spec" };
    let from = |verb: &str, path: &str, template: String| json!({"op": verb, "path": format!("{root}/{path}"), "valueFrom": {"template": template}});
    let quoted = format!("|\n  run {text}\n");
    let path = random.pick(&[
        "size",
        "disk.gb",
        "count",
        "spot",
        "builtin.cluster.name",
        "builtin.cluster.network.pods",
        "builtin.cluster.network.pods[0]",
    ]);
    match (kind.starts_with("Kubeadm"), random.below(12)) {
        (true, 0) if may_fail => from("add", "users/-", format!("name: {quoted}")),
        (true, 1) => from("add", "files", format!("- path: /etc/a\n  content: |\n    is {text}\n")),
        (true, 2) => json!({"op": "add", "path": format!("{root}/ntp/enabled"), "valueFrom": {"variable": "spot"}}),
        (true, 3) => json!({"op": "add", "path": format!("{root}/format"), "value": "cloud-config"}),
        (true, 4) => from("replace", "preKubeadmCommands", format!("- {quoted}")),
        (true, _) => from("add", random.pick(&["preKubeadmCommands/-", "preKubeadmCommands/0"]), quoted),
        (false, 0) if may_fail => {
            json!({"op": "remove", "path": format!("{root}/{}", random.pick(&["tags/a", "absent"]))})
        }
        (false, 1) if may_fail => {
            json!({"op": "add", "path": format!("{root}/zone"), "valueFrom": {"variable": "zone"}})
        }
        (false, 2 | 3) if may_fail || !["disk.gb", "builtin.cluster.network.pods[0]"].contains(&path) => {
            json!({"op": "replace", "path": format!("{root}/instanceType"), "valueFrom": {"variable": path}})
        }
        (false, 4 | 5) => from("add", "extra", any(random, &PARTS["documents"]).as_str().unwrap().to_owned()),
        (false, 6) => from("add", "volumes/-", quoted),
        (false, 7) => {
            json!({"op": "add", "path": "/spec/template/metadata", "value": {"labels": {"tier": random.pick(&["x", "y"])}}})
        }
        (false, _) => from("add", random.pick(&["tags/b", "tags/example.com~1c"]), quoted),
    }
}

fn items<'a>(object: &'a mut Object, path: &str) -> &'a mut Vec<Value> {
    if object.get(path).is_none() {
        object.set(path, json!([]));
    }
    object.get_mut(path).unwrap().as_array_mut().unwrap()
}

fn put(list: &mut Vec<Value>, variable: Value) {
    list.retain(|it| it["name"] != variable["name"]);
    list.push(variable);
}

fn change(random: &mut Random, all: &mut [Object]) {
    let name = random.pick(all[1].items("spec.variables"))["name"].as_str().unwrap().to_owned();
    let word = random.pick(&["x", "y"]);
    let at = random.below(all[0].items(WORKERS).len());
    let mut entry = Object(all[0].items(WORKERS)[at].clone());
    let patches = all[1].items("spec.patches").len();
    let (machine, past) =
        (random.pick(&["large", "small", "net"]), format!("2025-0{}-01T00:00:00Z", 1 + random.below(9)));
    match random.below(40) {
        0..=7 => put(items(&mut all[0], VARIABLES), variable(random, &name, "good")),
        8 => put(items(&mut all[0], VARIABLES), variable(random, &name, "bad")),
        9 => items(&mut all[0], VARIABLES).retain(|it| it["name"] != *name || it["name"] == "size"),
        10..=12 => put(items(&mut entry, "variables.overrides"), variable(random, &name, "good")),
        13 => {
            put(items(&mut all[0], "spec.topology.controlPlane.variables.overrides"), variable(random, &name, "good"))
        }
        14 => drop(entry.remove("variables")),
        15..=17 => items(&mut all[1], "spec.patches").push(patch(random, &format!("new{}", random.0), true)),
        18 if patches > 1 => drop(items(&mut all[1], "spec.patches").remove(random.below(patches))),
        19 => items(&mut all[1], "spec.patches").swap(0, random.below(patches)),
        20 => {
            items(&mut all[1], "spec.patches")[random.below(patches)]["enabledIf"] = any(random, &PARTS["conditions"])
        }
        21 | 22 => {
            let definition = items(&mut all[1], "spec.variables").iter_mut().find(|it| it["name"] == *name).unwrap();
            definition["schema"]["openAPIV3Schema"]["default"] = any(random, &PARTS["variables"][&name]["good"]);
        }
        23 if name == "note" || name == "count" => {
            items(&mut all[1], "spec.variables").retain(|it| it["name"] != *name)
        }
        24 => find(all, machine).set("spec.template.spec.instanceType", word),
        25 => find(all, random.pick(&[machine, "boot", "plane"])).set("spec.template.metadata.labels.team", word),
        26 => change_kubeadm(random, find(all, "plane"), "spec.template.spec.kubeadmConfigSpec", true),
        27 => change_kubeadm(random, find(all, "boot"), "spec.template.spec", false),
        28 => entry.set("replicas", random.below(7)),
        29 => all[0].set("spec.topology.controlPlane.replicas", random.pick(&[1, 3, 5])),
        30 => all[0].set_label("team", word),
        31 => entry.set_label("role", word),
        32 => entry.set("class", random.pick(&["web-small", "batch", "batch", "bacth"])),
        33 => entry.set(random.pick(&["failureDomain", "rollout.after"]), past),
        34 if all[0].items(WORKERS).iter().all(|it| it["name"] != "new") => {
            items(&mut all[0], WORKERS).push(pool(random, "new"))
        }
        35 => entry.set_annotation(random.pick(&HOLDS), ""),
        36 => drop(entry.remove("metadata")),
        _ => {
            let now = VERSIONS.iter().position(|it| all[0].str("spec.topology.version") == Some(it)).unwrap_or(0);
            let reach = if all[1].get("spec.kubernetesVersions").is_some() { VERSIONS.len() - now } else { 3 };
            let next = VERSIONS.get(now + random.below(reach)).filter(|_| !random.one_in(12));
            all[0].set("spec.topology.version", *next.unwrap_or(&"v1.30.3"));
        }
    }
    items(&mut all[0], WORKERS)[at] = entry.0;
}
