//! Reading the commits that a sidecar would take a cluster through, where the head alone skips a minor.

use capx_engines::{Destination, Repository};
use capx_planner::intent::upgrade_path::MOST_COMMITS;
use capx_planner::model::notice::RefusalKind;
use capx_planner::output::Report;
use capx_planner::predict::{Options, QueuedUpgrades};
use capx_source::{Ancestor, Top, ancestors_of_head};

use super::PlanArgs;
use crate::error::Result;

pub fn with_queued(
    report: Report,
    destination: &Destination<'_>,
    args: &PlanArgs,
    options: &Options<'_>,
) -> Result<Report> {
    let (repository, namespace) = (&args.repository, options.namespace);
    let skips = report.clusters.iter().flat_map(|it| &it.refusals).any(|it| it.kind == RefusalKind::SkippedMinor);
    let Some(path) = repository.input.paths.first().filter(|_| skips) else { return Ok(report) };
    let history = ancestors_of_head(path, MOST_COMMITS)?;
    let Some(newest) = history.first() else { return Ok(report) };
    let mut queued =
        QueuedUpgrades::of(&report, [destination.base(), destination.head()], &newest.revision.id, options);
    let checkouts = repository.checkouts(&repository.input.paths, Top::WorkTree, Some(namespace))?;
    for Ancestor { revision, parents, .. } in &history {
        if queued.wants(&revision.id) {
            let earlier = checkouts.iter().map(|checkout| checkout.at(&revision.id)).collect::<Result<_, _>>()?;
            let reading = capx_engines::read(Repository::new(earlier, None, args.vars.load()?)).ok();
            let documents = reading.as_ref().map(|it| it.destinations(namespace).pop().unwrap_or_default().head());
            queued.visit(&revision.id, parents, documents, options);
        }
    }
    Ok(queued.counted_in(report, options))
}
