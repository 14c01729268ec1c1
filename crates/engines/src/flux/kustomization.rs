//! A Flux Kustomization.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use capx_manifest::Object;
use capx_source::{Checkout, Hidden, KUSTOMIZATION_FILES, Piece};
use serde_json::{Value, json};

use super::{INSTANCE, Origin, SOURCES_OF_FILES, decisive_spec, remote_cluster, stated_path};
use crate::Values;
use crate::lookup::Wanted;
use crate::opaque::Obstacle;
use crate::seeds::{is_kustomization_file, read_value};
use crate::side::Side;
use crate::unit::{Content, Definition, Unit, from_top, items, text};

/// What source-controller leaves out of an artifact, as far as it could be a manifest.
const IGNORED: &str = ".github/\n.circleci/\n.travis.yml\n.gitlab-ci.yml\nappveyor.yml\n.drone.yml\ncloudbuild.yaml\n\
    codeship-services.yml\ncodeship-steps.yml\n.goreleaser.yml\n.sops.yaml\n.flux.yaml";
const OVERWRITTEN: [(&str, &str); 3] =
    [("targetNamespace", "namespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")];
const APPENDED: [&str; 4] = ["patches", "components", "patchesStrategicMerge", "patchesJson6902"];

pub fn kustomization(side: &Side<'_>, definition: &Definition) -> Content {
    let object = &definition.document.object;
    let (spec, path) = (&object.0["spec"], from_top(stated_path(object).unwrap_or_default()));
    let origin = match object.kind() {
        INSTANCE => of_instance(definition),
        _ => Origin::of(side, definition, &spec["sourceRef"]),
    };
    let Some((checkout, opaque)) = origin.files(side, definition, &path) else {
        let holders =
            items(&spec["postBuild"]["substituteFrom"]).map(|it| side.find(definition, &Wanted::by(definition, it)));
        let values =
            Vec::from_iter(holders.flatten().map(|it| ["data", "stringData"].map(|field| it.object.0[field].clone())));
        let inputs = json!([decisive_spec(object), origin.spec, values]);
        return Content { opaque: vec![Obstacle::OtherSource(origin.shown()).with(&inputs)], ..Content::default() };
    };
    let own = KUSTOMIZATION_FILES.iter().map(|name| path.join(name)).find(|file| checkout.exists(file));
    let pieces = match &own {
        _ if !checkout.exists(&path) => Vec::new(),
        Some(file) => {
            vec![checkout.kustomization(&path, edited(&checkout, &path, spec, || read_value(&checkout, file)))]
        }
        None => generated(&checkout, &path, spec, text(&origin.spec["ignore"])),
    };
    Content {
        pieces,
        cluster: remote_cluster(object),
        metadata: spec["commonMetadata"].clone(),
        post_build: spec["postBuild"].clone(),
        // Much lies beside a kustomization at the top that others apply.
        claims: (own.is_none() || path.file_name().is_some()).then_some(path),
        opaque,
        ..Content::default()
    }
}

fn of_instance(definition: &Definition) -> Origin {
    let sync = &definition.document.object.0["spec"]["sync"];
    let reference = json!({"kind": text(&sync["kind"]).unwrap_or(SOURCES_OF_FILES[0]), "name": "flux-system"});
    Origin {
        wanted: Wanted::by(definition, &reference),
        spec: json!({"url": sync["url"], "ref": {"name": sync["ref"]}}),
    }
}

/// For a directory without a kustomization. Unless the unit edits them, each file and subdirectory is a piece.
fn generated(checkout: &Checkout, directory: &Path, spec: &Value, ignored: Option<&str>) -> Vec<Piece> {
    let ignore = checkout.ignore(".sourceignore");
    let ignore = if let Some(lines) = ignored { ignore.with_overrides(lines) } else { ignore.with_defaults(IGNORED) };
    let Ok(mut files) = checkout.files(directory, Hidden::Entered) else { return vec![checkout.file(directory)] };
    files.paths.retain(|file| !ignore.matches(file, false));
    let built: BTreeSet<&Path> =
        files.paths.iter().filter(|it| is_kustomization_file(it)).filter_map(|it| it.parent()).collect();
    let resource = |file: &PathBuf| {
        let outermost = file.ancestors().skip(1).filter(|it| built.contains(it)).last();
        let is_manifest = file.extension().is_some_and(|it| it == "yaml" || it == "yml");
        outermost.or(is_manifest.then_some(file)).map(PathBuf::from)
    };
    let resources: BTreeSet<PathBuf> = files.paths.iter().filter_map(resource).collect();
    let listed = || json!({"resources": Vec::from_iter(resources.iter().filter_map(|it| it.strip_prefix(directory).ok()?.to_str()))});
    if let Some(settings) = edited(checkout, directory, spec, listed).filter(|_| !resources.is_empty()) {
        return vec![checkout.kustomization(directory, Some(settings))];
    }
    let piece = |path: &PathBuf| {
        if built.contains(path.as_path()) { checkout.kustomization(path, None) } else { checkout.file(path) }
    };
    resources.iter().map(piece).collect()
}

/// Flux edits the kustomization itself, which an overlay would not equal. `None` where there is nothing to edit.
fn edited(checkout: &Checkout, directory: &Path, spec: &Value, stated: impl FnOnce() -> Value) -> Option<Value> {
    let overwritten = Vec::from_iter(OVERWRITTEN.iter().filter_map(|(from, to)| Some((*to, text(&spec[from])?))));
    if overwritten.is_empty() && APPENDED.iter().chain(&["images"]).all(|field| items(&spec[field]).next().is_none()) {
        return None;
    }
    let mut settings = Object(stated());
    overwritten.into_iter().for_each(|(field, value)| settings.set(field, value));
    for field in APPENDED {
        let is_missing =
            |it: &Value| !checkout.exists(&capx_source::clean_path(&directory.join(it.as_str().unwrap_or_default())));
        let is_dropped =
            |it: &Value| field == "components" && spec["ignoreMissingComponents"] == true && is_missing(it);
        let added = items(&spec[field]).filter(|it| !is_dropped(it)).map(|it| match field {
            "patchesStrategicMerge" => it.to_string().into(),
            "patchesJson6902" => json!({"target": it["target"], "patch": it["patch"].to_string()}),
            _ => it.clone(),
        });
        append(&mut settings, field, added);
    }
    items(&spec["images"]).for_each(|image| set_image(&mut settings, image));
    Some(settings.0)
}

pub fn append(settings: &mut Object, field: &str, added: impl Iterator<Item = Value>) {
    let all = Vec::from_iter(settings.items(field).iter().cloned().chain(added));
    if !all.is_empty() {
        settings.set(field, all);
    }
}

pub fn set_image(settings: &mut Object, image: &Value) {
    let mut images = settings.get_mut("images").and_then(Value::as_array_mut).into_iter().flatten();
    let Some(known) = images.find(|it| it.is_object() && it["name"] == image["name"]) else {
        return append(settings, "images", [image.clone()].into_iter());
    };
    // A tag and a digest are replaced together.
    let has_version = ["newTag", "digest"].iter().any(|field| text(&image[field]).is_some());
    for (field, is_set) in
        [("newName", text(&image["newName"]).is_some()), ("newTag", has_version), ("digest", has_version)]
    {
        if is_set {
            known[field] = image[field].clone();
        }
    }
}

/// The user's values win over those of ConfigMaps and Secrets, and the Kustomization's own over both.
pub fn post_build_values(side: &Side<'_>, unit: &Unit) -> Values {
    let (mut values, post_build) = (Values::default(), &unit.content.post_build);
    for reference in items(&post_build["substituteFrom"]) {
        let holder = side.find(&unit.definition, &Wanted::by(&unit.definition, reference));
        let is_read = holder.is_some_and(|holder| values.add_holder(&holder).is_ok());
        values.is_open |= !is_read && reference["optional"] != true && side.given.is_empty();
    }
    values.extend(&side.given);
    for (name, value) in post_build["substitute"].as_object().into_iter().flatten() {
        values.set(name, &value.as_str().map_or_else(|| value.to_string(), str::to_owned), false);
    }
    values
}
