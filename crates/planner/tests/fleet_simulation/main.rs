//! Three clusters in waves: commits, slips, edits by hand, crashes, stale caches and controllers, interleaved by a seed.
//!
//! `CAPX_SEEDS=100000` runs more seeds; `CAPX_SEED=17` runs one and prints what happens.

mod capx;
mod control;
mod controllers;
mod delivery;
mod git;
mod operator;
mod random;
mod rules;
mod server;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use capx_manifest::Object;
use capx_planner::model::rollout::Rollout;
use capx_planner::model::state::State;
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;

use capx::{Controller, ROLLOUT};
use git::{CLUSTERS, Spec};
use random::Random;
use rules::{Judge, Record, Verdict, require};
use server::{Lag, Server};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SEEDS: u64 = 200;
const EVENTS: usize = 16;
const LAGGING_KINDS: [&[&str]; 3] = [
    &["Machine", "AWSMachine"],
    &["KubeadmControlPlane", "MachineDeployment"],
    &["Machine", "AWSMachine", "KubeadmControlPlane", "MachineDeployment", "AWSMachineTemplate"],
];

/// A safeguard that is taken out around the planner, to show that the rules notice.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    SlipsGoUnnoticed,
    NothingIsSealed,
    UrgencySpreads,
    UnwrittenWavesHoldNothing,
    GivenUpEditsAreForgotten,
    RemovalsPassWaves,
    SchedulesPassWaves,
    ScalingWaits,
    AnswersLast,
    Overlooks(&'static str),
}

#[derive(Clone)]
struct Simulation {
    random: Random,
    now: Timestamp,
    git: Vec<Spec>,
    history: Vec<Vec<Spec>>,
    has_engine: bool,
    has_policies: bool,
    committed: Vec<Rollout>,
    undelivered: Vec<Object>,
    server: Server,
    controller: Controller,
    judge: Judge,
    fault: Option<Fault>,
    is_traced: bool,
}

/// Fleets at rest: with and without classes, in two or three waves, under a sidecar or an engine.
static STARTS: LazyLock<Vec<Simulation>> = LazyLock::new(|| {
    let topologies = [[false; 3], [false; 3], [false, false, true], [true, false, false], [true; 3]];
    let waves = [([0, 1, 2], None), ([0, 1, 1], None), ([0, 1, 1], Some(1))];
    let fleets = topologies.into_iter().flat_map(|it| waves.map(|(waves, limit)| (it, waves, limit)));
    let start = |((topologies, waves, limit), has_engine): (([bool; 3], [i64; 3], _), _)| {
        let git = Vec::from([0, 1, 2].map(|it| Spec::new(CLUSTERS[it], waves[it], topologies[it])));
        Simulation::at_rest(git, limit, has_engine)
    };
    fleets.flat_map(|fleet| [(fleet, false), (fleet, true)]).map(start).collect()
});

impl Simulation {
    fn at_rest(git: Vec<Spec>, limit: Option<usize>, has_engine: bool) -> Self {
        let mut simulation = Self {
            random: Random(0),
            now: "2026-01-01T00:00:00Z".parse().unwrap(),
            judge: Judge {
                records: git.iter().cloned().map(Record::new).collect(),
                limit,
                has_waited: false,
                now: Timestamp::UNIX_EPOCH,
            },
            git,
            history: Vec::new(),
            has_engine,
            has_policies: false,
            committed: Vec::new(),
            undelivered: Vec::new(),
            server: Server::default(),
            controller: Controller::new(limit),
            fault: None,
            is_traced: false,
        };
        simulation.commit();
        simulation.converge().unwrap();
        simulation.judge.has_waited = false;
        // As left by a template that was committed before its pool.
        for (api, cluster) in simulation.server.namespaces.iter_mut().zip(CLUSTERS) {
            api.put(git::machine_template(cluster, &format!("{cluster}-a"), "stale"));
        }
        simulation
    }

    fn trace(&self, line: impl FnOnce() -> String) {
        if self.is_traced {
            println!("{}", line());
        }
    }

    fn event(&mut self) -> Verdict {
        if self.has_policies {
            self.control_event()?;
        }
        let cluster = self.random.below(3);
        match self.random.below(48) {
            0..=11 => {
                (0..=self.random.below(2)).for_each(|_| self.edit());
                self.commit();
                while self.random.below(8) > 0 && self.deliver_one() {}
            }
            12..=21 => self.settle()?,
            22..=26 => drop(self.reconcile_next(usize::MAX)?),
            27..=31 => self.ticks(cluster, 1),
            32..=36 => (0..3).for_each(|cluster| self.ticks(cluster, 3)),
            37 | 38 => {
                let (kinds, seen) = (self.random.pick(&LAGGING_KINDS), self.server.namespaces[cluster].clone());
                self.trace(|| format!("lag in {} of {kinds:?}", CLUSTERS[cluster]));
                self.server.lags[cluster].get_or_insert(Lag { kinds, seen });
            }
            39 => self.crash()?,
            40 => self.pass_time(31),
            41 => self.suspend(cluster),
            42..=44 => self.resume(cluster),
            45 => self.tamper(cluster)?,
            46 => self.lose_control_plane(cluster)?,
            _ => self.catch_up(cluster),
        }
        Ok(())
    }

    fn ticks(&mut self, cluster: usize, count: usize) {
        let api = &mut self.server.namespaces[cluster];
        let (clock, had_classes) = (api.clock, controllers::see_classes(api));
        self.now += SignedDuration::from_secs(2);
        self.judge.now = self.now;
        (0..count).for_each(|_| controllers::tick(api, CLUSTERS[cluster], self.now));
        if api.clock != clock {
            self.trace(|| format!("tick {}", CLUSTERS[cluster]));
            self.judge.look(&self.server.namespaces);
            self.wake(cluster, had_classes);
        }
    }

    fn pass_time(&mut self, minutes: i64) {
        self.now += SignedDuration::from_mins(minutes);
        self.judge.has_waited = true;
        self.wake_by_time();
    }

    /// The sidecar restarts with its controller, and puts back a deleted rollout before that has planned anything.
    fn crash(&mut self) -> Verdict {
        self.trace(|| "crash".into());
        let survived = self.random.below(3);
        self.reconcile_next(survived)?;
        let is_missing = |it: &Rollout| self.server.namespaces[capx::index(&it.key())].get(ROLLOUT, &it.name).is_none();
        if self.committed.iter().any(is_missing) {
            while self.deliver_one() {}
        }
        self.restart();
        Ok(())
    }

    /// Half of the time the operator has it made anew, and then loses it again.
    fn lose_control_plane(&mut self, cluster: usize) -> Verdict {
        self.delete_control_plane(cluster);
        if self.random.below(2) == 0 {
            self.settle()?;
            self.resume(cluster);
            self.settle()?;
            self.delete_control_plane(cluster);
        }
        Ok(())
    }

    /// Delivers everything, and lets capx work until it has nothing to do. Caches that lag go on lagging.
    fn settle(&mut self) -> Verdict {
        while self.deliver_one() {}
        for _ in 0..200 {
            if self.reconcile_next(usize::MAX)? {
                continue;
            }
            let seen =
                (0..3).filter(|it| controllers::see_classes(&mut self.server.namespaces[*it])).collect::<Vec<_>>();
            seen.iter().for_each(|cluster| self.wake(*cluster, true));
            if !seen.is_empty() {
                continue;
            }
            let is_free = [0, 1, 2].map(|cluster| {
                let api = &self.server.namespaces[cluster];
                api.get("Cluster", CLUSTERS[cluster]).is_some_and(|it| it.annotation("capx.dev/suspended").is_none())
                    && controllers::group(api, git::PLANE).is_some()
                    && !self.git[cluster].is_oversized
            });
            let is_fresh = self.server.lags.iter().all(Option::is_none);
            return if is_fresh { self.judge.rest(&self.server.namespaces, is_free) } else { Ok(()) };
        }
        Err("capx comes to rest".into())
    }

    /// The operator answers each question. Nothing else may be needed.
    fn converge(&mut self) -> Verdict {
        for round in 0..if self.has_policies { 120 } else { 40 } {
            self.settle()?;
            if self.controller.statuses.values().all(|status| status.state == State::Ready) {
                return Ok(());
            }
            if self.has_policies && self.is_only_waiting() {
                (0..3).for_each(|cluster| self.approve(cluster, false));
                self.settle()?;
                // Nothing but the controller's own alarm ends a wait.
                if self.is_only_waiting() {
                    self.sleep();
                }
                continue;
            }
            // A cluster that is stalled can also wait, for the very change that frees it.
            if self.has_policies && round % 10 == 9 {
                (0..3).for_each(|cluster| self.approve(cluster, false));
                self.settle()?;
                self.sleep();
            }
            if round == 10 {
                self.follow_advice_on_versions();
            }
            for cluster in 0..3 {
                self.resume(cluster);
                self.ticks(cluster, 6);
            }
            self.pass_time(5);
        }
        let stuck = self.controller.statuses.iter().find(|(_, status)| status.state != State::Ready);
        require(false, "convergence", stuck.map(|(key, it)| format!("{key}: {}", it.message)).unwrap_or_default())
    }

    /// Cluster API takes no version while a topology's upgrade is stuck, and the refusal names the one to go back to.
    fn follow_advice_on_versions(&mut self) {
        let advised = self.controller.statuses.iter().find_map(|(key, status)| {
            let (_, rest) = status.message.split_once("go back to v1.30.")?;
            Some((capx::index(key), rest.split(' ').next()?.parse().ok()?))
        });
        if let Some((cluster, patch)) = advised {
            self.git[cluster].patch = patch;
            self.commit();
        }
    }

    fn run(&mut self) -> Verdict {
        (0..EVENTS).try_for_each(|_| self.event())?;
        self.settle()?;
        // Rolling out all that is left costs more than all before it.
        if self.random.below(10) > 0 {
            return Ok(());
        }
        for spec in &mut self.git {
            spec.images.iter_mut().for_each(|image| *image = image.replace("bad", "fixed"));
            (spec.slip, spec.is_oversized, spec.is_scheduled) = (None, false, false);
        }
        self.commit();
        (0..3).for_each(|cluster| self.catch_up(cluster));
        self.converge()
    }

    fn seeded(seed: u64, fault: Option<Fault>, is_traced: bool) -> Self {
        let mut random = Random(seed);
        let start = &STARTS[random.below(STARTS.len())];
        Self { random, fault, is_traced, ..start.clone() }
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("a number"))
}

/// Each seed that breaks a rule, and how.
fn failures(has_policies: bool) -> Vec<String> {
    let seeds = setting("CAPX_SEED").map_or(0..setting("CAPX_SEEDS").unwrap_or(SEEDS), |seed| seed..seed + 1);
    LazyLock::force(&STARTS);
    let is_traced = seeds.end - seeds.start == 1;
    let failure = |seed| {
        let simulation = Simulation::seeded(seed, None, is_traced);
        let run = || if has_policies { simulation.with_policies()?.run() } else { { simulation }.run() };
        let verdict = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err("by a panic".into()));
        verdict.err().map(|broken| format!("CAPX_SEED={seed} breaks {broken}"))
    };
    seeds.into_par_iter().filter_map(failure).inspect(|failure| println!("{failure}")).collect()
}

#[test]
fn no_interleaving_breaks_a_rule() {
    assert_eq!(failures(false), [""; 0]);
}

#[test]
fn nothing_starts_outside_a_policy_and_all_ends_once_it_opens() {
    assert_eq!(failures(true), [""; 0]);
}

#[test]
fn each_policy_is_missed_when_it_is_overlooked() {
    for (key, rule) in [
        ("capx.dev/window", "nothing starts outside a window"),
        ("capx.dev/freeze", "nothing starts outside a window"),
        ("capx.dev/soak", "an earlier wave soaks first"),
        ("capx.dev/approve-above", "a large change waits for approval"),
    ] {
        let run = |seed| Simulation::seeded(seed, Some(Fault::Overlooks(key)), false).with_policies()?.run();
        assert!((0..2000).any(|seed| run(seed).is_err_and(|it| it.contains(rule))), "{key} is not missed");
    }
}

#[test]
fn rare_interleavings_break_no_rule() {
    // A slip in a renamed pool; a canary whose rollout is gone for good; a slip that hides a pool's waiting edit.
    // Last, a later version on top of a stuck upgrade.
    for seed in [20675, 22771, 72556, 970] {
        assert_eq!(Simulation::seeded(seed, None, false).run(), Ok(()), "CAPX_SEED={seed}");
    }
    // A stalled pool whose removal waits for approval.
    assert_eq!(Simulation::seeded(1555, None, false).with_policies().and_then(|mut it| it.run()), Ok(()));
}

#[test]
fn each_safeguard_is_missed_when_it_is_taken_out() {
    // Each search starts at a seed that is known to end it, and goes on from there if the events have changed.
    for (fault, rule, first) in [
        (Fault::SlipsGoUnnoticed, "a pool in Git stays", 35),
        (Fault::NothingIsSealed, "a pool in Git stays", 540),
        (Fault::NothingIsSealed, "a Cluster in Git stays", 10),
        (Fault::UrgencySpreads, "a replacement waits for its wave", 1),
        (Fault::UnwrittenWavesHoldNothing, "waits for its wave", 67),
        (Fault::GivenUpEditsAreForgotten, "a wave vouches for a change", 219),
        (Fault::RemovalsPassWaves, "a removal waits for its wave", 36),
        (Fault::SchedulesPassWaves, "a schedule waits for its wave", 5),
        (Fault::ScalingWaits, "scaling waits for no other cluster", 3),
        (Fault::AnswersLast, "consent is for one question", 12),
    ] {
        let breaks = |seed: u64| Simulation::seeded(seed, Some(fault), false).run().is_err_and(|it| it.contains(rule));
        assert!((first..first + 2000).any(breaks), "{fault:?} does not break: {rule}");
    }
}
