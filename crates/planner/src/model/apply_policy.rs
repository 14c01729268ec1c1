//! The annotations with which Flux leaves an object alone. Inside a ClusterRollout, only capx sees them.

use capx_manifest::Object;

const SSA: &str = "kustomize.toolkit.fluxcd.io/ssa";
const RECONCILE: &str = "kustomize.toolkit.fluxcd.io/reconcile";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApplyPolicy {
    Never,
    OnlyToCreate,
}

impl ApplyPolicy {
    /// With the annotation or label that states it.
    pub fn of(object: &Object) -> Option<(Self, String)> {
        let policies = [
            (SSA, "Ignore", Self::Never),
            (RECONCILE, "disabled", Self::Never),
            (SSA, "IfNotPresent", Self::OnlyToCreate),
        ];
        policies.into_iter().find_map(|(key, value, policy)| {
            let is_stated = [object.annotation(key), object.label(key)]
                .into_iter()
                .flatten()
                .any(|it| it.eq_ignore_ascii_case(value));
            is_stated.then(|| (policy, format!("{key}: {value}")))
        })
    }

    /// A Cluster and a class record their rollouts, and an edit of a template is a new object.
    pub fn is_honoured_for(object: &Object) -> bool {
        !super::rollout::is_subject(&object.key()) && !object.kind().ends_with("Template")
    }
}
