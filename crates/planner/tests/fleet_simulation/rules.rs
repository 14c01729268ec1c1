//! The design's rules, judged from what the operator meant and what the machines run. It uses nothing of the planner.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::control::{Approved, judge_shrinkage};
use crate::controllers::{self, group, has_joined, is_built_from, is_settled, machines};
use crate::git::*;
use crate::server::Namespace;

pub type Verdict = Result<(), String>;

pub fn require(holds: bool, rule: &str, about: impl std::fmt::Display) -> Verdict {
    if holds { Ok(()) } else { Err(format!("{rule}: {about}")) }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Disruption {
    Replace(Build),
    Schedule,
    Remove,
}

/// What the judge remembers of one cluster.
#[derive(Clone)]
pub struct Record {
    /// As last delivered.
    pub spec: Spec,
    wanted: Shape,
    /// The commit that last changed its ClusterRollout, and the last one that it has.
    since: usize,
    upto: usize,
    /// What it has wanted at a moment when all earlier waves had finished.
    cleared: BTreeSet<(String, Disruption)>,
    /// The groups that capx has replaced since the cluster was last at rest.
    started: BTreeSet<String>,
    /// The groups that have had all their machines.
    proven: BTreeSet<String>,
    /// The bad image for which a group has waited while this earlier cluster failed at it.
    warned: BTreeSet<(String, String, usize)>,
    may_recreate: bool,
    pub approved: Option<Approved>,
    /// When it was last seen with a machine that its live spec outdates.
    last_rolled: Timestamp,
}

#[derive(Clone)]
pub struct Judge {
    pub records: Vec<Record>,
    pub limit: Option<usize>,
    /// Whether a rollout may have stalled, and given its turn back.
    pub has_waited: bool,
    pub now: Timestamp,
}

fn runs(api: &Namespace, name: &str, build: &Build) -> bool {
    group(api, name).is_none_or(|it| machines(api, it).all(|machine| is_built_from(machine, build)))
}

impl Record {
    pub fn new(spec: Spec) -> Self {
        let (cleared, started, proven, warned, approved, last_rolled) = Default::default();
        Self {
            wanted: spec.shape(),
            spec,
            since: 0,
            upto: 0,
            cleared,
            started,
            proven,
            warned,
            may_recreate: true,
            approved,
            last_rolled,
        }
    }

    pub fn deliver(&mut self, spec: &Spec, commit: usize, is_changed: bool) {
        // A topology is written whole, so any new image makes its edit another one.
        let is_same = |name: &str| match spec.has_topology {
            true => spec.images == self.spec.images,
            false => spec.images[slot(name)] == self.spec.images[slot(name)] && spec.shape().contains_key(name),
        };
        self.warned.retain(|(name, ..)| is_same(name));
        (self.wanted, self.spec, self.upto) = (spec.shape(), spec.clone(), commit);
        self.since = if is_changed { commit } else { self.since };
    }

    pub fn resume(&mut self) {
        self.warned.clear();
        self.may_recreate = true;
    }

    pub fn lose_control_plane(&mut self) {
        self.may_recreate = false;
    }

    fn has_finished(&self, api: &Namespace) -> bool {
        self.wanted.iter().all(|(name, it)| runs(api, name, &it.build))
            && controllers::shape(api, self.spec.name).keys().all(|name| self.wanted.contains_key(name))
    }

    pub fn is_at_rest(&self, api: &Namespace) -> bool {
        let live = controllers::shape(api, self.spec.name);
        (!self.spec.has_topology || controllers::is_reconciled(api, self.spec.name))
            && live
                .iter()
                .all(|(name, it)| runs(api, name, &it.build) && group(api, name).is_some_and(|it| is_settled(api, it)))
    }

    fn disruptions(&self, api: &Namespace) -> Vec<(String, Disruption)> {
        let of = |(name, live): (String, Group)| match self.wanted.get(&name) {
            None => vec![(name, Disruption::Remove)],
            Some(wanted) => {
                let replaces = (wanted.build != live.build).then(|| Disruption::Replace(wanted.build.clone()));
                let schedules = (wanted.is_scheduled && !live.is_scheduled).then_some(Disruption::Schedule);
                replaces.into_iter().chain(schedules).map(|it| (name.clone(), it)).collect()
            }
        };
        controllers::shape(api, self.spec.name).into_iter().flat_map(of).collect()
    }
}

impl Judge {
    fn earlier(&self, cluster: usize) -> impl Iterator<Item = usize> {
        (0..self.records.len()).filter(move |it| self.records[*it].spec.wave < self.records[cluster].spec.wave)
    }

    /// Called whenever anything has changed.
    pub fn look(&mut self, apis: &[Namespace; 3]) {
        let finished: Vec<bool> = self.records.iter().zip(apis).map(|(it, api)| it.has_finished(api)).collect();
        for (cluster, api) in apis.iter().enumerate() {
            let is_clear =
                self.earlier(cluster).all(|it| finished[it] && self.records[it].upto >= self.records[cluster].since);
            let has_vouched = |(name, image, earlier): &(String, String, usize)| {
                let mut alike = self.records[*earlier].wanted.iter().filter(|(own, _)| slot(own) == slot(name));
                alike.any(|(own, it)| it.build.image == *image && runs(&apis[*earlier], own, &it.build))
            };
            let warned = self.records[cluster].warned.iter().filter(|it| !has_vouched(it)).cloned().collect();
            let record = &mut self.records[cluster];
            record.warned = warned;
            let is_rolling =
                || controllers::shape(api, record.spec.name).iter().any(|(name, it)| !runs(api, name, &it.build));
            if record.spec.policy.soak_minutes.is_some() && is_rolling() {
                record.last_rolled = self.now;
            }
            if is_clear {
                record.cleared.extend(record.disruptions(api));
            }
            record.proven.retain(|name| group(api, name).is_some());
            let unproven = record.wanted.keys().filter(|name| !record.proven.contains(*name));
            let is_ready = |name: &&String| group(api, name).is_some_and(|it| is_settled(api, it));
            record.proven.extend(unproven.filter(is_ready).cloned().collect::<Vec<_>>());
        }
    }

    /// Called once capx has seen everything, and has nothing more to write. `is_free` is false for a halted cluster.
    pub fn rest(&mut self, apis: &[Namespace; 3], is_free: [bool; 3]) -> Verdict {
        for (cluster, api) in apis.iter().enumerate() {
            let record = &mut self.records[cluster];
            let (waiting, live) = (record.disruptions(api), controllers::shape(api, record.spec.name));
            if !record.is_at_rest(api) || !is_free[cluster] || record.spec.slip.is_some() {
                continue;
            }
            if waiting.is_empty() {
                record.started.clear();
            }
            if record.started.is_empty() {
                record.cleared.retain(|it| waiting.contains(it));
            }
            for (name, wanted) in &record.wanted {
                let has_size = live.get(name).is_none_or(|live| {
                    live.replicas == wanted.replicas
                        || (live.replicas > wanted.replicas && record.spec.policy.approve_above.is_some())
                });
                require(has_size, "scaling waits for no other cluster", format_args!("{} {name}", record.spec.name))?;
            }
            for earlier in self.earlier(cluster).filter(|it| is_free[*it]).collect::<Vec<_>>() {
                let ahead = self.records[earlier].clone();
                for (name, disruption) in waiting.iter().filter(|_| ahead.spec.slip.is_none()) {
                    let Disruption::Replace(Build { image, .. }) = disruption else { continue };
                    let is_failing = |(own, it): (&String, &Group)| {
                        let has_other_image = |old: &std::sync::Arc<_>| !controllers::has_image(old, image);
                        slot(own) == slot(name)
                            && it.build.image == *image
                            && group(&apis[earlier], own)
                                .is_some_and(|it| machines(&apis[earlier], it).any(has_other_image))
                    };
                    let is_same_commit = ahead.upto == self.records[cluster].upto;
                    if image.starts_with("bad")
                        && live[name].build.image != *image
                        && is_same_commit
                        && ahead.wanted.iter().any(is_failing)
                    {
                        self.records[cluster].warned.insert((name.clone(), image.clone(), earlier));
                    }
                }
            }
        }
        Ok(())
    }

    /// Judges a write that turned `before` into what is live now. `cached` is what capx could see when it decided.
    pub fn write(&mut self, cluster: usize, before: &Shape, cached: &Namespace, apis: &[Namespace; 3]) -> Verdict {
        let name = self.records[cluster].spec.name;
        require(
            cached.get("Cluster", name).is_none() || apis[cluster].get("Cluster", name).is_some(),
            "a Cluster in Git stays",
            name,
        )?;
        let after = controllers::shape(&apis[cluster], name);
        let mut disruptions = Vec::new();
        for (group, old) in before {
            let Some(new) = after.get(group) else {
                disruptions.push((group.clone(), Disruption::Remove));
                continue;
            };
            let Record { spec, approved, .. } = &self.records[cluster];
            judge_shrinkage(spec, approved.as_ref(), group, [old.replicas, new.replicas])?;
            disruptions
                .extend((new.build != old.build).then(|| (group.clone(), Disruption::Replace(new.build.clone()))));
            disruptions.extend((new.is_scheduled && !old.is_scheduled).then(|| (group.clone(), Disruption::Schedule)));
        }
        if after.contains_key(PLANE) && !before.contains_key(PLANE) {
            require(std::mem::take(&mut self.records[cluster].may_recreate), "consent is for one question", name)?;
        }
        for disruption in &disruptions {
            self.disruption(cluster, disruption, before, cached, apis)?;
        }
        let replaced = disruptions.into_iter().filter(|(_, it)| matches!(it, Disruption::Replace(_)));
        self.records[cluster].started.extend(replaced.map(|(group, _)| group));
        Ok(())
    }

    fn disruption(
        &self,
        cluster: usize,
        disruption: &(String, Disruption),
        before: &Shape,
        cached: &Namespace,
        apis: &[Namespace; 3],
    ) -> Verdict {
        let (record, (name, kind)) = (&self.records[cluster], disruption);
        let (spec, about) = (&record.spec, format!("{} {name} {kind:?}", record.spec.name));
        let is_unfinished = |name: &String| {
            before.get(name).is_some_and(|old| !runs(cached, name, &old.build))
                || group(cached, name).is_none_or(|it| !is_settled(cached, it))
        };
        let has_nothing_to_lose = group(cached, name).is_none_or(|it| !machines(cached, it).any(|it| has_joined(it)));
        let is_fix = match spec.has_topology {
            true => {
                !record.started.is_empty()
                    && (before.keys().any(is_unfinished) || !controllers::is_reconciled(cached, spec.name))
            }
            false => has_nothing_to_lose || (record.started.contains(name) && is_unfinished(name)),
        };
        let is_urgent = spec.urgent == Some(name) && !spec.has_topology;
        if !is_fix || *kind == Disruption::Remove {
            self.control(cluster, disruption, before, cached)?;
        }
        match kind {
            Disruption::Remove => {
                require(!record.wanted.contains_key(name), "a pool in Git stays", &about)?;
                require(record.cleared.contains(disruption), "a removal waits for its wave", &about)?;
                let is_ready = |name: &String| {
                    record.proven.contains(name) || group(cached, name).is_some_and(|it| is_settled(cached, it))
                };
                require(record.wanted.keys().all(is_ready), "a removal waits for the new pools", &about)
            }
            Disruption::Schedule => require(
                is_fix || is_urgent || record.cleared.contains(disruption),
                "a schedule waits for its wave",
                &about,
            ),
            Disruption::Replace(build) => {
                // A class also reaches a pool that has left Git, for as long as that stays.
                let is_leaving = spec.has_topology && !record.wanted.contains_key(name);
                let wanted = Build { image: spec.images[slot(name)].clone(), ..record.wanted[PLANE].build.clone() };
                require(
                    wanted == *build && (is_leaving || record.wanted.contains_key(name)),
                    "only Git's content rolls",
                    &about,
                )?;
                let is_cleared = record.cleared.contains(disruption)
                    || (is_leaving && record.cleared.contains(&(name.clone(), Disruption::Remove)));
                require(is_fix || is_urgent || is_cleared, "a replacement waits for its wave", &about)?;
                let is_given_up = |(group, image, earlier): &(String, String, usize)| {
                    group == name && *image == build.image && !self.records[*earlier].spec.images.contains(image)
                };
                require(is_fix || !record.warned.iter().any(is_given_up), "a wave vouches for a change", &about)?;
                let follows = name == PLANE || spec.has_topology || runs(cached, PLANE, &record.wanted[PLANE].build);
                require(follows || is_urgent, "control plane first", &about)?;
                let is_replacing = |(other, api): &(&Record, &Namespace)| {
                    let live = controllers::shape(api, other.spec.name);
                    other.started.iter().any(|it| live.get(it).is_some_and(|live| !runs(api, it, &live.build)))
                };
                let rolling =
                    self.records.iter().zip(apis).filter(|(it, _)| it.spec.name != spec.name).filter(is_replacing);
                let has_turn = !record.started.is_empty() || self.limit.is_none_or(|limit| rolling.count() < limit);
                require(is_fix || is_urgent || has_turn || self.has_waited, "the limit holds", &about)
            }
        }
    }

    /// For a disruption that starts.
    fn control(
        &self,
        cluster: usize,
        (name, kind): &(String, Disruption),
        before: &Shape,
        cached: &Namespace,
    ) -> Verdict {
        let record = &self.records[cluster];
        let (policy, about) = (record.spec.policy, format!("{} {name} {kind:?} at {}", record.spec.name, self.now));
        let approval = record.approved.as_ref().filter(|Approved { spec, .. }| match kind {
            Disruption::Remove => !spec.pools.contains_key(name.as_str()),
            Disruption::Schedule => spec.is_scheduled,
            Disruption::Replace(Build { version, image }) => {
                [&before[name].build.image, &spec.images[slot(name)]].contains(&image)
                    && [&before[name].build.version, &spec.shape()[PLANE].build.version].contains(&version)
            }
        });
        // Each of these groups has at least one machine to lose.
        let is_to_go = |(name, live): &(&String, &Group)| {
            let is_whole =
                group(cached, name).is_some_and(|it| is_settled(cached, it)) && runs(cached, name, &live.build);
            is_whole && record.wanted.get(*name).is_none_or(|wanted| wanted.build != live.build)
        };
        let is_small = policy.approve_above.is_none_or(|limit| before.iter().filter(is_to_go).count() <= limit);
        require(is_small || approval.is_some(), "a large change waits for approval", &about)?;
        if approval.is_some_and(|it| it.is_immediate) {
            return Ok(());
        }
        let start = if *kind == Disruption::Schedule { FAR_FUTURE.parse().unwrap() } else { self.now };
        require(policy.is_open(start), "nothing starts outside a window", &about)?;
        let has_turn = !record.started.is_empty() || record.spec.urgent == Some(name);
        let has_soaked = |it: usize| self.records[it].spec.policy.has_soaked(self.records[it].last_rolled, self.now);
        require(has_turn || self.earlier(cluster).all(has_soaked), "an earlier wave soaks first", &about)
    }

    /// Ready means that the machines match Git.
    pub fn ready(&self, cluster: usize, api: &Namespace) -> Verdict {
        let record = &self.records[cluster];
        let matches = controllers::shape(api, record.spec.name) == record.wanted && record.is_at_rest(api);
        require(matches, "no lost edits", record.spec.name)
    }
}
