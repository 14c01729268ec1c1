//! An Application.

use std::path::{Path, PathBuf};

use capx_manifest::Object;
use capx_source::{CHART_FILE, Checkout, Hidden, KUSTOMIZATION_FILES, display_url};
use serde_json::{Value, json};

use super::{checkout_of, glob, helm, revision, sources};
use crate::flux::{append, set_image};
use crate::opaque::Obstacle;
use crate::ownership::{Revision, is_here};
use crate::seeds::{has_extension, read_value};
use crate::side::Side;
use crate::unit::{Content, Definition, from_top, items, text};

const OWN_CLUSTER: [&str; 2] = ["https://kubernetes.default.svc", "in-cluster"];
const OWN_PLUGIN: &str = "capx";

pub fn application(side: &Side<'_>, definition: &Definition) -> Content {
    let object = &definition.document.object;
    let destination = object.str("spec.destination.server").or(object.str("spec.destination.name"));
    let mut content = Content {
        cluster: destination.filter(|it| !OWN_CLUSTER.iter().any(|own| it.starts_with(own))).map(str::to_owned),
        namespace: object.str("spec.destination.namespace").filter(|it| !it.is_empty()).map(str::to_owned),
        ..Content::default()
    };
    // One without a path or a chart only lends its files to another.
    for source in sources(object).into_iter().filter(|it| it.get("ref").is_none() || text(&it["path"]).is_some()) {
        add_source(side, definition, source, &mut content);
    }
    content
}

fn add_source(side: &Side<'_>, definition: &Definition, stated: &Value, content: &mut Content) {
    let (object, path) = (&definition.document.object, from_top(stated["path"].as_str().unwrap_or_default()));
    let has_paths = is_here(&definition.checkout, &path);
    let local = text(&stated["chart"]).is_none();
    let local = local.then(|| checkout_of(side, definition, &stated["repoURL"], &stated["targetRevision"], has_paths));
    let Some(checkout) = local.flatten() else {
        let release = helm::release(side, definition, stated, None, content);
        let other = || Obstacle::OtherSource(display_url(stated["repoURL"].as_str().unwrap_or_default()));
        let obstacle = text(&stated["chart"]).map_or_else(other, |chart| Obstacle::RemoteChart(chart.to_owned()));
        let values = Vec::from_iter(release.values.iter().map(|it| capx_manifest::read_value("", it).ok()));
        return content.opaque.push(obstacle.with(&json!([stated, object.get("spec.destination"), values])));
    };
    if let Revision::Branch(name) = revision(&checkout, &stated["targetRevision"]) {
        content.opaque.push(Obstacle::Branch.with(&name.into()));
    } else {
        content.claims = Some(path.clone());
    }
    let mut source = stated.clone();
    for file in
        [".argocd-source.yaml".to_owned(), format!(".argocd-source-{}.yaml", object.name())].map(|it| path.join(it))
    {
        Some(read_value(&checkout, &file)).filter(Value::is_object).inspect(|it| json_patch::merge(&mut source, it));
        content.reads.push(file);
    }

    let files = || checkout.files(&path, Hidden::Entered).map(|it| it.paths).unwrap_or_default();
    let everything =
        |source: &Value| json!([source, Vec::from_iter(files().iter().map(|it| Some(checkout.id(it)?.to_string())))]);
    match source.get("plugin").map(|plugin| plugin["name"].as_str().unwrap_or("that Argo CD picks")) {
        Some(name) if name.starts_with(OWN_PLUGIN) => source = as_own_plugin_reads(&source),
        Some(name) => content.opaque.push(Obstacle::Plugin(name.to_owned()).with(&everything(&source))),
        None => {}
    }
    let is_plain = stated.get("directory").is_some();
    let kustomization = KUSTOMIZATION_FILES.iter().map(|name| path.join(name)).find(|file| checkout.exists(file));
    if checkout.exists(&path.join(CHART_FILE)) && !is_plain && source.get("kustomize").is_none() {
        let release = helm::release(side, definition, &source, Some((&checkout, &path)), content);
        content.pieces.extend(checkout.chart(&path, Some(release)));
    } else if let Some(file) = kustomization.filter(|_| !is_plain) {
        let settings = source.get("kustomize").map(|edits| edited(read_value(&checkout, &file), edits));
        content.pieces.push(checkout.kustomization(&path, settings));
    } else {
        let taken = in_directory(&checkout, &path, files(), &source["directory"]);
        let (jsonnet, manifests): (Vec<_>, Vec<_>) = taken.into_iter().partition(|it| has_extension(it, &["jsonnet"]));
        content.opaque.extend((!jsonnet.is_empty()).then(|| Obstacle::Jsonnet.with(&everything(&source))));
        content.pieces.extend(manifests.iter().map(|file| checkout.file(file)));
    }
}

/// The source that Argo CD itself would build alike.
fn as_own_plugin_reads(source: &Value) -> Value {
    let parameter =
        |name: &str| items(&source["plugin"]["parameters"]).find(|it| it["name"] == name).unwrap_or(&Value::Null);
    let assignments = items(&parameter("helm-set")["array"]).filter_map(|it| it.as_str()?.split_once('='));
    let helm = json!({
        "releaseName": parameter("helm-release")["string"],
        "valueFiles": parameter("helm-values")["array"],
        "parameters": Vec::from_iter(assignments.map(|(name, value)| json!({"name": name, "value": value}))),
    });
    json!({"helm": helm, "directory": {"recurse": true}})
}

fn in_directory(checkout: &Checkout, directory: &Path, mut files: Vec<PathBuf>, settings: &Value) -> Vec<PathBuf> {
    let [include, exclude] = ["include", "exclude"].map(|field| text(&settings[field]).and_then(|it| glob(it, true)));
    let is_marked = |file: &Path| {
        let bytes = checkout.read(file).ok().flatten().unwrap_or_default();
        capx_manifest::read_text(&bytes).is_some_and(|text| text.contains("+argocd:skip-file-rendering"))
    };
    files.retain(|file| {
        let relative = file.strip_prefix(directory).unwrap_or(file);
        (settings["recurse"] == true || file.parent() == Some(directory))
            && has_extension(file, &["yaml", "yml", "json", "jsonnet"])
            && include.as_ref().is_none_or(|glob| glob.is_match(relative))
            && exclude.as_ref().is_none_or(|glob| !glob.is_match(relative))
            && !is_marked(file)
    });
    files
}

/// As the `kustomize edit` commands that Argo CD runs.
fn edited(stated: Value, edits: &Value) -> Value {
    let mut settings = Object(stated);
    for field in ["namePrefix", "nameSuffix", "namespace"] {
        text(&edits[field]).inspect(|value| settings.set(field, *value));
    }
    for field in ["patches", "components", "replicas"] {
        append(&mut settings, field, items(&edits[field]).cloned());
    }
    if let Some(pairs) = edits.get("commonLabels") {
        let labels = json!({
            "pairs": pairs,
            "includeSelectors": edits["labelWithoutSelector"] != true,
            "includeTemplates": edits["labelIncludeTemplates"] == true,
        });
        append(&mut settings, "labels", [labels].into_iter());
    }
    if let Some(pairs) = edits.get("commonAnnotations") {
        json_patch::merge(&mut settings.0, &json!({"commonAnnotations": pairs}));
    }
    items(&edits["images"]).filter_map(text).for_each(|stated| set_image(&mut settings, &image(stated)));
    settings.0
}

/// From `[NAME=]NEW_NAME[:TAG][@DIGEST]`.
fn image(stated: &str) -> Value {
    let (name, new) = stated.split_once('=').map_or((None, stated), |(name, new)| (Some(name), new));
    let (new, digest) = new.split_once('@').map_or((new, None), |(new, digest)| (new, Some(digest)));
    let (new, tag) = new.rsplit_once(':').filter(|it| !it.1.contains('/')).map_or((new, None), |it| (it.0, Some(it.1)));
    json!({"name": name.unwrap_or(new), "newName": name.map(|_| new), "newTag": tag, "digest": digest})
}
