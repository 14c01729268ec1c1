//! Edits of add-ons that a ClusterResourceSet delivers only once.

use capx_manifest::{Document, Key};

use crate::intent::layout::Layout;
use crate::model::notice::NoticeKind;
use crate::model::variables::Secrets;
use crate::output::{Fate, Located, Report};

/// Adds a notice for each edited ConfigMap or Secret that a set in the files will not deliver again.
pub fn with_add_ons(mut report: Report, head: &Layout<'_>, secrets: &Secrets) -> Report {
    let is_once = |set: &&Document| {
        set.object.is("addons.cluster.x-k8s.io", "ClusterResourceSet")
            && set.object.str("spec.strategy") != Some("Reconcile")
    };
    for set in head.pick(&head.parts.pass_through).into_iter().filter(is_once).map(|set| &set.object) {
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
                let origin = head.get(&key).map(|it| it.origin.without_text()).unwrap_or_default();
                let mut notice = Located::new(NoticeKind::NoEffect, key, message, fix.into(), origin);
                notice.mask(secrets);
                report.notices.push(notice);
            }
        }
    }
    report
}
