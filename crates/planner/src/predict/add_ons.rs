//! Edits of Secrets and ConfigMaps that reach less than they seem to.

use capx_manifest::{Document, Key};

use crate::intent::class::Blueprint;
use crate::intent::content;
use crate::intent::layout::Layout;
use crate::model::notice::NoticeKind;
use crate::model::text::list_names;
use crate::model::variables::Secrets;
use crate::output::{Fate, Located, Report};

/// Adds a notice for each edited ConfigMap or Secret that machines are built from, or that a set will not deliver again.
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
    let mut notices = for_readers(&report, head);
    notices.iter_mut().for_each(|notice| notice.mask(secrets));
    report.notices.extend(notices);
    report
}

fn for_readers(report: &Report, head: &Layout<'_>) -> Vec<Located<NoticeKind>> {
    let edited = report.pass_through.iter().filter(|it| it.fate == Fate::Changed).map(|it| &it.object);
    let edited = Vec::from_iter(
        edited.filter(|key| key.group.is_empty() && ["Secret", "ConfigMap"].contains(&key.kind.as_str())),
    );
    let objects = |group: usize| Vec::from_iter(head.members(group).into_iter().map(|it| &it.object));
    let groups = (0..head.parts.groups.len())
        .filter(|group| edited.iter().any(|it| it.namespace == head.subject(*group).namespace));
    let of_group = |group: usize| {
        let class =
            head.parts.groups[group].class.map(objects).map(|all| Blueprint::stated(all[0], all.iter().copied()));
        (&head.subject(group).namespace, content::readers(&objects(group), class))
    };
    let readers = Vec::from_iter(groups.map(of_group));
    let notice = |key: &Key| {
        let beside = readers.iter().filter(|(namespace, _)| **namespace == key.namespace).flat_map(|(_, all)| all);
        let names = Vec::from_iter(beside.filter(|it| it.reads.iter().any(|read| read.is_of(key))).map(|it| &it.name));
        let message = format!("only new machines get this edit, in {}", list_names(&names));
        let fix = "To replace the machines, give it a new name.".to_owned();
        let origin = head.get(key).map(|it| it.origin.without_text()).unwrap_or_default();
        (!names.is_empty()).then(|| Located::new(NoticeKind::NoEffect, key.clone(), message, fix, origin))
    };
    edited.iter().copied().filter_map(notice).collect()
}
