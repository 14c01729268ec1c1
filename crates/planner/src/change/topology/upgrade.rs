//! What a write of a Cluster adds to its upgrade, and the versions that Cluster API refuses.

use capx_manifest::Key;

use super::rebase::{Pair, Rebase};
use crate::change::Change;
use crate::change::versions::{self, Upgrade};
use crate::intent::class::upgrade::{self, Course, Courses};
use crate::intent::class::{Evaluation, Part};
use crate::model::capi;
use crate::model::count::{BlindSpot, Count, Estimate};
use crate::model::machine_group::Role;
use crate::model::notice::{Notice, NoticeKind, RefusalKind};
use crate::model::topology::{VERSION, Worker};
use crate::model::value::diff::FieldChange;
use crate::model::version::{self, Minor};
use crate::observe::MachineGroup;

const UNSAFE_UPDATE: &str = "unsafe.topology.cluster.x-k8s.io/disable-update-version-check";

/// Where the control plane and the pools go from here, without the write and with it.
pub struct Upgrades<'a> {
    rebase: &'a Rebase<'a>,
    old: Courses,
    new: Courses,
    from: &'a str,
    to: &'a str,
}

/// What an upgrade does to one group.
pub struct Passage {
    /// How many times its machines get a new version.
    pub steps: Estimate,
    pub cause: Option<FieldChange>,
    /// Whether it stays behind, and so gets no edit at all.
    pub is_held: bool,
    /// Whether it may have been behind already, which a base revision does not show.
    pub may_be_held: bool,
}

impl<'a> Upgrades<'a> {
    pub fn of(rebase: &'a Rebase<'a>) -> Self {
        let courses = |side: &Evaluation| {
            let exists = |worker: &Worker<'_>| rebase.old.topology().worker(*worker).is_some();
            let pools = side.topology().workers().map(|it| exists(&it).then(|| rebase.version(Part::Worker(it))));
            upgrade::courses(side.topology(), side.class(), rebase.version(Part::ControlPlane), pools)
        };
        let [from, to] = [&rebase.old, &rebase.new].map(|side| side.topology().version().unwrap_or_default());
        Self { rebase, old: courses(&rebase.old), new: courses(&rebase.new), from, to }
    }

    pub fn is_new_version(&self) -> bool {
        !version::same(self.from, self.to)
    }

    pub fn may_not_run(&self) -> bool {
        versions::may_not_run(self.rebase.basis, Some(self.from), Some(self.to))
    }

    /// The version that the part comes to rest at.
    pub fn destination(&self, part: Part<'_>) -> &str {
        course(&self.new, &self.rebase.new, part).map_or(self.to, |course| &course.version)
    }

    pub fn passage(&self, pair: &Pair<'_>) -> Passage {
        let (rebase, part) = (self.rebase, pair.part);
        let steps = |courses, side| course(courses, side, part).map_or(0, |course| course.steps);
        let (before, after) = (steps(&self.old, &rebase.old), steps(&self.new, &rebase.new));
        let mut steps =
            Estimate::from(Count::exact(if self.is_new_version() { after } else { after.saturating_sub(before) }));
        let may_be_held = rebase.is_offline() && !self.is_new_version() && self.is_kept_back(&rebase.old, part);
        let is_released = may_be_held && self.is_released(part);
        if is_released {
            steps = steps.widened(Count::between(0, self.most_steps(part)), BlindSpot::HeldUpgrade);
        }
        if let Some(why) = self.unseen_steps().filter(|_| steps.count != Count::exact(0)) {
            let least = steps.count.count;
            steps = steps.widened(Count::between(least, None), why);
        }
        let own = if is_released { "held" } else { rebase.version(part) };
        // A write of the version shows on the control plane even where that has to wait.
        let has_cause = steps.count != Count::exact(0) || (self.is_new_version() && matches!(part, Part::ControlPlane));
        Passage {
            cause: has_cause.then(|| FieldChange::new(VERSION, &own.into(), &self.destination(part).into())),
            is_held: after == 0 && !version::same(self.destination(part), self.to),
            may_be_held: may_be_held && self.is_kept_back(&rebase.new, part),
            steps,
        }
    }

    /// In a chain, a held pool stops the control plane, and with it every other pool.
    fn is_kept_back(&self, side: &Evaluation, part: Part<'_>) -> bool {
        self.concerning(side, part).any(|worker| side.topology().holds(worker))
    }

    fn is_released(&self, part: Part<'_>) -> bool {
        let (old, new) = (self.rebase.old.topology(), self.rebase.new.topology());
        let is_held_still = |worker: Worker<'_>| new.worker(worker).is_some_and(|it| new.holds(it));
        let is_free = !matches!(part, Part::Worker(worker) if is_held_still(worker));
        is_free && self.concerning(&self.rebase.old, part).any(|worker| old.holds(worker) && !is_held_still(worker))
    }

    fn concerning<'s>(&self, side: &'s Evaluation, part: Part<'s>) -> impl Iterator<Item = Worker<'s>> + use<'s> {
        let is_chained = side.class().is_some_and(upgrade::is_chained);
        let is_own =
            move |it: &Worker<'_>| matches!(part, Part::Worker(own) if own.list == it.list && own.name() == it.name());
        side.topology().workers().filter(move |worker| is_chained || is_own(worker))
    }

    /// From the oldest version that the class lists.
    fn most_steps(&self, part: Part<'_>) -> Option<u32> {
        let oldest = self.rebase.new.class().and_then(|class| upgrade::listed(class).next()).and_then(Minor::of);
        let minors = oldest.zip(Minor::of(self.to)).map_or(0, |(oldest, to)| to.ahead_of(oldest));
        let steps = if matches!(part, Part::Worker(_)) { minors.div_ceil(version::MAX_SKEW) } else { minors };
        u32::try_from(steps.max(1)).ok()
    }

    fn unseen_steps(&self) -> Option<BlindSpot> {
        match self.rebase.new.class() {
            Some(class) => Some(BlindSpot::UpgradeExtension { extension: upgrade::extension(class)?.to_owned() }),
            None => class_elsewhere(&self.rebase.new).filter(|_| self.minors() > 1),
        }
    }

    fn minors(&self) -> u64 {
        Minor::of(self.from).zip(Minor::of(self.to)).map_or(0, |(from, to)| to.ahead_of(from))
    }

    /// What is refused of the new version, or else what to know before it is written.
    pub fn check(&self) -> Change {
        let (rebase, from, to) = (self.rebase, self.from, self.to);
        if !self.is_new_version() {
            return Change::default();
        }
        let key = rebase.basis.state.key.clone();
        let is_checked = rebase.new.cluster.annotation(UNSAFE_UPDATE).is_none();
        let way_out = format!("If you must, annotate the Cluster with {UNSAFE_UPDATE}, which turns these checks off");
        let [old, new] = [from, to].map(|it| version::sort_key(it).map(|it| (it.major, it.minor, it.patch)));
        if is_checked && new.is_some() && new < old {
            let kind =
                if Minor::of(to) < Minor::of(from) { RefusalKind::Downgrade } else { RefusalKind::TopologyVersion };
            let message = format!("{to} is a downgrade from {from}, and Cluster API never lowers a topology's version");
            return Change::refusing(
                kind,
                key,
                message,
                format!("Keep {from}, and fix what fails, such as the image. {way_out}."),
            );
        }
        if let Some(group) = rebase.basis.state.topology_groups().find(|it| is_checked && is_behind(it, from)) {
            let Key { kind, name, .. } = &group.progress.object;
            let message =
                format!("{kind} {name} does not yet run {from}, and Cluster API takes no other version until it does");
            let fix = format!(
                "capx goes on once it does. If it is stuck or held, go back to {from} and fix or release it. {way_out}."
            );
            return Change::refusing(RefusalKind::TopologyVersion, key, message, fix);
        }
        let is_chained = rebase.new.class().is_none_or(upgrade::is_chained);
        let upgrade = Upgrade {
            object: key.clone(),
            from: Some(from),
            to: Some(to),
            skips_minors: is_chained,
            takes_pools_along: is_chained,
        };
        let checks = versions::check_control_plane(rebase.basis, &upgrade).unwrap_or_default();
        let notice =
            |message: String, fix: &str| Notice::new(NoticeKind::Condition, key.clone(), message, fix.to_owned());
        let old = rebase.old.topology();
        let notices = [
            (is_checked && checks.refusals.is_empty()).then(|| {
                let message = format!(
                    "once {to} is written, Cluster API allows no revert, and no other version until all machines run it"
                );
                notice(message, &format!("If the upgrade gets stuck, commit a fix at the same version. {way_out}."))
            }),
            (rebase.new.class().is_none() && self.minors() > 1).then(|| {
                let message =
                    format!("{to} skips a minor, which is refused unless its ClusterClass lists or plans the steps");
                notice(message, "Add the class with -f to have that checked.")
            }),
            old.workers().find(|it| is_checked && rebase.is_offline() && old.holds(*it)).map(|it| {
                let message = format!("{to} is refused if pool {}, which is held, does not yet run {from}", it.name());
                notice(message, "In that case release the pool first.")
            }),
        ];
        checks.and(Change::noting(notices.into_iter().flatten()))
    }
}

fn course<'c>(courses: &'c Courses, side: &Evaluation, part: Part<'_>) -> Option<&'c Course> {
    match part {
        Part::Infrastructure => None,
        Part::ControlPlane => Some(&courses.plane),
        Part::Worker(own) => {
            let position = side.topology().workers().position(|it| it.list == own.list && it.name() == own.name())?;
            courses.pools.get(position)?.as_ref()
        }
    }
}

/// A MachinePool's machines report their kubelet's version, which its provider picks.
fn is_behind(group: &MachineGroup, wanted: &str) -> bool {
    let machines = group.progress.machines.iter().filter(|_| group.progress.role != Role::MachinePool);
    machines.map(|it| &it.version).chain([&group.progress.version]).flatten().any(|own| !version::same(own, wanted))
}

pub fn class_elsewhere(side: &Evaluation) -> Option<BlindSpot> {
    let key = capi::class_of(&side.cluster, "").filter(|_| side.blueprint.is_none())?;
    Some(BlindSpot::Elsewhere { object: format!("{} {}", key.kind, key.name) })
}
