//! Reading the report from a management cluster. It lists each kind once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use capx_controller::Reader;
use capx_controller::source_record::{self, SourceRecord};
use capx_manifest::{Key, Object};
use capx_planner::gate::fleet::ALONE;
use capx_planner::model::capi;
use capx_planner::model::observed::{Observed, Selector};
use capx_planner::model::rollout::{self, Rollout};
use capx_planner::model::settings::Settings;
use capx_planner::model::step::Step;
use capx_planner::predict::earlier_waves;
use jiff::Timestamp;

use super::assess::{Assessor, concerns};
use super::fleet_reader::FleetReader;
use super::report::{Entry, Report, Source};
use crate::error::Result;
use crate::input::Selection;
use crate::live::connection::Management;
use crate::live::describe;

const ALWAYS_READ: [(&str, &str); 6] = [
    (capi::CORE, capi::CLUSTER),
    (capi::CORE, capi::DEPLOYMENT),
    (capi::CORE, capi::MACHINE_POOL),
    (capi::CORE, capi::MACHINE_SET),
    (capi::CORE, capi::MACHINE),
    (rollout::GROUP, rollout::KIND),
];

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
    /// A sidecar keeps its record in its own namespace, which the user may have no rights in.
    sources: [FleetReader; 2],
}

impl Readers {
    pub fn new(query: Query<'_>, reader: impl Fn(Option<&str>) -> Reader) -> Self {
        let read = |namespace| FleetReader::new(reader(namespace));
        Self { fleet: read(query.namespace), sources: [None, Some(&*query.management.namespace)].map(read) }
    }

    pub fn is_behind(&self) -> bool {
        self.sources.iter().chain([&self.fleet]).any(FleetReader::is_behind)
    }
}

pub async fn gather(query: Query<'_>) -> Result<Report> {
    let list = |namespace: Option<&str>| Reader::new(query.management.api.clone(), namespace);
    gather_from(query, &mut Readers::new(query, list)).await
}

pub async fn gather_from(query: Query<'_>, Readers { fleet, sources }: &mut Readers) -> Result<Report> {
    let Query { management, namespace, name, selection, settings } = query;
    let clusters = management.clusters()?;
    let (preloaded, sources) = tokio::join!(fleet.preload(&ALWAYS_READ), list_sources(sources));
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
    let mut entries = assess_each(fleet, subjects.into_iter().collect(), assessor).await?;
    // A controller's status says what a cluster waits for. A prediction has to plan the earlier waves itself.
    let may_wait = |entry: &Entry| entry.predicted && entry.steps.iter().any(Step::takes_away);
    let waiting: Vec<Key> = entries.iter().filter(|(_, entry)| may_wait(entry)).map(|(key, _)| key.clone()).collect();
    let read_waves = |_: &Key, observed: &dyn Observed| {
        let stored = waiting.iter().filter_map(|subject| observed.get(&rollout::key_for(subject), None));
        let rollouts: Vec<Rollout> = stored.filter_map(|it| Rollout::from_object(&it).ok()).collect();
        earlier_waves(&rollouts, observed, settings, assessor.now)
    };
    if let Some(waves) = fleet.ask_each(waiting.iter().take(1).cloned().collect(), read_waves).await?.pop() {
        entries.extend(assess_each(fleet, waiting, Assessor { fleet: &waves, ..assessor }).await?);
    }

    for (subject, entry) in entries {
        if subject.kind == capi::CLUSTER { report.clusters.push(entry) } else { report.classes.push(entry) }
    }
    let shown: Vec<_> = report.entries().collect();
    let is_everything = namespace.is_none() && name.is_none() && selection.selector.is_none();
    let whole = namespace.filter(|_| name.is_none() || shown.is_empty());
    let sources = sources.into_iter().filter(|source| is_everything || concerns(source, &shown, whole)).collect();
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

/// From the first reader that may list them.
async fn list_sources(readers: &mut [FleetReader]) -> Vec<Source> {
    let mut objects = Vec::new();
    for reader in readers {
        if reader.preload(&[(rollout::GROUP, source_record::KIND)]).await.is_ok() && reader.forbidden.is_empty() {
            objects = reader.with_loaded(|it| it.select(rollout::GROUP, source_record::KIND, &Selector::All));
            break;
        }
    }
    let read = |object: &Arc<Object>| {
        Some(Source {
            namespace: object.namespace().into(),
            name: object.name().into(),
            record: SourceRecord::of(object)?,
        })
    };
    objects.iter().filter_map(read).collect()
}
