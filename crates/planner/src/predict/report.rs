//! From the plans of a commit's rollouts to its report.

use std::collections::{BTreeSet, HashMap};

use capx_manifest::{Document, Key, Object};
use jiff::Timestamp;

use crate::intent::grouping::{self, BundleOptions};
use crate::intent::layout::Layout;
use crate::intent::validate;
use crate::model::capi;
use crate::model::finding::Finding;
use crate::model::notice::RefusalKind;
use crate::model::observed::Observed;
use crate::model::rollout::Rollout;
use crate::model::settings::Settings;
use crate::model::value::strings::{is_script, strings};
use crate::model::variables::{self, Secrets};
use crate::output::{Entry, Located, Plan, Report};

/// The forecast takes on the source that manages each cluster, so this one never shows.
const SOURCE: &str = "plan";

#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Options<'a> {
    /// That of objects that state none.
    pub namespace: &'a str,
    /// Chooses among Clusters and ClusterClasses. A chosen Cluster brings its class.
    pub selector: &'a (dyn Fn(&Object) -> bool + Sync),
    pub settings: &'a Settings,
    pub now: Timestamp,
    pub secrets: &'a Secrets,
    /// CRDs that stand in for a server, beside those among the documents.
    pub crds: &'a [Document],
}

impl<'a> Options<'a> {
    pub fn new(
        namespace: &'a str,
        selector: &'a (dyn Fn(&Object) -> bool + Sync),
        settings: &'a Settings,
        now: Timestamp,
        secrets: &'a Secrets,
    ) -> Self {
        Self { namespace, selector, settings, now, secrets, crds: &[] }
    }
}

/// The keys of a group's subject and of its class.
pub(super) fn with_class<'a>(layout: &'a Layout<'_>, group: usize) -> impl Iterator<Item = &'a Key> {
    layout.parts.groups[group].class.into_iter().chain([group]).map(|group| layout.subject(group))
}

/// The wanted groups with their rollouts: classes first, then Clusters by wave.
pub(super) fn rollouts(layout: &Layout<'_>, wanted: &BTreeSet<&Key>) -> Vec<(usize, Rollout)> {
    let options = BundleOptions { source: SOURCE, namespace: Some(layout.namespace), ..BundleOptions::default() };
    layout.rollouts((0..layout.parts.groups.len()).filter(|group| wanted.contains(layout.subject(*group))), &options)
}

pub(super) fn report(
    head: &Layout<'_>,
    rollouts: Vec<(usize, Rollout)>,
    observed: &dyn Observed,
    forecast: impl FnOnce(&[Rollout]) -> Vec<Plan>,
) -> Report {
    let (groups, rollouts): (Vec<usize>, Vec<Rollout>) = rollouts.into_iter().unzip();
    let plans = forecast(&rollouts);
    let mut report = Report::default();
    for ((group, rollout), plan) in groups.into_iter().zip(&rollouts).zip(plans) {
        let class_key = head.parts.groups[group].class.map(|class| head.subject(class));
        let edited_class = report.classes.iter_mut().find(|it| Some(&it.key) == class_key && !it.steps.is_empty());
        let entry = Entry::planned(head, group, rollout, plan, observed, edited_class.is_some());
        if let Some(class) = edited_class {
            class.reaches.push(entry.key.clone());
        }
        if entry.is_silent() {
            continue;
        }
        report.unresolved_variables.extend(rollout.spec.objects.iter().flat_map(unresolved));
        if entry.key.kind == capi::CLASS { report.classes.push(entry) } else { report.clusters.push(entry) }
    }
    rayon::spawn(move || drop(rollouts));
    let duplicates = validate::duplicates(&head.pick(&head.parts.pass_through), head.namespace);
    report.refusals = duplicates.into_iter().map(Located::from).collect();
    report
}

/// Adds the likely slips that no refusal of a cluster has told.
pub(super) fn with_slips(mut report: Report, head: &Layout<'_>) -> Report {
    let refusals = report.clusters.iter().flat_map(|entry| &entry.refusals);
    let told: Vec<_> =
        refusals.filter(|it| it.kind == RefusalKind::LikelySlip).map(|it| (it.file.clone(), it.line)).collect();
    let slips = head.slips().into_iter().map(Located::from);
    report.refusals.extend(slips.filter(|slip| !told.contains(&(slip.file.clone(), slip.line))));
    report
}

/// Why a Cluster that the files lack has not left on purpose. `objects` are those that it had.
pub(super) fn staying<'a>(
    cluster: &Key,
    mut objects: impl Iterator<Item = &'a Object>,
    would_be_deleted: bool,
    head: &Layout<'_>,
    traces: &HashMap<Key, Finding>,
) -> Option<Entry> {
    let remnant = |object: &Object| {
        let key = Key::new(object.group(), object.kind(), &cluster.namespace, object.name());
        let document = head.get(&key).filter(|_| would_be_deleted && grouping::goes_with_cluster(&key))?;
        let (message, fix) = grouping::remnant_remark(&key);
        Some(Located::new(RefusalKind::LikelySlip, cluster.clone(), message, fix, document.origin.without_text()))
    };
    let refusal = traces.get(cluster).cloned().map(Located::from).or_else(|| objects.find_map(remnant))?;
    Some(Entry::refused(cluster.clone(), refusal))
}

fn unresolved(object: &Object) -> Vec<String> {
    if variables::is_exempt(object) || !variables::is_affected(&object.0) {
        return Vec::new();
    }
    let fields = strings("", &object.0).into_iter().filter(|(path, _)| !is_script(path));
    fields.flat_map(|(_, text)| variables::names(text)).map(str::to_owned).collect()
}
