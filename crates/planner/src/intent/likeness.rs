//! What an object looks like, whatever it says that it is.

use capx_manifest::Object;

use crate::model::capi::{self, CORE};

const KINDS: [&str; 4] = [capi::CLUSTER, capi::DEPLOYMENT, capi::MACHINE_POOL, capi::HEALTH_CHECK];
/// Cluster API's other kinds, which are near those above and no slips.
const OTHER_KINDS: [&str; 4] = [capi::CLASS, capi::MACHINE, capi::MACHINE_SET, "MachineDrainRule"];

/// An object that is a Cluster, a pool or a health check, or would be with its kind or group corrected.
#[derive(Clone, Debug, PartialEq)]
pub struct Likeness {
    pub kind: &'static str,
    /// Whether the object can hardly be meant as anything else. Other projects have kinds of the same names.
    pub is_plain: bool,
    /// Every Cluster that it names, with `spec.clusterName` first.
    pub clusters: Vec<String>,
}

impl Likeness {
    pub fn of(object: &Object) -> Option<Self> {
        let (group, kind) = (object.group(), object.kind());
        let is_exact = group == CORE && KINDS.contains(&kind);
        if (is_exact && kind == capi::CLUSTER) || (!is_exact && kind.ends_with("Template")) {
            return None;
        }
        let lower = kind.to_lowercase();
        let is_meant = |known: &&str| {
            if is_exact { *known == kind } else { is_near(&known.to_ascii_lowercase(), &lower, 2) }
        };
        let by_name = KINDS.into_iter().find(is_meant);
        let by_shape = by_shape(object);
        let (meant, is_plain) = match (by_name, by_shape) {
            _ if group == CORE && OTHER_KINDS.contains(&kind) => (by_shape?, false),
            (Some(meant), _) | (None, Some(meant)) if is_near(group, CORE, 2) => (meant, true),
            (Some(meant), shape) if group.is_empty() || group.ends_with(CORE) => {
                // K3sCluster is as near to Cluster as a slip is.
                (meant.eq_ignore_ascii_case(kind) || shape.is_some()).then_some((meant, true))?
            }
            (Some(meant), Some(_)) => (meant, true),
            (Some(meant), None) if meant != capi::CLUSTER => (meant, false),
            _ => return None,
        };
        let places = [object.str("spec.clusterName"), object.str("spec.template.spec.clusterName")];
        let mut clusters: Vec<String> =
            places.into_iter().chain([object.label(capi::CLUSTER_NAME)]).flatten().map(str::to_owned).collect();
        clusters.dedup();
        Some(Self { kind: meant, is_plain, clusters })
    }
}

fn by_shape(object: &Object) -> Option<&'static str> {
    let has = |path: &str| object.get(path).is_some();
    if has("spec.controlPlaneRef") || capi::class_name_path(object).is_some() {
        Some(capi::CLUSTER)
    } else {
        (has("spec.clusterName") && has("spec.template.spec.infrastructureRef")).then_some(capi::DEPLOYMENT)
    }
}

/// Whether at most `slips` wrong, missing, extra or swapped letters lie between the two.
pub fn is_near(left: &str, right: &str, slips: usize) -> bool {
    left == right || (left.len().abs_diff(right.len()) <= slips && strsim::osa_distance(left, right) <= slips)
}
