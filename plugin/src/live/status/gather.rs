//! Reading the report from a management cluster. It only lists, and each kind once.

use std::collections::BTreeSet;

use capx_controller::source_record::SourceRecord;
use capx_manifest::{Key, Object};
use capx_planner::observed::{Observed, Selector};
use capx_planner::plan::Settings;
use capx_planner::{capi, rollout};
use jiff::Timestamp;

use super::assess::{Assessor, concerns};
use super::fleet_reader::FleetReader;
use super::report::{Report, Source};
use crate::error::Result;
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

/// `namespace` of `None` is every one. `name` is that of a Cluster, or of a class's ClusterRollout.
pub async fn gather(
    management: &Management,
    namespace: Option<&str>,
    name: Option<&str>,
    settings: &Settings,
) -> Result<Report> {
    let clusters = management.clusters()?;
    let mut fleet = FleetReader::new(&management.api, namespace);
    let (preloaded, sources) = tokio::join!(fleet.preload(&ALWAYS_READ), list_sources(management));
    preloaded?;
    if let Some((_, error)) = fleet.forbidden.iter().find(|(resource, _)| *resource == clusters) {
        return Err(error.clone().into());
    }
    let sees_rollouts = fleet.forbidden.iter().all(|(resource, _)| resource.kind != rollout::KIND);
    let assessor = Assessor { settings, now: Timestamp::now(), sees_rollouts };

    let mut subjects = fleet.with_loaded(subjects);
    subjects.retain(|subject| name.is_none_or(|name| rollout::key_for(subject).name == name));
    let assess = |subject: &Key, observed: &dyn Observed| (subject.clone(), assessor.assess(subject, observed));
    let mut entries = fleet.ask_each(subjects.into_iter().collect(), assess).await?;
    entries.sort_by(|a, b| a.0.cmp(&b.0));

    let mut report = Report::default();
    for (subject, entry) in entries {
        if subject.kind == capi::CLUSTER { report.clusters.push(entry) } else { report.classes.push(entry) }
    }
    let shown: Vec<_> = report.entries().collect();
    let is_everything = namespace.is_none() && name.is_none();
    let whole = namespace.filter(|_| name.is_none() || shown.is_empty());
    let sources = sources.into_iter().filter(|source| is_everything || concerns(source, &shown, whole)).collect();
    let warnings: BTreeSet<String> = fleet.forbidden.iter().map(|(_, error)| error.to_string()).collect();
    Ok(Report { sources, warnings: warnings.into_iter().collect(), ..report })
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

/// A sidecar keeps its record in its own namespace, which the user may have no rights in.
async fn list_sources(management: &Management) -> Vec<Source> {
    let (api, resource) = (&management.api, SourceRecord::resource());
    if api.catalog().versions(&resource.group, &resource.kind).is_empty() {
        return Vec::new();
    }
    let objects: Vec<Object> = match api.list_in_pages(&resource, None, None).await {
        Ok(objects) => objects,
        Err(_) => api.list_in_pages(&resource, Some(&management.namespace), None).await.unwrap_or_default(),
    };
    let read = |object: &Object| {
        Some(Source {
            namespace: object.namespace().into(),
            name: object.name().into(),
            record: SourceRecord::of(object)?,
        })
    };
    objects.iter().filter_map(read).collect()
}
