//! Plans against a model of the base revision.
//!
//! Rollouts that share no object cannot see each other, so each set of those that do gets a model of its own, which
//! lasts only while it is planned. That keeps the memory of a fleet's plan near that of its largest set.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use capx_manifest::Key;
use rayon::prelude::*;

use super::overlay::Overlay;
use super::report::{Options, Told, bundle_options, report};
use super::{settle_on, ungated_writes};
use crate::gate::fleet::{Peer, Standing};
use crate::gate::scheduler::Scheduler;
use crate::intent::layout::{Layout, Stated};
use crate::model::capi;
use crate::model::rollout::{self, Suspect};
use crate::model::schema::Schemas;
use crate::model::state::Activity;
use crate::observe::snapshot::Snapshot;
use crate::output::Report;
use crate::pipeline::{Context, plan};

/// A Cluster or ClusterClass to plan, with its group on each side.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    pub base: Option<usize>,
    pub head: Option<usize>,
}

pub(super) struct Comparison<'c, 'a> {
    pub base: &'c Layout<'a>,
    pub head: &'c Layout<'a>,
    pub schemas: &'c Arc<Schemas>,
    /// What may have taken the place of a subject's objects, beside the slips in the head.
    pub overwritten: &'c (dyn Fn(&Key) -> Vec<Suspect> + Sync),
    pub options: &'c Options<'c>,
}

/// The base as if it ran, and the head's rollouts by their groups.
struct Model {
    running: Snapshot,
    committed: BTreeMap<usize, Stated>,
}

/// A model once its classes are planned, with the copies that they make.
struct Prepared<'m> {
    model: &'m Model,
    view: Overlay<'m, Snapshot>,
    classes: Vec<Told>,
}

type Planned = (Told, Peer, Standing);

impl Comparison<'_, '_> {
    /// `subjects` are in the order of their keys.
    pub fn report(&self, subjects: &[Subject]) -> Report {
        let sets = self.sets(subjects);
        let clusters: Vec<Vec<(i64, usize)>> = sets.par_iter().map(|set| self.clusters(set)).collect();
        let mut waves: BTreeMap<i64, BTreeMap<usize, Vec<usize>>> = BTreeMap::new();
        for (set, (wave, group)) in
            clusters.iter().enumerate().flat_map(|(set, all)| all.iter().map(move |it| (set, it)))
        {
            waves.entry(*wave).or_default().entry(set).or_default().push(*group);
        }
        // A model must last if more than one wave needs it, or if none does.
        let lasts =
            |set: &usize| clusters[*set].first().is_none_or(|first| clusters[*set].iter().any(|it| it.0 != first.0));
        let lasting: Vec<(usize, Model)> =
            (0..sets.len()).into_par_iter().filter(lasts).map(|set| (set, self.model(&sets[set]))).collect();
        let lasting: HashMap<usize, Prepared<'_>> =
            lasting.par_iter().map(|(set, it)| (*set, self.prepare(it))).collect();

        let (mut fleet, mut classes, mut told) = (Scheduler::default(), Vec::new(), Vec::new());
        let last = waves.keys().next_back();
        for (wave, due) in &waves {
            let plan_set = |(set, groups): (&usize, &Vec<usize>)| match lasting.get(set) {
                Some(prepared) => (self.plan(prepared, groups, &fleet), Vec::new()),
                None => {
                    let model = self.model(&sets[*set]);
                    let prepared = self.prepare(&model);
                    (self.plan(&prepared, groups, &fleet), prepared.classes)
                }
            };
            let (planned, of_classes): (Vec<Vec<Planned>>, Vec<Vec<Told>>) = due.par_iter().map(plan_set).unzip();
            classes.extend(of_classes.into_iter().flatten());
            let mut planned = Vec::from_iter(planned.into_iter().flatten());
            planned.sort_by_key(|(told, ..)| told.group);
            for (own, peer, standing) in planned {
                told.push(own);
                if Some(wave) != last {
                    fleet.add(peer, &standing);
                }
            }
        }
        classes.extend(lasting.into_values().flat_map(|prepared| prepared.classes));
        classes.sort_by_key(|class| class.group);
        report(self.head, classes, told)
    }

    /// Joins the subjects that hold an object of the same key on either side, and each Cluster with its class.
    fn sets(&self, subjects: &[Subject]) -> Vec<Vec<Subject>> {
        let (mut leaders, mut holders) = (Vec::from_iter(0..subjects.len()), HashMap::<&Key, usize>::new());
        let leader_of = |leaders: &mut [usize], mut at: usize| {
            while leaders[at] != at {
                (leaders[at], at) = (leaders[leaders[at]], leaders[at]);
            }
            at
        };
        for (index, subject) in subjects.iter().enumerate() {
            for (layout, group) in [(self.base, subject.base), (self.head, subject.head)] {
                let Some(group) = group else { continue };
                let held = layout.parts.groups[group].members.iter().map(|at| layout.key(*at));
                for key in held.chain(layout.class_key(group)) {
                    let [own, other] =
                        [index, *holders.entry(key).or_insert(index)].map(|it| leader_of(&mut leaders, it));
                    leaders[own.max(other)] = own.min(other);
                }
            }
        }
        let mut sets: BTreeMap<usize, Vec<Subject>> = BTreeMap::new();
        for (index, subject) in subjects.iter().enumerate() {
            sets.entry(leader_of(&mut leaders, index)).or_default().push(*subject);
        }
        sets.into_values().collect()
    }

    /// The groups of a set's Clusters in the head, each with its wave.
    fn clusters(&self, set: &[Subject]) -> Vec<(i64, usize)> {
        let (head, groups) = (self.head, set.par_iter().filter_map(|subject| subject.head));
        let wave = |group: usize| rollout::wave_of(&head.documents[head.parts.groups[group].subject].unpack().object);
        groups.filter(|group| head.subject(*group).kind == capi::CLUSTER).map(|group| (wave(group), group)).collect()
    }

    fn model(&self, set: &[Subject]) -> Model {
        let stated = |group: usize| {
            let mut stated = Stated::of(&self.head.members(group), &bundle_options(self.head));
            stated.rollout.suspects.extend((self.overwritten)(self.head.subject(group)));
            (group, stated)
        };
        let committed: BTreeMap<usize, Stated> = set.par_iter().filter_map(|it| it.head).map(stated).collect();
        let planned = set.iter().filter(|it| it.head.is_none_or(|group| committed[&group].is_planned()));
        let rollouts = self.base.rollouts(planned.filter_map(|it| it.base), &bundle_options(self.base));
        let mut server = Snapshot::default();
        server.schemas = Some(self.schemas.clone());
        let rollouts = Vec::from_iter(rollouts.into_iter().map(|(_, rollout)| rollout));
        Model { running: settle_on(server, &rollouts, self.options.settings, self.options.now), committed }
    }

    fn prepare<'m>(&self, model: &'m Model) -> Prepared<'m> {
        let (Options { settings, now, .. }, mut classes) = (*self.options, Vec::new());
        let mut view = Overlay { is_model: true, ..Overlay::over(&model.running) };
        view.rollouts = model.committed.values().map(|it| (it.rollout.key(), &it.rollout)).collect();
        for class in model.committed.values().filter(|it| !it.rollout.is_of_cluster()) {
            let plan = plan(&class.rollout, Context::new(&view, settings, now, &Scheduler::default()));
            classes.push(Told::of(self.head, class, Some(plan), &model.running, &[]));
            view.create(ungated_writes(&class.rollout, &view, settings, now));
        }
        Prepared { model, view, classes }
    }

    /// The clusters of one wave do not wait for each other.
    fn plan(
        &self,
        Prepared { model, view, classes }: &Prepared<'_>,
        groups: &[usize],
        fleet: &Scheduler,
    ) -> Vec<Planned> {
        let plan_one = |group: &usize| {
            let (stated, Options { settings, now, .. }) = (&model.committed[group], *self.options);
            let plan = stated.is_planned().then(|| plan(&stated.rollout, Context::new(view, settings, now, fleet)));
            let standing = plan.as_ref().map_or(Activity::Pending.into(), |plan| plan.standing.clone());
            let peer = Peer { activity: Some(standing.activity), ..Peer::from(&stated.rollout) };
            (Told::of(self.head, stated, plan, &model.running, classes), peer, standing)
        };
        groups.par_iter().map(plan_one).collect()
    }
}
