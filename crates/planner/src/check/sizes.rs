//! Replica counts that do not do what they seem to.

use capx_manifest::{Document, Object};
use serde_json::Value;

use crate::intent::layout::Layout;
use crate::model::capi;
use crate::model::finding::{Code, Finding, Severity};
use crate::model::machine_group::{REPLICAS, Role};
use crate::model::refs::CLASS_CONTROL_PLANE;
use crate::model::topology::{WORKER_LISTS, WorkerList};

/// The control planes that run etcd on their machines, and the field that moves it elsewhere.
const STACKED_ETCD: [(&str, Option<&str>); 4] = [
    ("KubeadmControlPlane", Some("kubeadmConfigSpec.clusterConfiguration.etcd.external")),
    ("RKE2ControlPlane", Some("serverConfig.externalDatastoreSecret")),
    ("KThreesControlPlane", None),
    ("TalosControlPlane", None),
];

pub fn check(layout: &Layout<'_>, document: &Document) -> Vec<Finding> {
    let (object, mut findings) = (&document.object, Vec::new());
    findings.extend(match Role::of(object) {
        Some(Role::ControlPlane) => even_etcd(document, REPLICAS, object, "spec"),
        Some(_) => {
            (capi::is_autoscaled(object) && object.get(REPLICAS).is_some()).then(|| autoscaled(document, REPLICAS))
        }
        None => None,
    });
    findings.extend(Role::of(object).and_then(|_| non_numeric(document, REPLICAS, object.get(REPLICAS)?)));
    if let Some(cluster) = Some(document).filter(|_| object.is(capi::CORE, capi::CLUSTER)) {
        let plane =
            layout.class_of(&cluster.object).and_then(|class| layout.referent(&class.object, CLASS_CONTROL_PLANE));
        let field = "spec.topology.controlPlane.replicas";
        findings.extend(plane.and_then(|plane| even_etcd(cluster, field, &plane.object, "spec.template.spec")));
        findings.extend(cluster.object.get(field).and_then(|count| non_numeric(cluster, field, count)));
        for WorkerList { path: list, kind, .. } in WORKER_LISTS {
            // Cluster API refuses it for a topology's MachineDeployment.
            let severity = if kind == capi::DEPLOYMENT { Severity::Error } else { Severity::Warning };
            let workers = cluster.object.items(list).iter().enumerate();
            for (index, worker) in workers.filter(|(_, it)| !it["replicas"].is_null()) {
                let field = format!("{list}[{index}].replicas");
                findings.extend(
                    capi::is_autoscaled(&Object(worker.clone()))
                        .then(|| Finding { severity, ..autoscaled(cluster, &field) }),
                );
                findings.extend(non_numeric(cluster, &field, &worker["replicas"]));
            }
        }
    }
    findings
}

fn autoscaled(document: &Document, field: &str) -> Finding {
    let message = format!("{field} is set, but an autoscaler decides this pool's size");
    Finding::warning(Code::AutoscaledReplicas, document, field, message, "Remove it.".into())
}

/// A variable may yet become a number.
fn non_numeric(document: &Document, field: &str, count: &Value) -> Option<Finding> {
    let text = count.as_str().filter(|text| !text.contains("${"))?;
    let message = format!("{field} is the text {text:?}, which the API server refuses");
    Some(Finding::warning(Code::NonNumericReplicas, document, field, message, "Write a number, without quotes.".into()))
}

/// `plane` is the control plane or its template, with its fields under `spec`.
fn even_etcd(document: &Document, field: &str, plane: &Object, spec: &str) -> Option<Finding> {
    let replicas = document.object.int(field).filter(|replicas| *replicas > 0 && replicas % 2 == 0)?;
    let (_, external) = STACKED_ETCD.iter().find(|(kind, _)| *kind == plane.kind().trim_end_matches("Template"))?;
    let message = format!("{replicas} etcd members survive no more failures than {} would", replicas - 1);
    let fix = format!("Set {field} to {} or {}.", replicas - 1, replicas + 1);
    let is_stacked = external.is_none_or(|path| plane.get(&format!("{spec}.{path}")).is_none());
    is_stacked.then(|| Finding::warning(Code::EvenEtcd, document, field, message, fix))
}
