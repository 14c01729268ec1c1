//! From the plans of a commit's rollouts to its report.

use std::collections::HashMap;

use capx_manifest::{Document, Key, Object};
use jiff::Timestamp;

use crate::intent::grouping::{self, BundleOptions};
use crate::intent::layout::{Layout, Stated};
use crate::model::capi;
use crate::model::finding::Finding;
use crate::model::notice::RefusalKind;
use crate::model::observed::Observed;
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

/// A group, after that of its class.
pub(super) fn with_class(layout: &Layout<'_>, group: usize) -> impl Iterator<Item = usize> + use<> {
    layout.parts.groups[group].class.into_iter().chain([group])
}

pub(super) fn bundle_options<'a>(layout: &Layout<'a>) -> BundleOptions<'a> {
    BundleOptions { source: SOURCE, namespace: Some(layout.namespace), ..BundleOptions::default() }
}

pub(super) fn is_selected(layout: &Layout<'_>, group: usize, options: &Options<'_>) -> bool {
    (options.selector)(&layout.documents[layout.parts.groups[group].subject].unpack().object)
}

/// One rollout's part of a report.
pub(super) struct Told {
    pub group: usize,
    entry: Entry,
    unresolved: Vec<String>,
}

impl Told {
    /// `classes` are those that have been planned. Without a plan, only what the files show is told.
    pub fn of(
        head: &Layout<'_>,
        stated: &Stated,
        plan: Option<Plan>,
        observed: &dyn Observed,
        classes: &[Self],
    ) -> Self {
        let is_class_edited = classes.iter().any(|class| class.reaches(head, stated.group));
        let planned = |plan: Plan| Entry::planned(head, stated, plan, observed, is_class_edited);
        let entry = plan.map_or_else(|| Entry::stated(head, stated), planned);
        let objects = stated.rollout.spec.objects.iter().filter(|_| !entry.is_silent());
        Self { group: stated.group, unresolved: objects.flat_map(unresolved).collect(), entry }
    }

    fn reaches(&self, head: &Layout<'_>, cluster: usize) -> bool {
        head.parts.groups[cluster].class == Some(self.group) && !self.entry.steps.is_empty()
    }
}

/// `clusters` come by wave.
pub(super) fn report(head: &Layout<'_>, mut classes: Vec<Told>, clusters: Vec<Told>) -> Report {
    for cluster in &clusters {
        let class = classes.iter_mut().find(|class| class.reaches(head, cluster.group));
        class.into_iter().for_each(|class| class.entry.reaches.push(cluster.entry.key.clone()));
    }
    let mut report = Report::default();
    for Told { entry, unresolved, .. } in classes.into_iter().chain(clusters).filter(|it| !it.entry.is_silent()) {
        report.unresolved_variables.extend(unresolved);
        if entry.key.kind == capi::CLASS { report.classes.push(entry) } else { report.clusters.push(entry) }
    }
    report.refusals = head.loose_duplicates().into_iter().chain(head.namesakes()).map(Located::from).collect();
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
        (would_be_deleted && grouping::goes_with_cluster(&key) && head.holds(&key)).then_some(())?;
        let (message, fix) = grouping::remnant_remark(&key);
        Some(Located::new(RefusalKind::LikelySlip, cluster.clone(), message, fix, head.origin(&key)))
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
