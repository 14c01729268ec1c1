//! Cluster API's controllers in miniature, with no code of the planner's. Like the real ones they compare names.

use std::sync::Arc;

use capx_manifest::Object;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::git::*;
use crate::server::Namespace;

const CLONED_FROM: &str = "cluster.x-k8s.io/cloned-from-name";
const PROVISIONED: &str = "status.initialization.infrastructureProvisioned";
const KINDS: [&str; 2] = ["KubeadmControlPlane", "MachineDeployment"];

pub fn tick(api: &mut Namespace, cluster: &str, now: Timestamp) {
    if let Some(cluster) = api.get("Cluster", cluster).filter(|it| it.get("spec.topology").is_some()).cloned() {
        topology(api, &cluster);
    }
    if let Some(new) = api.get("Cluster", cluster).filter(|it| it.get(PROVISIONED).is_none()).cloned() {
        api.update(&new, |it| it.set(PROVISIONED, true));
    }
    collect_garbage(api);
    for group in groups(api).cloned().collect::<Vec<_>>() {
        roll(api, &group, now);
    }
}

/// Gives whether any was new.
pub fn see_classes(api: &mut Namespace) -> bool {
    let unseen: Vec<Arc<Object>> = api.all("ClusterClass").filter(|it| !is_observed(it)).cloned().collect();
    for class in &unseen {
        api.update(class, |it| it.set("status.observedGeneration", class.int("metadata.generation")));
    }
    !unseen.is_empty()
}

pub fn is_reconciled(api: &Namespace, cluster: &str) -> bool {
    api.get("Cluster", cluster).is_some_and(|it| is_observed(it) && it.0["status"]["conditions"][0]["status"] == "True")
}

fn is_observed(object: &Object) -> bool {
    object.0["status"]["observedGeneration"] == object.0["metadata"]["generation"]
}

pub fn groups(api: &Namespace) -> impl Iterator<Item = &Arc<Object>> {
    KINDS.into_iter().flat_map(|kind| api.all(kind))
}

fn short_name(group: &Object) -> &str {
    &group.name()[group.namespace().len() + 1..]
}

pub fn group<'a>(api: &'a Namespace, name: &str) -> Option<&'a Arc<Object>> {
    groups(api).find(|it| short_name(it) == name)
}

/// The version and the name of the machine template, of a control plane, a pool or a MachineSet.
fn recipe(group: &Object) -> (&str, &str) {
    let spec = &group.0["spec"];
    let (version, machine) = match spec.get("machineTemplate") {
        Some(template) => (&spec["version"], &template["spec"]),
        None => (&spec["template"]["spec"]["version"], &spec["template"]["spec"]),
    };
    (version.as_str().unwrap(), machine["infrastructureRef"]["name"].as_str().unwrap())
}

fn image(api: &Namespace, template: &str) -> String {
    let found =
        api.get("AWSMachineTemplate", template).unwrap_or_else(|| panic!("{template} is in use, but not there"));
    found.str(IMAGE).unwrap().to_owned()
}

fn replicas(group: &Value) -> usize {
    group["replicas"].as_u64().unwrap() as usize
}

/// The class's machine template for a group.
fn class_template<'a>(api: &'a Namespace, cluster: &Object, group: &str) -> &'a str {
    let class = &api.get("ClusterClass", cluster.str("spec.topology.classRef.name").unwrap()).unwrap().0["spec"];
    let holder = match slot(group) {
        0 => &class["controlPlane"]["machineInfrastructure"],
        slot => &class["workers"]["machineDeployments"][slot - 1]["infrastructure"],
    };
    holder["templateRef"]["name"].as_str().unwrap()
}

/// What the controllers have been told to run.
pub fn shape(api: &Namespace, cluster: &str) -> Shape {
    let of = |spec: &Value, version: &str, template: &str| Group {
        build: Build { version: version.to_owned(), image: image(api, template) },
        replicas: replicas(spec),
        is_scheduled: spec["rollout"]["after"].is_string(),
    };
    let Some(cluster) = api.get("Cluster", cluster).filter(|it| it.0["spec"].get("topology").is_some()) else {
        let read = |it: &Arc<Object>| (short_name(it).to_owned(), of(&it.0["spec"], recipe(it).0, recipe(it).1));
        return groups(api).map(read).collect();
    };
    let topology = &cluster.0["spec"]["topology"];
    let pools = cluster.items("spec.topology.workers.machineDeployments").iter();
    let entries = pools.map(|it| (it["name"].as_str().unwrap(), it)).chain([(PLANE, &topology["controlPlane"])]);
    let version = topology["version"].as_str().unwrap();
    entries.map(|(name, it)| (name.to_owned(), of(it, version, class_template(api, cluster, name)))).collect()
}

/// Oldest first.
pub fn machines<'a>(api: &'a Namespace, group: &'a Object) -> impl Iterator<Item = &'a Arc<Object>> {
    api.all("Machine").filter(|machine| machine.0["fake"]["owner"] == group.0["metadata"]["uid"])
}

pub fn has_joined(machine: &Object) -> bool {
    machine.0["status"].get("nodeRef").is_some()
}

pub fn is_built_from(machine: &Object, build: &Build) -> bool {
    machine.0["spec"]["version"] == *build.version && has_image(machine, &build.image)
}

pub fn has_image(machine: &Object, image: &str) -> bool {
    machine.0["fake"]["image"] == image
}

fn is_outdated(machine: &Object, group: &Object) -> bool {
    let (version, template) = recipe(group);
    machine.0["spec"]["version"] != version || machine.0["fake"]["template"] != template
}

/// Whether a group has its machines, and says so.
pub fn is_settled(api: &Namespace, group: &Object) -> bool {
    let counters = counters(api, group);
    group.0["status"] == counters
        && ["replicas", "readyReplicas", "upToDateReplicas"]
            .iter()
            .all(|it| counters[it] == group.0["spec"]["replicas"])
}

fn counters(api: &Namespace, group: &Object) -> Value {
    json!({
        "observedGeneration": group.0["metadata"]["generation"],
        "replicas": machines(api, group).count(),
        "readyReplicas": machines(api, group).filter(|it| has_joined(it)).count(),
        "upToDateReplicas": machines(api, group).filter(|it| !is_outdated(it, group)).count(),
    })
}

/// One step of a rolling update that surges by one machine.
fn roll(api: &mut Namespace, group: &Object, now: Timestamp) {
    if is_settled(api, group) {
        return;
    }
    let boots = |it: &&Arc<Object>| !has_joined(it) && !it.0["fake"]["image"].as_str().unwrap().starts_with("bad");
    for machine in machines(api, group).filter(boots).cloned().collect::<Vec<_>>() {
        api.update(&machine, |it| it.set("status.nodeRef.name", machine.name()));
    }
    let all: Vec<Arc<Object>> = machines(api, group).cloned().collect();
    let (outdated, current): (Vec<_>, Vec<_>) = all.iter().partition(|it| is_outdated(it, group));
    let wanted = replicas(&group.0["spec"]);
    let has_spare = all.iter().filter(|it| has_joined(it)).count() > wanted;
    if let Some(victim) = outdated.iter().find(|it| has_spare || !has_joined(it)) {
        delete_machine(api, victim);
    } else if current.len() < wanted && all.len() <= wanted {
        create_machine(api, group, now);
    } else if current.len() > wanted {
        delete_machine(api, current[wanted]);
    }
    let status = counters(api, group);
    api.update(group, |it| it.0["status"] = status);
}

fn create_machine(api: &mut Namespace, group: &Object, now: Timestamp) {
    let (cluster, name, (version, template)) = (group.namespace(), format!("m{:05}", api.clock), recipe(group));
    let mut infra = object(INFRA, "AWSMachine", cluster, &name, json!({"image": image(api, template)}));
    infra.set_annotation(CLONED_FROM, template);
    let spec = json!({"clusterName": cluster, "version": version, "infrastructureRef": reference(&infra)});
    let mut machine = object(CORE, "Machine", cluster, &name, spec);
    machine.set("metadata.creationTimestamp", now.to_string());
    machine.set("metadata.ownerReferences", json!([{"kind": group.kind(), "name": group.name()}]));
    machine.set("fake", json!({"owner": group.uid(), "template": template, "image": image(api, template)}));
    api.put(infra);
    api.put(machine);
}

fn delete_machine(api: &mut Namespace, machine: &Object) {
    api.delete(&machine.key());
    api.delete(&api.get("AWSMachine", machine.name()).unwrap().key());
}

pub fn collect_garbage(api: &mut Namespace) {
    let is_orphan = |it: &&Arc<Object>| groups(api).all(|group| group.0["metadata"]["uid"] != it.0["fake"]["owner"]);
    api.all("Machine").filter(is_orphan).cloned().collect::<Vec<_>>().iter().for_each(|it| delete_machine(api, it));
}

/// Templates reach every group at once. A version reaches the pools once the control plane runs it, and until then
/// they get nothing.
fn topology(api: &mut Namespace, cluster: &Object) {
    if is_reconciled(api, cluster.name()) {
        return;
    }
    let (name, shape) = (cluster.name(), shape(api, cluster.name()));
    let mut is_upgrading = false;
    let plane = (PLANE.to_owned(), shape[PLANE].clone());
    for (short, wanted) in [plane].into_iter().chain(shape.clone().into_iter().filter(|(short, _)| short != PLANE)) {
        let live = group(api, &short).cloned();
        let is_plane_done = group(api, PLANE).is_some_and(|it| is_settled(api, it));
        if short != PLANE && !is_plane_done && live.as_ref().is_some_and(|it| recipe(it).0 != wanted.build.version) {
            is_upgrading = true;
            continue;
        }
        let in_use = live.as_ref().map(|it| recipe(it).1).filter(|it| image(api, it) == wanted.build.image);
        let clone = in_use.map_or_else(|| format!("{name}-{short}-{}", api.clock), str::to_owned);
        let mut machines = api.get("AWSMachineTemplate", &clone).map(|it| Object::clone(it));
        let machines = machines.get_or_insert_with(|| machine_template(name, &clone, &wanted.build.image));
        machines.set_annotation(CLONED_FROM, class_template(api, cluster, &short));
        api.put(machines.clone());
        let class = api.get("ClusterClass", cluster.str("spec.topology.classRef.name").unwrap()).unwrap().clone();
        let mut made = match &*short {
            PLANE => control_plane(name, &wanted.build.version, machines),
            _ => pool(name, &short, &wanted, machines),
        };
        made.set_label("topology.cluster.x-k8s.io/owned", "");
        if short == PLANE {
            made.set_annotation(CLONED_FROM, class.str("spec.controlPlane.templateRef.name").unwrap());
        } else {
            let mut boot = object(BOOT, "KubeadmConfigTemplate", name, "boot-clone", json!({"template": {"spec": {}}}));
            let template = &class.items("spec.workers.machineDeployments")[0]["bootstrap"]["templateRef"]["name"];
            boot.set_annotation(CLONED_FROM, template.as_str().unwrap());
            made.set("spec.template.spec.bootstrap", json!({"configRef": reference(&boot)}));
            made.set_label("topology.cluster.x-k8s.io/deployment-name", &short);
            api.put(boot);
        }
        match live {
            Some(live) => api.update(&live, |it| it.0["spec"] = made.0["spec"].take()),
            None => api.put(made),
        };
    }
    let left: Vec<_> = groups(api).filter(|it| !shape.contains_key(short_name(it))).map(|it| it.key()).collect();
    left.iter().for_each(|key| api.delete(key));

    let plane = reference(group(api, PLANE).unwrap());
    let cluster = api.update(cluster, |it| it.set("spec.controlPlaneRef", plane));
    let (generation, status) = (cluster.int("metadata.generation"), if is_upgrading { "False" } else { "True" });
    let condition = json!({"type": "TopologyReconciled", "status": status, "observedGeneration": generation});
    api.update(&cluster, |it| it.set("status", json!({"observedGeneration": generation, "conditions": [condition]})));
}
