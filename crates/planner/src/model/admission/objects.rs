//! The required fields and webhook rules of Cluster API's own kinds, in v1beta1 and v1beta2.

use capx_manifest::Object;
use serde_json::Value;

use crate::model::machine_group::{REPLICAS, Role};
use crate::model::schema::Fault;
use crate::model::topology::{self, Topology, WORKER_LISTS};
use crate::model::{capi, refs};

const LONGEST_NAME: usize = 63;
const UNSAFE_ADOPTION: &str = "unsafe.topology.cluster.x-k8s.io/disable-update-class-name-check";

fn is_v1beta2(object: &Object) -> bool {
    object.api_version().ends_with("/v1beta2")
}

pub fn faults(object: &Object) -> Vec<Fault> {
    let missing = required(object).into_iter().filter(|path| object.get(path).is_none());
    let mut found: Vec<Fault> = missing.map(Fault::missing).collect();
    found.extend(reference_paths(object).into_iter().filter_map(|path| reference(object, path)));
    found.extend(version(object));
    if [capi::CLUSTER, capi::DEPLOYMENT].contains(&object.kind()) && object.name().len() > LONGEST_NAME {
        found.push(Fault::new("metadata.name", format!("has more than {LONGEST_NAME} characters"), "Shorten it."));
    }
    if object.int(REPLICAS).is_some_and(|replicas| replicas < 0) {
        found.push(Fault::new(REPLICAS, "is negative", "Correct the value."));
    }
    if capi::is_pool(&object.key()) {
        found.extend(of_pool(object));
    }
    found.extend(Topology::of(object).map(of_topology).unwrap_or_default());
    found
}

fn required(object: &Object) -> Vec<&'static str> {
    let by_version = |older, newer| if is_v1beta2(object) { newer } else { older };
    match object.kind() {
        capi::DEPLOYMENT | capi::MACHINE_POOL => vec!["spec.clusterName", "spec.template.spec.infrastructureRef"],
        capi::HEALTH_CHECK => vec!["spec.clusterName", "spec.selector"],
        capi::CLUSTER if Topology::of(object).is_some() => {
            vec![by_version("spec.topology.class", "spec.topology.classRef.name"), topology::VERSION]
        }
        capi::CLASS => vec![
            by_version("spec.infrastructure.ref", "spec.infrastructure.templateRef"),
            by_version("spec.controlPlane.ref", "spec.controlPlane.templateRef"),
        ],
        _ if refs::is_control_plane(object) => vec![
            "spec.version",
            by_version("spec.machineTemplate.infrastructureRef", "spec.machineTemplate.spec.infrastructureRef"),
        ],
        _ => Vec::new(),
    }
}

fn reference_paths(object: &Object) -> Vec<&'static str> {
    match object.kind() {
        capi::CLUSTER => vec!["spec.infrastructureRef", "spec.controlPlaneRef"],
        capi::CLASS => Vec::new(),
        _ => vec![
            "spec.template.spec.infrastructureRef",
            "spec.template.spec.bootstrap.configRef",
            "spec.machineTemplate.infrastructureRef",
            "spec.machineTemplate.spec.infrastructureRef",
        ],
    }
}

fn reference(object: &Object, path: &str) -> Option<Fault> {
    let stated = object.get(path)?;
    let (own, other) = if is_v1beta2(object) { ("apiGroup", "apiVersion") } else { ("apiVersion", "apiGroup") };
    let version = if is_v1beta2(object) { "v1beta2" } else { "v1beta1" };
    if let Some(mistaken) = stated[other].as_str() {
        let group = mistaken.split('/').next().unwrap_or_default();
        let meant = if is_v1beta2(object) { group.to_owned() } else { format!("{group}/VERSION") };
        let problem = format!("has {other}, but a reference in {version} takes {own}");
        return Some(Fault::new(path, problem, format!("Write `{own}: {meant}` in its place.")));
    }
    if is_v1beta2(object) && !stated["namespace"].is_null() {
        return Some(Fault::new(path, "has a namespace, which a reference in v1beta2 does not take", "Remove it."));
    }
    let missing = [own, "kind", "name"].into_iter().find(|key| stated[key].is_null())?;
    Some(Fault::new(path, format!("has no {missing}"), "Add it."))
}

fn version(object: &Object) -> Option<Fault> {
    let path = Role::of(object).map_or(topology::VERSION, Role::version_path);
    let stated = object.str(path).filter(|version| !version.contains("${"))?;
    semver::Version::parse(stated.strip_prefix('v').unwrap_or(stated)).err()?;
    Some(Fault::new(
        path,
        format!("is {stated}, which is not a full version"),
        "Write all three numbers, as in v1.33.4.",
    ))
}

fn of_pool(pool: &Object) -> Vec<Fault> {
    let mut found = Vec::new();
    let bootstrap = &pool.0["spec"]["template"]["spec"]["bootstrap"];
    if bootstrap["configRef"].is_null() && bootstrap["dataSecretName"].is_null() {
        found.push(Fault::new("spec.template.spec.bootstrap", "needs a configRef or a dataSecretName", "Add one."));
    }
    let names = ["spec.clusterName", "spec.template.spec.clusterName"].map(|path| pool.str(path));
    if let [Some(own), Some(of_machines)] = names
        && own != of_machines
    {
        let (problem, fix) = (format!("is {of_machines}, but spec.clusterName is {own}"), "Make the two agree.");
        found.push(Fault::new("spec.template.spec.clusterName", problem, fix));
    }
    let labels = &pool.0["spec"]["template"]["metadata"]["labels"];
    let selected = pool.get("spec.selector.matchLabels").and_then(Value::as_object).into_iter().flatten();
    // The webhook adds these to both sides.
    let mut own = selected.filter(|(key, _)| ![capi::CLUSTER_NAME, capi::DEPLOYMENT_NAME].contains(&key.as_str()));
    if let Some((key, _)) = own.find(|(key, value)| labels[*key] != **value) {
        let fix = format!("Give both the same label {key}.");
        found.push(Fault::new("spec.selector", "does not match spec.template.metadata.labels", fix));
    }
    found
}

fn of_topology(topology: Topology<'_>) -> Vec<Fault> {
    let mut found = Vec::new();
    for list in WORKER_LISTS {
        let entries = topology.0.items(list.path);
        for (index, entry) in entries.iter().enumerate() {
            let at = |field: &str| format!("{}[{index}].{field}", list.path);
            found.extend(
                ["name", "class"].into_iter().filter(|it| entry[it].is_null()).map(|it| Fault::missing(&at(it))),
            );
            if entries[..index].iter().any(|earlier| earlier["name"] == entry["name"]) {
                found.push(Fault::new(
                    &at("name"),
                    "repeats the name of an earlier pool",
                    "Give each pool a name of its own.",
                ));
            }
            let is_autoscaled = [capi::AUTOSCALER_MIN, capi::AUTOSCALER_MAX]
                .iter()
                .any(|key| !entry["metadata"]["annotations"][key].is_null());
            if is_autoscaled && list.kind == capi::DEPLOYMENT && !entry["replicas"].is_null() {
                found.push(Fault::new(
                    &at("replicas"),
                    "must not be set together with the autoscaler's annotations",
                    "Remove it.",
                ));
            }
        }
    }
    found
}

pub fn of_update(object: &Object, old: &Object) -> Option<Fault> {
    match [old, object].map(|it| it.is(capi::CORE, capi::CLUSTER) && Topology::of(it).is_some()) {
        [true, false] => Some(Fault::new("spec.topology", "cannot be removed from a Cluster", "Put it back.")),
        [false, true] if object.annotation(UNSAFE_ADOPTION).is_none() => {
            Some(Fault::new("spec.topology", "cannot be added to a Cluster that has none", "Create a new Cluster."))
        }
        _ => None,
    }
}
