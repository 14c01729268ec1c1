//! The changes to a ClusterClass: a hash-named copy for the Clusters that capx manages, then the class under its own name.

use std::sync::Arc;

use capx_manifest::{Key, Object};

use super::following::settling;
use super::references::lost_template;
use super::templates::User;
use super::{Basis, Change, Place, Question, QuestionKind, class_copy, templates};
use crate::model::machine_group::RolloutMark;
use crate::model::observed::Selector;
use crate::model::refs::{self, Reference};
use crate::model::wait::Wait;
use crate::model::{capi, copies, keys, rollout};

/// Enough to show who is waited for.
const MOST_NAMED: usize = 10;

pub fn changes(basis: Basis<'_>, class: &Object) -> Vec<Change> {
    let Basis { intent, state } = basis;
    let key = &state.key;
    let hash = copies::class_hash(class, intent.objects());
    let copy_key = key.named(&class_copy::name(class, intent.objects(), &key.namespace, state.observed));
    let live_copy = state.observed.get(&copy_key, Some(class.api_version()));
    let family = family(basis, key, &copy_key);

    let (mut manifest, mut changes) = (intent.manifest(class), Vec::new());
    let with_metadata = copies::metadata_references(class, &key.namespace);
    for reference in &class_copy::templates_of(class, &key.namespace) {
        let in_use = in_use(&family, reference);
        let Some(stated) = intent.stated(&reference.key) else {
            let own = family.first().and_then(|latest| refs::referent(latest, &reference.slot));
            changes.push(lost_template(basis, key.clone(), reference, own));
            continue;
        };
        // One template may fill several slots, and then has one copy for all.
        let user = User::Class { reads_metadata: with_metadata.iter().any(|it| it.key == reference.key) };
        let choice = templates::choose(basis, stated.clone(), &in_use, user);
        reference.point_at(&mut manifest, &choice.key.name);
        changes.push(templates::sync(basis, &choice));
    }
    let mut copy = copies::stamped(&manifest, &copy_key.name, &hash);
    if let Some(patches) = copy.get_mut("spec.patches") {
        class_copy::pin_class_name(patches, &key.name);
    }
    changes.push(basis.sync(copy, live_copy.as_ref()));
    if let Some(live) = live_copy.as_ref().filter(|live| capi::is_observed(live) != Some(true)) {
        let said =
            ["VariablesReady", "RefVersionsUpToDate"].iter().find_map(|kind| capi::condition(live, kind)?.message());
        let message = said.unwrap_or_else(|| "Cluster API has not yet reconciled it".into());
        changes.push(settling(state, copy_key.clone(), capi::created(live), message));
    }
    if intent.rollout.is_of_earlier_class() {
        // What exists already is for the class's own rollout to keep.
        changes.retain(|change| change.writes.iter().all(|write| write.basis().is_none()));
    } else {
        changes.extend(original(basis, manifest, &family, &copy_key));
    }
    changes
}

/// The class under its own name and its copies: the present copy first, then those in use, the newest first.
fn family(basis: Basis<'_>, key: &Key, copy: &Key) -> Vec<Arc<Object>> {
    let mut family = basis.state.observed.select(capi::CORE, capi::CLASS, &Selector::Namespace(key.namespace.clone()));
    family.retain(|class| copies::source_name(class) == key.name);
    family.sort_by_cached_key(|class| {
        let is_copy = class.annotation(keys::SPEC_HASH).is_some();
        (class.name() != copy.name, !is_copy, std::cmp::Reverse(capi::created(class)))
    });
    family
}

/// A reused template keeps its defaults and generated values, which a new copy would change for every machine.
fn in_use(family: &[Arc<Object>], reference: &Reference) -> Vec<Key> {
    let mut all: Vec<Reference> = family.iter().flat_map(|class| refs::references(class, class.namespace())).collect();
    all.sort_by_key(|other| other.slot != reference.slot);
    let mut keys: Vec<Key> = all.into_iter().map(|other| other.key).collect();
    keys.dedup();
    keys
}

/// The class under its Git name reaches its Clusters at once and in no order, so it follows the managed ones.
fn original(basis: Basis<'_>, manifest: Object, family: &[Arc<Object>], copy: &Key) -> Option<Change> {
    let observed = basis.state.observed;
    let apply = basis.apply(manifest, basis.state.subject.as_ref(), |_| {})?;
    let Some(live) = basis.state.subject.as_ref().filter(|live| apply.after.get("spec") != live.get("spec")) else {
        return Some(apply.into_change());
    };
    let users = |class: &Object| observed.select(capi::CORE, capi::CLUSTER, &Selector::class(&class.key()));
    let is_managed = |cluster: &Object| {
        let stored = observed.get(&rollout::key_for(&cluster.key()), None);
        stored.is_some_and(|stored| stored.get("spec.classHash").is_some())
    };
    let (mut awaited, mut unmanaged) = (Vec::new(), Vec::new());
    for class in family {
        for cluster in users(class).into_iter().filter(|cluster| !cluster.is_deleting()) {
            let is_finished = class.name() == copy.name && RolloutMark::of(&cluster).is_none();
            if !is_finished && is_managed(&cluster) {
                awaited.push(cluster.name().to_owned());
            } else if class.name() == live.name() {
                unmanaged.push(cluster.name().to_owned());
            }
        }
    }
    awaited.truncate(MOST_NAMED);
    let place = if awaited.is_empty() { Place::Anywhere } else { Place::After(Wait::Clusters { clusters: awaited }) };
    let is_new_to_git = !basis.intent.manages(live) && class_copy::moves_templates(live, &apply.after);
    let asks = place == Place::Anywhere
        && !unmanaged.is_empty()
        && (is_new_to_git || class_copy::lost_edit(live, &apply.after, observed).is_some());
    let text = "Git differs from the live ClusterClass, which Clusters that capx does not manage also use".to_owned();
    let question = asks.then(|| Question::about(QuestionKind::UnmanagedClusters, live, text));
    Some(Change { place, ..apply.into_change().and(Change::asking(question)) })
}
