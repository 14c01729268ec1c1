//! Edits of a ClusterResourceSet's Secrets and ConfigMaps that reach less than they seem to.

use capx_manifest::Key;

use super::content::with_content;
use crate::intent::layout::Layout;
use crate::model::notice::NoticeKind;
use crate::model::observed::Observed;
use crate::model::variables::Secrets;
use crate::output::{Fate, Located, Report};

/// Adds what each edited ConfigMap or Secret reaches. `before` has those and their Clusters as they were.
pub fn with_add_ons(mut report: Report, head: &Layout<'_>, before: &dyn Observed, secrets: &Secrets) -> Report {
    let is_set = |key: &Key| key.group == "addons.cluster.x-k8s.io" && key.kind == "ClusterResourceSet";
    let sets = head.parts.pass_through.iter().filter(|at| is_set(head.key(**at))).map(|at| head.documents[*at].open());
    for set in sets.map(|set| &set.object).filter(|set| set.str("spec.strategy") != Some("Reconcile")) {
        for resource in set.items("spec.resources") {
            let [kind, name] = ["kind", "name"].map(|field| resource[field].as_str().unwrap_or_default());
            let key = Key::new("", kind, head.namespace_of(set), name);
            if report.pass_through.iter().any(|it| it.object == key && it.fate == Fate::Changed) {
                let message = format!(
                    "ClusterResourceSet {} has the strategy ApplyOnce, so no cluster that has it already gets this edit",
                    set.name()
                );
                let fix =
                    "Deliver it with a new set that has `strategy: Reconcile`; a set's strategy cannot be changed.";
                let origin = head.origin(&key);
                report.notices.push(Located::new(NoticeKind::NoEffect, key, message, fix.into(), origin));
            }
        }
    }
    with_content(report, head, before).finish(secrets)
}
