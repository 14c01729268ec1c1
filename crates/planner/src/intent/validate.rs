//! The errors that stop a cluster's change. `check` and the controller both run this code.

use std::collections::HashMap;

use capx_manifest::{Document, Key, Object};
use jiff::SignedDuration;

use super::partition::{Outline, partition};
use crate::model::capi::{self, CORE};
use crate::model::finding::{Code, Finding};
use crate::model::machine_group::Role;
use crate::model::policy::{Policy, Unreadable};
use crate::model::rollout::{self, Rollout};
use crate::model::version::{self, MAX_SKEW, Minor};
use crate::model::{keys, refs};

pub(crate) const MOVE_TO_SECRET: &str =
    "Move the encrypted values into a Secret, and name that, as `contentFrom` does.";
const TOPOLOGY_VERSION: &str = "spec.topology.version";

/// Checks the members of one group, which start with its subject and live in `namespace`.
pub fn members(members: &[&Document], namespace: &str) -> Vec<Finding> {
    let mut findings = duplicates(members, namespace);
    findings.extend(members.iter().flat_map(|member| numeric_version(member).into_iter().chain(annotations(member))));
    if let Some(cluster) = members.first().filter(|subject| subject.object.is(CORE, capi::CLUSTER)) {
        findings.extend(policy(cluster).chain(versions(cluster, members)));
    }
    findings
}

/// Checks a ClusterRollout as stored, which anyone who may write one could have filled with anything.
pub fn rollout(rollout: &Rollout) -> Vec<Finding> {
    let mut documents: Vec<Document> = rollout.spec.objects.iter().cloned().map(Document::from).collect();
    documents.sort_by_key(|document| !rollout::is_subject(&document.object.key()));
    let outlines: Vec<Outline> = documents.iter().map(|it| Outline::of(&it.object, &rollout.namespace)).collect();
    let parts = partition(&outlines.iter().collect::<Vec<_>>());
    let is_own = |subject: &Key| {
        rollout::key_for(subject) == rollout.key()
            || (rollout.is_of_earlier_class() && rollout.subject().is_some_and(|it| rollout.key_of(it) == *subject))
    };
    let own = parts.groups.iter().find(|group| is_own(&outlines[group.subject].key));

    let foreign = documents.iter().enumerate().filter(|(index, _)| own.is_none_or(|own| !own.members.contains(index)));
    let refusals: Vec<Finding> = foreign
        .map(|(index, document)| {
            let message = match &outlines[index].key {
                key if key.namespace != rollout.namespace => format!("it lies outside namespace {}", rollout.namespace),
                key if rollout::is_subject(key) => format!("it belongs in {}", rollout::key_for(key)),
                _ => "it is not part of this rollout's Cluster or ClusterClass".to_owned(),
            };
            let fix = "Apply it beside the ClusterRollout; `kubectl capx wrap` sorts objects that way.";
            Finding::error(Code::ForeignObject, document, "", message, fix.into())
        })
        .collect();
    if refusals.is_empty() { members(&documents.iter().collect::<Vec<_>>(), &rollout.namespace) } else { refusals }
}

/// Refuses a rollout that the API server could not store.
pub fn size(rollout: &Rollout, subject: &Document) -> Option<Finding> {
    let bytes = stored_bytes(rollout);
    (bytes > rollout::MAX_BYTES).then(|| {
        let message = format!("its objects take {bytes} bytes, and a ClusterRollout holds {}", rollout::MAX_BYTES);
        let fix = "Move large inline files into Secrets, and name them with `contentFrom`.";
        Finding::error(Code::RolloutTooLarge, subject, "", message, fix.into())
    })
}

pub(crate) fn stored_bytes(rollout: &Rollout) -> usize {
    serde_json::to_vec(&rollout.spec).map_or(0, |encoded| encoded.len())
}

/// [`size`] for rollouts that were made from `documents`.
pub fn oversized(rollouts: &[Rollout], documents: &[Document]) -> Vec<Finding> {
    let check = |rollout: &Rollout| {
        let subject = rollout.subject()?;
        size(rollout, &subject.clone().into())?;
        size(rollout, documents.iter().find(|document| document.object.key() == subject.key())?)
    };
    rollouts.iter().filter_map(check).collect()
}

pub fn duplicates(documents: &[&Document], namespace: &str) -> Vec<Finding> {
    let mut first: HashMap<Key, &Document> = HashMap::new();
    let mut findings = Vec::new();
    for document in documents {
        let mut key = document.object.key();
        if key.namespace.is_empty() {
            key.namespace = namespace.to_owned();
        }
        if let Some(earlier) = first.get(&key) {
            // Two overlays may include one base.
            if earlier.object == document.object {
                continue;
            }
            let place =
                if earlier.origin.file.is_empty() { String::new() } else { format!(", first at {}", earlier.origin) };
            let fix = "Remove one of them, or rename it.".to_owned();
            findings.push(Finding::error(
                Code::DuplicateObject,
                document,
                "",
                format!("it is defined twice, and differently{place}"),
                fix,
            ));
        } else {
            first.insert(key, document);
        }
    }
    findings
}

pub fn numeric_version(document: &Document) -> Option<Finding> {
    let object = &document.object;
    let path = Role::of(object).map_or(TOPOLOGY_VERSION, Role::version_path);
    let annotated = &object.0["metadata"]["annotations"][keys::VERSION];
    let (field, number) = match object.get(path) {
        Some(number) if number.is_number() => (path.to_owned(), number),
        _ if annotated.is_number() => (annotation_field(keys::VERSION), annotated),
        _ => return None,
    };
    let message = format!("{field} is read as the number {number}");
    let fix = "Write the whole version with its v, such as v1.30.2.".to_owned();
    Some(Finding::error(Code::NumericVersion, document, &field, message, fix))
}

fn annotation_field(key: &str) -> String {
    format!("metadata.annotations[\"{key}\"]")
}

/// A setting that capx cannot read must not pass as its default: a canary would roll with everyone else.
fn annotations(document: &Document) -> Vec<Finding> {
    type Rule = (&'static str, fn(&str) -> bool, &'static str);
    let flag: fn(&str) -> bool = |text| text == "true" || text == "false";
    let integer: fn(&str) -> bool = |text| text.trim().parse::<i64>().is_ok();
    let rules: [Rule; 9] = [
        (keys::VERSION, |text| Minor::of(text).is_some(), "a version, such as \"v1.33.4\""),
        (keys::WAVE, integer, "a whole number in quotes, such as \"1\""),
        (keys::ORDER, integer, "a whole number in quotes, such as \"1\""),
        (keys::POOL_CONCURRENCY, |text| text.trim().parse::<usize>().is_ok_and(|n| n > 0), "\"1\" or more, in quotes"),
        (
            keys::STALL_AFTER,
            |text| text.parse::<SignedDuration>().is_ok_and(|it| it.is_positive()),
            "a time, such as \"45m\"",
        ),
        (keys::REBALANCE, flag, "\"true\" or \"false\", in quotes"),
        (keys::ALLOW_DELETE, flag, "\"true\" or \"false\", in quotes"),
        (keys::ROLL_ON_CONTENT, flag, "\"true\" or \"false\", in quotes"),
        (keys::URGENT, flag, "\"true\" or \"false\", in quotes"),
    ];
    let stated = &document.object.0["metadata"]["annotations"];
    let broken = rules.into_iter().filter(|(key, is_valid, _)| match &stated[key] {
        serde_json::Value::Null => false,
        serde_json::Value::String(text) => !is_valid(text) && !text.contains("${"),
        other => !(other.is_number() && *key == keys::VERSION),
    });
    let finding = |(key, _, expected): Rule| {
        let message = format!("annotation {key} is {}", stated[key]);
        Finding::error(Code::InvalidAnnotation, document, &annotation_field(key), message, format!("Write {expected}."))
    };
    broken.map(finding).collect()
}

fn policy(cluster: &Document) -> impl Iterator<Item = Finding> {
    let has_variable = |it: &Unreadable| cluster.object.annotation(it.key).is_some_and(|text| text.contains("${"));
    Policy::of(&cluster.object).unreadable.into_iter().filter(move |it| !has_variable(it)).map(|it| {
        let value = &cluster.object.0["metadata"]["annotations"][it.key];
        let (message, fix) =
            (format!("annotation {} is {value}: {}", it.key, it.cause), format!("Write it as {}.", it.example));
        Finding::error(Code::InvalidAnnotation, cluster, &annotation_field(it.key), message, fix)
    })
}

pub fn uses_kubeadm(pool: &Object) -> bool {
    refs::referent(pool, refs::BOOTSTRAP).is_some_and(|key| key.kind == "KubeadmConfigTemplate")
}

/// Whether a pool or its bootstrap template tells Cluster API to build machines on another minor all the same.
pub(crate) fn skips_kubeadm_skew(object: &Object) -> bool {
    let skipped = object.annotation("machineset.cluster.x-k8s.io/skip-preflight-checks").unwrap_or_default();
    skipped.split(',').any(|check| ["All", "KubeadmVersionSkew"].contains(&check.trim()))
}

fn versions(cluster: &Document, members: &[&Document]) -> Vec<Finding> {
    let annotated = cluster.object.annotation(keys::VERSION);
    let control_plane = members.iter().find(|member| Role::of(&member.object) == Some(Role::ControlPlane));
    let stated = match control_plane.filter(|_| cluster.object.get("spec.topology").is_none()) {
        Some(plane) => plane.object.str("spec.version").map(|version| (*plane, "spec.version", version)),
        None => cluster.object.str(TOPOLOGY_VERSION).map(|version| (cluster, TOPOLOGY_VERSION, version)),
    };
    if let (Some(annotated), Some((referrer, path, version))) = (annotated, stated)
        && !version::same(annotated, version)
        && ![annotated, version].iter().any(|text| text.contains("${"))
    {
        let origin = cluster.origin.field(&annotation_field(keys::VERSION));
        let place = if origin.file.is_empty() { String::new() } else { format!(" ({origin})") };
        let message = format!(
            "{path} is {version}, but {} of Cluster {}{place} is {annotated}",
            keys::VERSION,
            cluster.object.name()
        );
        let fix = match path {
            TOPOLOGY_VERSION => format!(
                "Remove the annotation: {path} is the only place for the version of a Cluster that has a ClusterClass."
            ),
            _ => format!("Remove {path}, which the annotation fills in, or make the two agree."),
        };
        return vec![Finding::error(Code::VersionConflict, referrer, path, message, fix)];
    }
    let Some(plane) = annotated.or(stated.map(|it| it.2)).and_then(Minor::of) else { return Vec::new() };
    members.iter().filter_map(|pool| pool_skew(pool, plane)).collect()
}

fn pool_skew(pool: &Document, plane: Minor) -> Option<Finding> {
    let path = Role::of(&pool.object).filter(|role| *role != Role::ControlPlane)?.version_path();
    // OpenShift counts its versions in its own way.
    let own = Minor::of(pool.object.str(path)?).filter(|own| own.major == plane.major)?;
    let follow = format!("Give it a {plane} version, or state none and set {} on the Cluster.", keys::VERSION);
    if own > plane {
        let message = format!("its version {own} is newer than the control plane's {plane}");
        Some(Finding::error(
            Code::VersionSkew,
            pool,
            path,
            message,
            format!("Upgrade the control plane with it. Or: {follow}"),
        ))
    } else if plane.ahead_of(own) > MAX_SKEW {
        let message = format!("its version {own} is more than {MAX_SKEW} minors behind the control plane's {plane}");
        Some(Finding::error(Code::VersionSkew, pool, path, message, follow))
    } else {
        let message = format!(
            "kubeadm cannot join {own} machines to a {plane} control plane, so this pool cannot grow, heal or roll"
        );
        (own != plane && uses_kubeadm(&pool.object) && !skips_kubeadm_skew(&pool.object))
            .then(|| Finding::warning(Code::PinnedMinor, pool, path, message, follow))
    }
}
