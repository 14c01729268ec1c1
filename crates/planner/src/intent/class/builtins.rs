//! The variables under `builtin`.

use capx_manifest::Object;
use serde_json::{Value, json};

use super::{Evaluation, Part};
use crate::model::refs::{CLASS_CONTROL_PLANE, CLASS_CONTROL_PLANE_MACHINES};
use crate::model::topology::{DEFER_UPGRADE, HOLD_UPGRADE_SEQUENCE, Topology};
use crate::model::value::meaning::{drop_nulls, is_empty, template_metadata};
use crate::model::{capi, machine_group};

pub const BUILTIN: &str = "builtin";
const UNSEEN_ANNOTATIONS: [&str; 4] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "cluster.x-k8s.io/conversion-data",
    DEFER_UPGRADE,
    HOLD_UPGRADE_SEQUENCE,
];

/// The version of a control plane or pool, and the names that the topology controller gave it and its templates.
#[derive(Clone)]
pub struct Running {
    pub version: String,
    pub name: String,
    pub infrastructure: String,
    pub bootstrap: String,
}

impl Running {
    /// Generated names stay the same until a rotation, so any will do for a comparison.
    pub fn assumed(cluster: &Object, part: Part<'_>) -> Self {
        let stem = match part {
            Part::Worker(worker) => format!("{}-{}", cluster.name(), worker.name()),
            _ => cluster.name().to_owned(),
        };
        Self {
            version: Topology(cluster).version().unwrap_or_default().to_owned(),
            name: format!("{stem}-xxxxx"),
            infrastructure: format!("{stem}-infra-xxxxx"),
            bootstrap: format!("{stem}-bootstrap-xxxxx"),
        }
    }
}

pub fn of_cluster(cluster: &Object) -> Value {
    let class = capi::class_of(cluster, cluster.namespace()).map(|key| (key.name, key.namespace)).unwrap_or_default();
    let stated = &cluster.0["spec"]["clusterNetwork"];
    let mut builtin = json!({
        "name": cluster.name(),
        "namespace": cluster.namespace(),
        "uid": cluster.uid().unwrap_or("uid"),
        "metadata": metadata(cluster.name(), [&cluster.0["metadata"]]),
        "network": {
            "serviceDomain": stated["serviceDomain"],
            "services": stated["services"]["cidrBlocks"],
            "pods": stated["pods"]["cidrBlocks"],
        },
        "topology": {
            "version": Topology(cluster).version(),
            "class": class.0,
            "classNamespace": class.1,
            "classRef": {"name": class.0, "namespace": class.1},
        },
    });
    prune(&mut builtin);
    builtin
}

/// What only the part's own templates see, with its key. `settings` are the part's in the Cluster and the class.
pub fn of_part(
    evaluation: &Evaluation,
    part: Part<'_>,
    settings: &Object,
    running: &Running,
) -> Option<(&'static str, Value)> {
    let (cluster, stated) = (evaluation.cluster.name(), &settings.0["metadata"]);
    let mut own =
        json!({"name": running.name, "version": running.version, "replicas": settings.get(machine_group::REPLICAS)});
    let key = match part {
        Part::Infrastructure => return None,
        Part::ControlPlane => {
            let blueprint = evaluation.blueprint.as_ref();
            let template = blueprint.and_then(|it| it.template(CLASS_CONTROL_PLANE)).map(template_metadata);
            own["metadata"] = metadata(cluster, [&template.unwrap_or_default(), stated]);
            if blueprint.is_some_and(|it| it.slot(CLASS_CONTROL_PLANE_MACHINES).is_some()) {
                own["machineTemplate"] = json!({"infrastructureRef": {"name": running.infrastructure}});
            }
            "controlPlane"
        }
        Part::Worker(worker) => {
            own["metadata"] = metadata(cluster, [stated, &json!({"labels": {worker.list.label: worker.name()}})]);
            (own["class"], own["topologyName"]) = (worker.class().into(), worker.name().into());
            own["infrastructureRef"] = json!({"name": running.infrastructure});
            own["bootstrap"] = json!({"configRef": {"name": running.bootstrap}});
            worker.list.builtin
        }
    };
    prune(&mut own);
    Some((key, own))
}

/// Later layers win, and the topology controller's own labels over all.
fn metadata<const N: usize>(cluster: &str, layers: [&Value; N]) -> Value {
    let merged = |key: &str| {
        let entries = layers.iter().filter_map(|layer| layer[key].as_object()).flatten();
        let seen = entries.filter(|(key, _)| !UNSEEN_ANNOTATIONS.contains(&key.as_str()));
        Value::Object(seen.map(|(key, value)| (key.clone(), value.clone())).collect())
    };
    let mut metadata = Value::from_iter(["labels", "annotations"].map(|key| (key, merged(key))));
    metadata["labels"][capi::CLUSTER_NAME] = cluster.into();
    metadata["labels"][capi::TOPOLOGY_OWNED] = "".into();
    metadata
}

/// Go leaves out what is empty.
fn prune(builtin: &mut Value) {
    drop_nulls(builtin);
    if let Some(metadata) = builtin["metadata"].as_object_mut() {
        metadata.retain(|_, map| !is_empty(map));
    }
    if let Some(fields) = builtin.as_object_mut() {
        fields.retain(|_, value| !is_empty(value));
    }
}
