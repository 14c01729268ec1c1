//! A one-cluster commit through `--publish`, from the news of it to the update of the ExternalArtifact.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use capx_sandbox::{ArtifactServer, Crds, Flux, free_port};
use capx_tests::{Run, Scenario, Sidecar};

use crate::commit::{self, DEADLINE, Updates};
use crate::fleet::{self, NEW_IMAGE};
use crate::table::{Row, Table};
use crate::timing::{MOST_RUNS, Times, expect_lines};
use crate::{SMALL_FLEET, product};

const SOURCES: &str = "source.toolkit.fluxcd.io/v1";
const WEBHOOK_SECRET: &str = "benchmark";

#[derive(Clone, Copy)]
enum Source {
    Git,
    Flux,
}

/// A sidecar that has published a fleet. No Flux applies it.
struct Publishing<'a> {
    scenario: &'a Scenario,
    clusters: usize,
    sidecar: Sidecar,
    /// The stand-in for source-controller, with the updates of its GitRepository.
    flux: Option<(ArtifactServer, Updates)>,
    published: Updates,
}

pub fn measure(clusters: usize, table: &mut Table) -> Result<()> {
    table.progress("publishing the fleet");
    let scenarios = [(); 2].map(|()| Scenario::bare("publish", &[Crds::ClusterApi, Crds::Aws]));
    for (source, name) in [(Source::Git, "Git"), (Source::Flux, "a Flux source")] {
        let fleets = [
            Publishing::start(&scenarios[0], clusters, source)?,
            Publishing::start(&scenarios[1], SMALL_FLEET, source)?,
        ];
        let mut runs = [Vec::new(), Vec::new()];
        for run in 0..MOST_RUNS {
            for (fleet, runs) in fleets.iter().zip(&mut runs) {
                fleet::commit_new_image(&fleet.scenario.repo, run * fleet.clusters / MOST_RUNS);
                let took = fleet.publish(|| commit::wait_until_idle(fleets.each_ref().map(|it| &it.sidecar)));
                runs.push(took.with_context(|| fleet.sidecar.log())?);
                fleet.check(run + 1)?;
            }
        }
        let [large, small] = runs.each_ref().map(|runs| Times::new(runs.iter().map(|(all, packing)| *all - *packing)));
        let work = format!("One-cluster commit through `--publish` from {name}, packing aside");
        table.add(Row::within(&work, &large, (&format!("capx at {SMALL_FLEET}"), &small), 2.0));
        let [large, small] = runs.map(|runs| Times::new(runs.into_iter().map(|(_, packing)| packing)));
        table.note(format!(
            "From {name}, packing and storing the archive took {large} more, and {small} at {SMALL_FLEET}."
        ));
    }
    Ok(())
}

impl<'a> Publishing<'a> {
    fn start(scenario: &'a Scenario, clusters: usize, source: Source) -> Result<Self> {
        let api = scenario.api();
        Flux::install_source_crds(scenario.server())?;
        fleet::commit(&scenario.repo, &scenario.name, clusters);
        let (address, name) =
            (format!("127.0.0.1:{}", free_port()?), if let Source::Git = source { "git" } else { "flux" });
        let mut command = scenario.command(product::sidecar()?);
        command.arg("--kubeconfig").arg(scenario.sidecar_kubeconfig()).arg("--state-dir").arg(scenario.home());
        command.args(["--listen", &address, "--publish", name, "--publish-url", &format!("http://{address}")]);
        command.args(["--path", fleet::DIRECTORY, "--interval", "1h", "--log-format", "json"]);
        let flux = match source {
            Source::Git => {
                command.args(["--repo", &scenario.repo.url()]);
                command.args(["--webhook-secret-file", &scenario.file("webhook-secret", WEBHOOK_SECRET)]);
                None
            }
            Source::Flux => {
                command.args(["--flux-source", "GitRepository/fleet"]);
                let server = ArtifactServer::start(api)?;
                offer(scenario, &server, scenario.repo.archive())?;
                Some((server, commit::watch(api, "GitRepository", &format!("{SOURCES}/gitrepositories"))?))
            }
        };
        let published = commit::watch(api, "ExternalArtifact", &format!("{SOURCES}/externalartifacts"))?;
        let sidecar = scenario.spawn_sidecar(command);
        published.recv_timeout(DEADLINE).with_context(|| format!("waiting for an artifact:\n{}", sidecar.log()))?;
        Ok(Self { scenario, clusters, sidecar, flux, published })
    }

    /// Tells the sidecar of HEAD. Gives the time until that is published, and how much of it went into packing.
    fn publish(&self, wait_until_idle: impl Fn() -> Result<()>) -> Result<(Duration, Duration)> {
        let archive = self.flux.as_ref().map(|flux| (flux, self.scenario.repo.archive()));
        wait_until_idle()?;
        ensure!(self.published.try_recv().is_err(), "the artifact changed before the sidecar was told of a commit");
        let started = match archive {
            Some(((server, offered), archive)) => {
                offer(self.scenario, server, archive)?;
                offered.recv_timeout(DEADLINE)?.0
            }
            None => {
                let started = Instant::now();
                let answer = self.sidecar.post("/webhook", &[("X-Gitlab-Token", WEBHOOK_SECRET)], "{}");
                ensure!(matches!(answer, Some((202, _))), "the webhook answered {answer:?}");
                started
            }
        };
        let (ended, artifact) = self.published.recv_timeout(DEADLINE).context("waiting for the artifact")?;
        let packed = self.last_packed()?;
        ensure!(artifact.get("status.artifact.digest") == Some(&packed["digest"]), "another archive was published");
        let packing = Duration::from_micros(packed["microseconds"].as_u64().context("the log gives no time")?);
        ensure!(ended - started > packing, "packing took longer than the whole");
        Ok((ended - started, packing))
    }

    fn last_packed(&self) -> Result<serde_json::Value> {
        let log = self.sidecar.log();
        let mut events = log.lines().rev().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        events.find(|event| event["message"] == "packed").context("the log tells of no packing")
    }

    /// The archive must hold every cluster, and each commit so far.
    fn check(&self, commits: usize) -> Result<()> {
        let packed = self.last_packed()?;
        let digest = packed["digest"].as_str().unwrap_or_default().trim_start_matches("sha256:");
        let file = self.scenario.home().join(format!("artifacts/{digest}.tar.gz"));
        let text = Run::of(self.scenario.command("tar").arg("-xzOf").arg(file)).succeeds().stdout;
        expect_lines(&text, self.clusters, &["kind: ClusterRollout"])?;
        expect_lines(&text, commits, &[NEW_IMAGE])
    }
}

fn offer(scenario: &Scenario, server: &ArtifactServer, archive: Vec<u8>) -> Result<()> {
    let revision = format!("main@sha1:{}", scenario.repo.head());
    server.publish("GitRepository", &scenario.name, "fleet", &revision, archive).map(drop)
}
