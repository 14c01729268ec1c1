//! Clusters without a class, and edits of them.

use capx_manifest::Object;
use serde_json::{Value, json};

use super::{BOOT, CORE, INFRA, PLANE, Random, find, object, template};

const POOLS: [&str; 2] = ["a", "b"];

pub fn edit(random: &mut Random) -> [Vec<Object>; 2] {
    let mut before = cluster(random);
    (0..random.below(3)).for_each(|_| change(random, &mut before));
    let mut after = before.clone();
    (0..=random.below(3)).for_each(|_| change(random, &mut after));
    if random.one_in(5) {
        let version = random.pick(&["v1.32.9", "v1.33.0", "v1.33.0", "v1.34.0"]);
        find(&mut after, "plane").set("spec.version", version);
        POOLS.iter().for_each(|pool| find(&mut after, pool).set("spec.template.spec.version", version));
    }
    [before, after]
}

fn cluster(random: &mut Random) -> Vec<Object> {
    let to = |it: &Object| json!({"apiGroup": it.group(), "kind": it.kind(), "name": it.name()});
    let machines =
        ["large", "small"].map(|name| template(INFRA, "AWSMachineTemplate", name, json!({"instanceType": name})));
    let boot = template(BOOT, "KubeadmConfigTemplate", "boot", json!({"preKubeadmCommands": ["one"]}));
    let spec = json!({
        "replicas": random.pick(&[1, 3, 5]),
        "version": "v1.32.4",
        "machineTemplate": {"spec": {"infrastructureRef": to(&machines[0])}},
        "kubeadmConfigSpec": {"preKubeadmCommands": ["one"]},
    });
    let plane = object(PLANE, "KubeadmControlPlane", "plane", spec);
    let mut all = vec![object(CORE, "Cluster", "prod", json!({"controlPlaneRef": to(&plane)})), plane];
    // Both pools have the small template, or one shares the control plane's.
    for (name, machine) in POOLS.into_iter().zip([&machines[1], &machines[random.below(2)]]) {
        let spec = json!({"clusterName": "prod", "version": "v1.32.4", "infrastructureRef": to(machine), "bootstrap": {"configRef": to(&boot)}});
        let spec = json!({"clusterName": "prod", "replicas": random.below(6), "template": {"spec": spec}});
        all.push(object(CORE, "MachineDeployment", name, spec));
    }
    all.into_iter().chain(machines).chain([boot]).collect()
}

/// An edit of kubeadm's configuration under `root`.
pub fn change_kubeadm(random: &mut Random, holder: &mut Object, root: &str, is_plane: bool) {
    let word = random.pick(&["x", "y", "z"]);
    let arguments = json!([{"name": "v", "value": word}]);
    let of_node = [
        ("nodeRegistration.taints", json!([])),
        ("nodeRegistration.taints", json!([{"key": word, "effect": "NoSchedule"}])),
        ("nodeRegistration.criSocket", json!(format!("/run/{word}.sock"))),
        ("skipPhases", json!([word])),
    ];
    let (field, value) = random.pick(&of_node);
    let both = |parts: &[&str]| {
        Vec::from_iter(parts.iter().map(|part| (format!("{part}Configuration.{field}"), value.clone())))
    };
    let one = |path: &str, value: Value| vec![(path.to_owned(), value)];
    let edits = match random.below(if is_plane { 12 } else { 4 }) {
        0 => one("postKubeadmCommands", json!([word])),
        1 => one("files", json!([{"path": "/etc/a", "content": word}])),
        2 => one("ntp.enabled", json!(random.one_in(2))),
        3 => both(&["join"]),
        4 => both(&["init"]),
        5..=7 => both(&["init", "join"]),
        8 => one("clusterConfiguration.apiServer.extraArgs", arguments),
        9 => one("clusterConfiguration.dns.imageRepository", json!(format!("{word}.example"))),
        10 => one("joinConfiguration.discovery.tlsBootstrapToken", json!(word)),
        _ => one("format", json!("cloud-config")),
    };
    edits.into_iter().for_each(|(path, value)| holder.set(&format!("{root}.{path}"), value));
}

fn change(random: &mut Random, all: &mut [Object]) {
    let (pool, machine, word) = (random.pick(&POOLS), random.pick(&["large", "small"]), random.pick(&["x", "y", "z"]));
    let past = format!("2025-0{}-01T00:00:00Z", 1 + random.below(9));
    match random.below(14) {
        0 | 1 => find(all, machine).set("spec.template.spec.instanceType", word),
        2 => find(all, machine).set("spec.template.metadata.labels.team", word),
        3 | 4 => change_kubeadm(random, find(all, "boot"), "spec.template.spec", false),
        5..=7 => change_kubeadm(random, find(all, "plane"), "spec.kubeadmConfigSpec", true),
        8 => find(all, pool).set("spec.replicas", random.below(6)),
        9 => find(all, "plane").set("spec.replicas", random.pick(&[1, 3, 5])),
        10 => find(all, pool).set("spec.template.spec.failureDomain", word),
        11 => find(all, random.pick(&[pool, "plane"])).set("spec.rollout.after", past),
        12 => find(all, pool).set("spec.template.metadata.labels.team", word),
        _ => find(all, pool).set("spec.template.spec.deletion.nodeDrainTimeoutSeconds", random.below(600)),
    }
}
