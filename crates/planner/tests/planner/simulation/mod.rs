//! Commits, crashes, stale reads, collection and controllers, interleaved by a seed.
//!
//! `CAPX_SEEDS=100000` runs more seeds; `CAPX_SEED=17` runs one and prints what happens.

mod commits;
mod rules;

use std::panic::{AssertUnwindSafe, catch_unwind};

use capx_manifest::Object;
use capx_planner::collect::unused_copies;
use capx_planner::keys;
use capx_planner::plan::{Action, Plan, State};
use capx_planner::snapshot::Snapshot;
use rayon::prelude::*;

use crate::fixture::*;
use commits::Random;
use rules::{Verdict, require};

const SEEDS: u64 = 200;
const EVENTS: usize = 40;

/// A fault put between the planner and the server, to show that the rules can fail.
#[derive(Clone, Copy, PartialEq)]
enum Sabotage {
    None,
    PoolsNeverWait,
    CollectorOverlooksMachines,
}

struct Simulation {
    world: World,
    random: Random,
    sabotage: Sabotage,
    commits: Vec<Git>,
    /// What a lagging cache may still show. It catches up before a commit is planned.
    past: Vec<Snapshot>,
    is_traced: bool,
}

impl Simulation {
    fn event(&mut self) -> Verdict {
        self.past.push(self.world.api.clone());
        let is_paused = self.world.live("prod").get("spec.paused").is_some();
        match self.random.below(40) {
            0..=6 => self.commit(),
            7..=11 => drop(self.reconcile()?),
            12..=15 => self.crash_or_lag()?,
            16..=18 => self.collect()?,
            roll if roll == 19 || (is_paused && roll < 30) => {
                self.world.update("prod", |it| it.set("spec.paused", (!is_paused).then_some(true)));
                self.past.clear();
            }
            20..=28 => self.world.tick(),
            _ => controllers::step(&mut self.world, self.random.below(controllers::COUNT)),
        }
        Ok(())
    }

    fn commit(&mut self) {
        self.commits.push(self.world.git.clone());
        for _ in 0..=self.random.below(3) {
            commits::edit(&mut self.world.git, &self.commits, &mut self.random);
        }
        self.world.commit(|git| git);
        self.past.clear();
    }

    fn plan(&self, view: &Snapshot) -> Plan {
        let plan = if self.sabotage == Sabotage::PoolsNeverWait {
            let mut world = self.world.clone();
            world.rollout.spec.objects.iter_mut().for_each(|it| it.set_annotation(keys::URGENT, "true"));
            world.plan_on(view)
        } else {
            self.world.plan_on(view)
        };
        if self.is_traced {
            println!("{}: {:#?} {:?}", plan.state, steps(&plan), written(&plan));
        }
        plan
    }

    /// Stops at the first conflict, as the controller does.
    fn perform(&mut self, actions: &[Action]) -> Verdict {
        for action in actions {
            // Owners go by name here and by UID upstream, where a pool that comes back does not inherit the old machines.
            if action.basis().is_none() && action.key().kind == "MachineDeployment" {
                controllers::sweep(&mut self.world);
            }
            if self.world.api.perform(action).is_err() {
                break;
            }
            rules::write(&self.world, action)?;
        }
        Ok(())
    }

    fn reconcile(&mut self) -> Result<Plan, String> {
        let plan = self.plan(&self.world.api);
        if plan.state == State::Ready {
            rules::ready(&self.world)?;
            require(plan.actions.is_empty() && plan.recheck_at.is_none(), "silent at rest", "prod")?;
        }
        self.perform(&plan.actions)?;
        Ok(plan)
    }

    /// Either all of the cache lags, or only the watches on machines and their sets.
    fn stale_view(&mut self) -> Snapshot {
        let mut view = self.random.pick(&self.past);
        if self.random.below(2) == 0 {
            let lags = |it: &Object| matches!(it.kind(), "Machine" | "MachineSet" | "AWSMachine" | "KubeadmConfig");
            let (old, fresh) = (view, &self.world.api);
            view = fresh.clone();
            fresh.objects().filter(|it| lags(it)).for_each(|it| drop(view.remove(&it.key())));
            old.objects().filter(|it| lags(it)).for_each(|it| view.insert(Object::clone(it)));
        }
        view
    }

    fn crash_or_lag(&mut self) -> Verdict {
        let view = if self.random.below(3) == 0 { self.world.api.clone() } else { self.stale_view() };
        let actions = self.plan(&view).actions;
        let survived = self.random.below(actions.len() * 2 + 1).min(actions.len());
        self.perform(&actions[..survived])
    }

    fn collect(&mut self) -> Verdict {
        let mut view = self.past.first().unwrap_or(&self.world.api).clone();
        if self.sabotage == Sabotage::CollectorOverlooksMachines {
            ["MachineSet", "AWSMachine"]
                .iter()
                .flat_map(|it| self.world.all(it))
                .for_each(|it| drop(view.remove(&it.key())));
        }
        if self.world.live("prod").get("spec.paused").is_some() {
            // The fake controllers leave out the owner references that tell whose copy it is.
            return Ok(());
        }
        let deletes: Vec<_> = unused_copies(NAMESPACE, &view).into_iter().map(|live| Action::Delete { live }).collect();
        self.perform(&deletes)
    }

    /// The user fixes every image, and does what a refusal or a stall says. Nothing else may be needed.
    fn converge(&mut self) -> Verdict {
        self.world.update("prod", |it| drop(it.remove("spec.paused"))).commit(|git| git.replace("bad", "fixed"));
        self.past.clear();
        for _ in 0..60 {
            let plan = self.reconcile()?;
            let advised = plan.message.split("`kubectl delete machine ").nth(1).and_then(|it| it.split(' ').next());
            match (plan.state, advised) {
                (State::Ready, _) => return Ok(()),
                (State::Refused, _) => {
                    let version = self.world.field("plane", "spec.version");
                    self.world.commit(|git| git.version(version.as_str().unwrap()));
                }
                (_, Some(machine)) => controllers::delete_machine(&mut self.world, machine),
                _ => {}
            }
            self.world.wait(10).tick();
        }
        Err(format!("convergence: {}", self.world.plan().message))
    }

    fn run(&mut self) -> Verdict {
        (0..EVENTS).try_for_each(|_| self.event())?;
        self.converge()?;
        self.world.tick();
        self.world.tick();
        self.collect()?;
        require(self.reconcile()?.state == State::Ready, "silent at rest", "prod")?;
        self.world.delete("prod").delete("plane");
        require(self.reconcile()?.actions.is_empty(), "never resurrect", "prod")
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("a number"))
}

/// Each seed that breaks a rule, and how.
fn failures(seeds: std::ops::Range<u64>, sabotage: Sabotage) -> impl ParallelIterator<Item = String> {
    let mut git = Git::cluster();
    git.set("plane", REPLICAS, 1);
    let starts = [World::running(git.clone()), {
        let mut adopted = World::unmanaged(git, None);
        adopted.converge();
        adopted
    }];
    let is_traced = seeds.end - seeds.start == 1;
    seeds.into_par_iter().filter_map(move |seed| {
        let mut random = Random(seed);
        let world = random.pick(&starts);
        let mut simulation = Simulation { world, random, sabotage, commits: vec![], past: vec![], is_traced };
        let verdict = catch_unwind(AssertUnwindSafe(|| simulation.run())).unwrap_or_else(|_| Err("by a panic".into()));
        verdict.err().map(|broken| format!("CAPX_SEED={seed} breaks {broken}"))
    })
}

#[test]
fn no_interleaving_breaks_a_rule() {
    let seeds = setting("CAPX_SEED").map_or(0..setting("CAPX_SEEDS").unwrap_or(SEEDS), |seed| seed..seed + 1);
    assert_eq!(failures(seeds, Sabotage::None).collect::<Vec<_>>(), Vec::<String>::new());
}

#[test]
fn a_broken_ordering_is_caught() {
    let failure = failures(0..SEEDS, Sabotage::PoolsNeverWait).find_first(|_| true).unwrap();
    assert!(failure.contains("control plane first") || failure.contains("pool concurrency"), "{failure}");
}

#[test]
fn an_early_delete_is_caught() {
    let failure = failures(0..SEEDS, Sabotage::CollectorOverlooksMachines).find_first(|_| true).unwrap();
    assert!(failure.contains("a copy in use stays"), "{failure}");
}
