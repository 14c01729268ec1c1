//! Reading the report from a management cluster.

use std::collections::{BTreeMap, BTreeSet};

use capx_controller::Reader;
use capx_controller::heartbeat::{self, Coverage};
use capx_manifest::Key;
use capx_planner::gate::fleet::ALONE;
use capx_planner::model::capi;
use capx_planner::model::observed::{Observed, Selector};
use capx_planner::model::rollout::{self, Rollout};
use capx_planner::model::settings::Settings;
use capx_planner::model::step::Step;
use capx_planner::predict::earlier_waves;
use jiff::Timestamp;

use super::assess::{Assessor, concerns};
use super::extent::Extent;
use super::fleet_reader::{FleetReader, Reach};
use super::report::{Entry, Report, Source};
use crate::error::Result;
use crate::input::Selection;
use crate::live::connection::Management;
use crate::live::describe;
use crate::live::sources::Sources;

const SUBJECTS: [(&str, &str); 2] = [(capi::CORE, capi::CLUSTER), (rollout::GROUP, rollout::KIND)];
/// What every Cluster's entry reads, unless it has a summary.
const MEMBERS: [(&str, &str); 4] = [
    (capi::CORE, capi::DEPLOYMENT),
    (capi::CORE, capi::MACHINE_POOL),
    (capi::CORE, capi::MACHINE_SET),
    (capi::CORE, capi::MACHINE),
];
/// Reading a cluster by itself costs about as much as reading this many with the fleet.
const COST_ALONE: usize = 10;
const MOST_ALONE: usize = 100;

/// Which clusters a report is about.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub management: &'a Management,
    /// `None` is every one.
    pub namespace: Option<&'a str>,
    /// That of a Cluster, or of a class's ClusterRollout.
    pub name: Option<&'a str>,
    pub selection: &'a Selection,
    pub settings: &'a Settings,
}

/// The kinds that have been read: as they were listed, or kept current by watches.
pub struct Readers {
    fleet: FleetReader,
    sources: Sources,
    /// Where the summaries in statuses stand in for the machines.
    vouched: Vec<Coverage>,
}

impl Readers {
    pub fn new(query: Query<'_>, reader: impl Fn(Option<&str>) -> Reader) -> Self {
        let fleet = FleetReader::new(reader(query.namespace), query.namespace);
        Self { fleet, sources: Sources::new(query.management, reader), vouched: Vec::new() }
    }

    fn listing(query: Query<'_>) -> Self {
        let mut readers = Self::new(query, |namespace| Reader::new(query.management.api.clone(), namespace));
        readers.fleet.reach = if query.name.is_some() { Reach::Objects } else { Reach::Kinds };
        readers
    }

    pub fn is_behind(&self) -> bool {
        self.sources.is_behind() || self.fleet.is_behind()
    }
}

pub async fn gather(query: Query<'_>) -> Result<Report> {
    gather_from(query, &mut Readers::listing(query)).await
}

/// Where a controller is alive and current, entries have its summary in place of their groups and bastion.
pub async fn gather_for_table(query: Query<'_>) -> Result<Report> {
    let (management, mut readers) = (query.management, Readers::listing(query));
    for namespace in management.sidecar_namespaces().into_iter().filter(|_| management.rollouts().is_some()) {
        if let Ok(vouched) = heartbeat::list(&management.api, namespace).await {
            readers.vouched = vouched;
            break;
        }
    }
    gather_from(query, &mut readers).await
}

pub async fn gather_from(query: Query<'_>, Readers { fleet, sources, vouched }: &mut Readers) -> Result<Report> {
    let Query { management, namespace, name, selection, settings } = query;
    let clusters = management.clusters()?;
    let (kinds, extent) = match name.filter(|_| fleet.reach == Reach::Objects) {
        Some(name) => (SUBJECTS.into(), Extent::Named { namespace: namespace.map(str::to_owned), name: name.into() }),
        None if vouched.is_empty() => ([&SUBJECTS[..], &MEMBERS].concat(), Extent::Whole),
        None => (SUBJECTS.into(), Extent::Whole),
    };
    let (preloaded, sources) = tokio::join!(fleet.preload(&kinds, extent), sources.read());
    preloaded?;
    if let Some((_, error)) = fleet.forbidden.iter().find(|(resource, _)| *resource == clusters) {
        return Err(error.clone().into());
    }
    let sees_rollouts = fleet.forbidden.iter().all(|(resource, _)| resource.kind != rollout::KIND);
    let assessor = Assessor { settings, now: Timestamp::now(), fleet: ALONE, sees_rollouts };

    let mut subjects = fleet.with_loaded(subjects);
    subjects.retain(|subject| name.is_none_or(|name| rollout::key_for(subject).name == name));
    let mut report = Report::default();
    if selection.selector.is_some() {
        fleet.with_loaded(|observed| {
            subjects.retain(|subject| {
                let [live, stored] = [subject, &rollout::key_for(subject)].map(|key| observed.get(key, None));
                let is_in =
                    subject.kind == capi::CLUSTER && selection.selects_cluster(live.as_deref(), stored.as_deref());
                report.unselected.extend((!is_in).then(|| rollout::key_for(subject)));
                is_in
            })
        });
    }
    let covered = subjects.iter().filter(|it| vouched.iter().any(|coverage| coverage.includes(&it.namespace)));
    let recall = |subject: &Key, observed: &dyn Observed| Some((subject.clone(), assessor.recall(subject, observed)?));
    let covered = covered.filter(|subject| subject.kind == capi::CLUSTER).cloned().collect();
    let mut entries = BTreeMap::from_iter(fleet.ask_each(covered, recall).await?.into_iter().flatten());
    subjects.retain(|subject| !entries.contains_key(subject));
    if !entries.is_empty() && subjects.len() <= MOST_ALONE.min(entries.len() / COST_ALONE) {
        fleet.reach = Reach::Objects;
    }
    entries.extend(assess_each(fleet, subjects.into_iter().collect(), assessor).await?);
    // A controller's status says what a cluster waits for. A prediction has to plan the earlier waves itself.
    let may_wait = |entry: &Entry| entry.predicted && entry.steps.iter().any(Step::takes_away);
    let waiting: Vec<Key> = entries.iter().filter(|(_, entry)| may_wait(entry)).map(|(key, _)| key.clone()).collect();
    let read_waves = |_: &Key, observed: &dyn Observed| {
        let stored = waiting.iter().filter_map(|subject| observed.get(&rollout::key_for(subject), None));
        let rollouts: Vec<Rollout> = stored.filter_map(|it| Rollout::from_object(&it).ok()).collect();
        earlier_waves(&rollouts, observed, settings, assessor.now)
    };
    fleet.reach = Reach::Kinds;
    if let Some(waves) = fleet.ask_each(waiting.iter().take(1).cloned().collect(), read_waves).await?.pop() {
        entries.extend(assess_each(fleet, waiting, Assessor { fleet: &waves, ..assessor }).await?);
    }

    for (subject, entry) in entries {
        if subject.kind == capi::CLUSTER { report.clusters.push(entry) } else { report.classes.push(entry) }
    }
    let shown: Vec<_> = report.entries().collect();
    let is_everything = namespace.is_none() && name.is_none() && selection.selector.is_none();
    let whole = namespace.filter(|_| name.is_none() || shown.is_empty());
    let sources = sources.iter().filter_map(|object| Source::of(object));
    let sources = sources.filter(|source| is_everything || concerns(source, &shown, whole)).collect();
    let warnings: BTreeSet<String> = fleet.forbidden.iter().map(|(_, error)| error.to_string()).collect();
    Ok(Report { sources, warnings: warnings.into_iter().collect(), ..report })
}

async fn assess_each(
    fleet: &mut FleetReader,
    subjects: Vec<Key>,
    assessor: Assessor<'_>,
) -> Result<BTreeMap<Key, Entry>> {
    let assess = |subject: &Key, observed: &dyn Observed| (subject.clone(), assessor.assess(subject, observed));
    Ok(fleet.ask_each(subjects, assess).await?.into_iter().collect())
}

/// The live Clusters, and the Clusters and ClusterClasses that ClusterRollouts hold.
fn subjects(observed: &dyn Observed) -> BTreeSet<Key> {
    let mut subjects = BTreeSet::new();
    observed.visit(capi::CORE, capi::CLUSTER, &Selector::All, &mut |cluster| {
        subjects.insert(cluster.key());
    });
    observed.visit(rollout::GROUP, rollout::KIND, &Selector::All, &mut |stored| {
        subjects.insert(describe::subject(&stored.key()));
    });
    subjects
}
