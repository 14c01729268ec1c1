//! Settings under `capx.dev/` that capx would never read: misspelt, on the wrong kind, or among the labels.

use capx_manifest::{Document, Object};

use crate::intent::URGENT;
use crate::model::finding::{Code, Finding};
use crate::model::machine_group::{self, Role};
use crate::model::value::diff::child_path;
use crate::model::{capi, keys};

const PREFIX: &str = "capx.dev/";
const OF_CLUSTERS: [&str; 11] = [
    keys::VERSION,
    keys::POOL_CONCURRENCY,
    keys::STALL_AFTER,
    keys::REBALANCE,
    keys::WAVE,
    keys::ALLOW_DELETE,
    keys::WINDOW,
    keys::FREEZE,
    keys::SOAK,
    keys::APPROVE_ABOVE,
    keys::ROLL_ON_CONTENT,
];
const OF_POOLS: [&str; 2] = [keys::ORDER, keys::URGENT];
const OF_ROLLOUTS: [&str; 6] =
    [keys::UPGRADE_PATH, keys::REVISION, keys::COMMITS, keys::EXISTED, keys::SUSPECTS, keys::SEAL];

pub fn check(document: &Document) -> impl Iterator<Item = Finding> {
    in_annotations(document).chain(in_labels(document)).chain(urgent(document))
}

fn urgent(pool: &Document) -> Option<Finding> {
    let (field, (message, fix)) = (|| child_path("metadata.annotations", keys::URGENT), URGENT);
    machine_group::is_urgent(&pool.object)
        .then(|| Finding::warning(Code::UrgentPool, pool, &field(), message.into(), fix.into()))
}

fn own_keys<'a>(object: &'a Object, map: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let entries = object.get(map).and_then(|it| it.as_object()).into_iter().flatten();
    entries.map(|(key, _)| key.as_str()).filter(|key| key.starts_with(PREFIX))
}

fn ignored(document: &Document, map: &str, key: &str, why: &str, fix: String) -> Finding {
    Finding::warning(Code::IgnoredSetting, document, &child_path(map, key), format!("{key} {why}"), fix)
}

fn in_annotations(document: &Document) -> impl Iterator<Item = Finding> {
    const MAP: &str = "metadata.annotations";
    let object = &document.object;
    own_keys(object, MAP).filter_map(move |key| {
        let is_pool = Role::of(object).is_some_and(|role| role != Role::ControlPlane);
        let (is_in_place, place) = match key {
            _ if OF_CLUSTERS.contains(&key) => (object.is(capi::CORE, capi::CLUSTER), "the Cluster"),
            _ if OF_POOLS.contains(&key) => (is_pool, "a MachineDeployment or MachinePool"),
            keys::SUSPENDED | keys::RESUMED => {
                let command = if key == keys::SUSPENDED { "suspend" } else { "resume" };
                let fix = format!("Remove it, and run `kubectl capx {command}`.");
                return Some(ignored(
                    document,
                    MAP,
                    key,
                    "has no effect in Git: capx reads it only on live objects",
                    fix,
                ));
            }
            _ if keys::BOOKKEEPING.contains(&key) || OF_ROLLOUTS.contains(&key) => return None,
            _ => {
                let known: Vec<&str> = OF_CLUSTERS.iter().chain(&OF_POOLS).map(|it| &it[PREFIX.len()..]).collect();
                let fix = format!("Check its spelling. The settings are {}.", known.join(", "));
                return Some(ignored(document, MAP, key, "is not a setting of capx", fix));
            }
        };
        (!is_in_place)
            .then(|| ignored(document, MAP, key, "has no effect on this kind", format!("Move it to {place}.")))
    })
}

fn in_labels(document: &Document) -> impl Iterator<Item = Finding> {
    const MAP: &str = "metadata.labels";
    let is_setting = |key: &&str| OF_CLUSTERS.contains(key) || OF_POOLS.contains(key);
    let misplaced = own_keys(&document.object, MAP).filter(is_setting);
    misplaced
        .filter(|key| document.object.annotation(key).is_none())
        .map(|key| ignored(document, MAP, key, "has no effect as a label", "Move it to metadata.annotations.".into()))
}
