//! Images that are named after another Kubernetes version than their machines run.

use capx_manifest::{Document, Object};

use crate::intent::layout::Members;
use crate::model::finding::{Code, Finding};
use crate::model::keys;
use crate::model::machine_group::Role;
use crate::model::refs::{CLASS_CONTROL_PLANE_MACHINES, INFRASTRUCTURE};
use crate::model::topology::Topology;
use crate::model::value::strings::strings;
use crate::model::version::{self, Minor};

/// A lower 1.x in a name is more likely the version of an operating system, such as Talos.
const OLDEST_MINOR: u64 = 20;

pub fn check(members: &Members<'_, '_>) -> Vec<Finding> {
    let (layout, cluster, mut findings) = (members.layout, &members.subject().object, Vec::new());
    let annotated = cluster.annotation(keys::VERSION);
    for referrer in members.iter().map(|(_, member)| &member.object) {
        let Some(role) = Role::of(referrer) else { continue };
        let version = referrer.str(role.version_path()).or(annotated);
        findings.extend(mismatch(referrer, version, members.referent(referrer, INFRASTRUCTURE)));
    }
    // A patch may well set the image.
    if let Some(class) = layout.class_of(cluster).filter(|class| class.object.items("spec.patches").is_empty()) {
        let version = cluster.str("spec.topology.version").or(annotated);
        let templates = machine_slots(cluster).into_iter().map(|slot| layout.referent(&class.object, &slot));
        findings.extend(templates.filter_map(|template| mismatch(cluster, version, template)));
    }
    findings
}

fn machine_slots(cluster: &Object) -> Vec<String> {
    let workers = Topology(cluster).workers().map(|worker| worker.slot(INFRASTRUCTURE));
    workers.chain([CLASS_CONTROL_PLANE_MACHINES.to_owned()]).collect()
}

fn mismatch(referrer: &Object, version: Option<&str>, template: Option<&Document>) -> Option<Finding> {
    let (version, template) = (version?, template?);
    let minor = Minor::of(version)?.minor;
    let patch = version::sort_key(version).map(|version| version.patch);
    let agrees = |named: &(u64, Option<u64>)| named.0 == minor && named.1.zip(patch).is_none_or(|(a, b)| a == b);
    let (path, image) = strings("spec", &template.object.0["spec"]).into_iter().find(|(path, text)| {
        let named = if names_image(path) { versions_in(text) } else { Vec::new() };
        !named.is_empty() && !named.iter().any(agrees)
    })?;
    let message = format!("its image is {image}, but {} {} runs {version}", referrer.kind(), referrer.name());
    let fix = "Change the image and the version in the same commit.".to_owned();
    Some(Finding::warning(Code::ImageVersion, template, &path, message, fix))
}

/// vSphere calls its image `template`.
fn names_image(path: &str) -> bool {
    path.to_lowercase().contains("image") || path.contains(".ami.") || path.ends_with(".spec.template")
}

/// The minor and patch of each `1.30`, `v1.30.2` or `v1-30-2` in a name.
fn versions_in(name: &str) -> Vec<(u64, Option<u64>)> {
    let read = |(at, _): (usize, &str)| {
        let (before, after) = (&name[..at], &name[at + 1..]);
        let continues_number = before.trim_end_matches('.').ends_with(|it: char| it.is_ascii_digit());
        let separator = match after.chars().next()? {
            '.' if !continues_number => '.',
            '-' if before.ends_with('v') => '-',
            _ => return None,
        };
        let (minor, rest) = leading_number(&after[1..])?;
        let patch = rest.strip_prefix(separator).and_then(leading_number).map(|(patch, _)| patch);
        (OLDEST_MINOR..100).contains(&minor).then_some((minor, patch.filter(|patch| *patch < 100)))
    };
    name.match_indices('1').filter_map(read).collect()
}

fn leading_number(text: &str) -> Option<(u64, &str)> {
    let (digits, rest) = text.split_at(text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok()?, rest))
}
