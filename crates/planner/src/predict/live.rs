//! Reports against a management cluster. Each covers one part of a commit; [`Report::and`] joins them.

use std::collections::BTreeSet;

use capx_manifest::{Document, Key};

use super::beyond::{classes_with_other_clusters, rebuilds};
use super::forecast;
use super::report::{Options, Told, bundle_options, is_selected, report, staying, with_class, with_slips};
use crate::gate::retire;
use crate::intent::layout::{Layout, Stated};
use crate::model::count::Count;
use crate::model::notice::RefusalKind;
use crate::model::observed::{Observed, Selector};
use crate::model::rollout::{self, Rollout};
use crate::model::seal::Provenance;
use crate::model::{capi, variables};
use crate::output::{Entry, Fate, Located, PassThrough, Report};

/// What applying the documents does to the Clusters and ClusterClasses that they hold.
pub fn against_live(head: &Layout<'_>, observed: &dyn Observed, options: &Options<'_>) -> Report {
    let chosen = head.groups().filter(|group| is_selected(head, *group, options));
    let wanted = BTreeSet::from_iter(chosen.flat_map(|group| with_class(head, group)));
    let mut all =
        Vec::from_iter(wanted.into_iter().map(|group| Stated::of(&head.members(group), &bundle_options(head))));
    all.sort_by_cached_key(|it| it.rollout.is_of_cluster().then(|| it.rollout.wave()));
    let planned = Vec::from_iter(all.iter().filter(|it| it.is_planned()).map(|it| it.rollout.clone()));
    let mut plans = forecast(&planned, observed, options.settings, options.now).into_iter();
    let (mut classes, mut clusters) = (Vec::new(), Vec::new());
    for stated in &all {
        let told = Told::of(head, stated, stated.is_planned().then(|| plans.next()).flatten(), observed, &classes);
        if stated.rollout.is_of_cluster() { clusters.push(told) } else { classes.push(told) }
    }
    let mut report = report(head, classes, clusters);
    report.unseen = classes_with_other_clusters(&report, head, observed);
    with_slips(report, head).finish(options.secrets)
}

/// The Clusters and ClusterClasses that the documents lack, though their source has them now.
///
/// A source counts if it manages one that the documents do hold, and `is_read_whole` says that they are all of it.
pub fn leaving_live(
    head: &Layout<'_>,
    is_read_whole: &dyn Fn(&str) -> bool,
    observed: &dyn Observed,
    options: &Options<'_>,
) -> Report {
    let subjects: Vec<&Key> = head.parts.groups.iter().map(|group| head.key(group.subject)).collect();
    let source_of = |subject: &&Key| {
        let stored = observed.get(&rollout::key_for(subject), None)?;
        stored.str("spec.source").filter(|source| is_read_whole(source)).map(str::to_owned)
    };
    let sources: BTreeSet<String> = subjects.iter().filter_map(source_of).collect();
    let with_variables: Vec<&Key> =
        subjects.into_iter().filter(|key| key.name.contains("${") || key.namespace.contains("${")).collect();
    let is_held = |key: &Key| {
        let fits = |stated: &str, live: &str| stated == live || variables::may_be_equal(stated, live);
        let may_be =
            |it: &&Key| it.kind == key.kind && fits(&it.namespace, &key.namespace) && fits(&it.name, &key.name);
        head.holds(key) || with_variables.iter().any(may_be)
    };

    let (mut report, traces) = (Report::default(), head.traces());
    observed.visit(rollout::GROUP, rollout::KIND, &Selector::All, &mut |stored| {
        let Some(rollout) = Rollout::from_object(stored).ok().filter(|it| sources.contains(&it.spec.source)) else {
            return;
        };
        let chosen = rollout.subject().filter(|subject| (options.selector)(subject));
        let Some(key) = chosen.map(|subject| rollout.key_of(subject)).filter(|key| !is_held(key)) else { return };
        if key.kind == capi::CLASS {
            report.classes.push(Entry::new(key, Fate::LeftBehind));
        } else if observed.get(&key, None).is_some() {
            let is_deleted =
                retire(&Rollout { provenance: Provenance::LeftSource, ..rollout.clone() }, observed).is_some();
            let machines =
                || Count::exact(observed.select(capi::CORE, capi::MACHINE, &Selector::cluster(&key)).len() as u32);
            let fate = if is_deleted { Fate::Deleted } else { Fate::Orphaned };
            let leaving = || Entry { removes: is_deleted.then(machines), ..Entry::new(key.clone(), fate) };
            report
                .clusters
                .push(staying(&key, rollout.spec.objects.iter(), is_deleted, head, &traces).unwrap_or_else(leaving));
        }
    });
    report.finish(options.secrets)
}

/// What a dry run said of an object that no rollout holds.
#[non_exhaustive]
pub struct Tried<'a> {
    pub document: &'a Document,
    /// As the server names it: a cluster-scoped object has no namespace.
    pub key: Key,
    pub verdict: Verdict,
}

impl<'a> Tried<'a> {
    pub fn new(document: &'a Document, key: Key, verdict: Verdict) -> Self {
        Self { document, key, verdict }
    }
}

#[non_exhaustive]
pub enum Verdict {
    Created,
    Changed,
    Refused { kind: RefusalKind, message: String },
}

pub fn pass_through_live(tried: &[Tried<'_>], observed: &dyn Observed, options: &Options<'_>) -> Report {
    let (mut report, stated) = (Report::default(), Layout::of(tried.iter().map(|it| it.document), options.namespace));
    for Tried { document: Document { object, origin }, key, verdict } in tried {
        let is_rebuilt =
            || observed.get(key, Some(object.api_version())).is_some_and(|live| rebuilds(&live, object, &stated));
        let (fate, may_replace_machines) = match verdict {
            Verdict::Created => (Fate::Created, false),
            Verdict::Changed => (Fate::Changed, object.group().ends_with(capi::CORE) && is_rebuilt()),
            Verdict::Refused { kind, message } => {
                let fix = "It would not be applied; the other objects would.".to_owned();
                report.refusals.push(Located::new(*kind, key.clone(), message.clone(), fix, origin.without_text()));
                continue;
            }
        };
        report.pass_through.push(PassThrough { object: key.clone(), fate, may_replace_machines });
    }
    report.pass_through.sort_by(|left, right| left.object.cmp(&right.object));
    report.finish(options.secrets)
}
