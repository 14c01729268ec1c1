//! Edits that reach machines whose Cluster is not in the files.

use capx_manifest::{Key, Object};

use crate::intent::layout::Layout;
use crate::model::machine_group::{Build, Role};
use crate::model::observed::{Observed, Selector};
use crate::model::step::StepKind;
use crate::model::text::list_names;
use crate::model::value::meaning;
use crate::model::{capi, copies};
use crate::output::{Entry, Fate, Report, Unseen};

/// Whether the edit of an object that no rollout holds may replace machines.
pub(super) fn rebuilds(old: &Object, new: &Object, head: &Layout<'_>) -> bool {
    if let Some(role) = Role::of(new) {
        return !Build::of(old, role).matches(&Build::of(new, role));
    }
    let is_for_machines = ["MachineTemplate", "ConfigTemplate"].iter().any(|end| new.kind().ends_with(end));
    let users = || head.parts.pass_through.iter().map(|index| &head.documents[*index].open().object);
    let is_used =
        |user: &Object| head.references(user).iter().any(|it| it.key.kind == new.kind() && it.key.name == new.name());
    // Beside Clusters, one that nothing uses is a leftover. Without any, its users are elsewhere.
    is_for_machines
        && meaning::of_template(old) != meaning::of_template(new)
        && (head.parts.groups.is_empty() || users().any(is_used))
}

fn is_edited(class: &Entry) -> bool {
    let changes = class.steps.iter().filter(|step| step.kind == StepKind::Update).flat_map(|step| &step.changes);
    class.fate == Fate::Changed && changes.map(|change| &change.path).any(|path| path.starts_with("spec"))
}

fn unseen(class: &Key, cause: String, head: &Layout<'_>) -> Unseen {
    let fix = "Add its Clusters with -f; `kubectl get clusters -A -o yaml` saves them.";
    Unseen::new(class.to_string(), cause, fix).at(&head.origin(class))
}

/// A class that no Cluster in the files uses is taken to have users elsewhere.
pub(super) fn classes_without_clusters(report: &Report, head: &Layout<'_>) -> Vec<Unseen> {
    let is_used = |class: &Key| head.groups().any(|group| head.class_key(group) == Some(class));
    let unused = report.classes.iter().filter(|class| is_edited(class) && !is_used(&class.key));
    unused
        .map(|class| unseen(&class.key, "it changes, and these files hold none of its Clusters".into(), head))
        .collect()
}

pub(super) fn classes_with_other_clusters(report: &Report, head: &Layout<'_>, observed: &dyn Observed) -> Vec<Unseen> {
    let of_class = |class: &Entry| {
        let family = observed.select(capi::CORE, capi::CLASS, &Selector::Namespace(class.key.namespace.clone()));
        let family = family.iter().filter(|it| copies::source_name(it) == class.key.name);
        let users = family.flat_map(|it| observed.select(capi::CORE, capi::CLUSTER, &Selector::class(&it.key())));
        let others = Vec::from_iter(users.filter(|it| !head.holds(&it.key())).map(|it| it.name().to_owned()));
        let cause = format!("it changes, and Clusters that these files lack use it: {}", list_names(&others));
        (!others.is_empty()).then(|| unseen(&class.key, cause, head))
    };
    report.classes.iter().filter(|class| is_edited(class)).filter_map(of_class).collect()
}
