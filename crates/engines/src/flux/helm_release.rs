//! A HelmRelease.

use capx_manifest::{Object, digest};
use capx_planner::model::variables::is_ciphertext;
use capx_source::{CHART_FILE, Release};
use serde_json::{Value, json};

use super::{Origin, SOURCES_OF_FILES, decisive_spec, remote_cluster};
use crate::Values;
use crate::lookup::Wanted;
use crate::opaque::{Obstacle, Opaque};
use crate::seeds::read_value;
use crate::side::Side;
use crate::unit::{Content, Definition, from_top, items, text};

pub fn helm_release(side: &Side<'_>, definition: &Definition) -> Content {
    let object = &definition.document.object;
    let (spec, chart) = (&object.0["spec"], &object.0["spec"]["chart"]["spec"]);
    let origin = Origin::of(side, definition, spec.get("chartRef").unwrap_or(&chart["sourceRef"]));
    let name = text(&chart["chart"]).unwrap_or(&origin.wanted.name);
    let (path, (mut release, mut opaque)) = (from_top(name), release(side, definition));

    let is_path = SOURCES_OF_FILES.contains(&origin.wanted.kind.as_str());
    let local = is_path.then(|| origin.files(side, definition, &path)).flatten();
    let Some((checkout, branch)) = local.filter(|(checkout, _)| checkout.exists(&path.join(CHART_FILE))) else {
        let hidden = Vec::from_iter(opaque.iter().map(|it| &it.fingerprint));
        let values = Vec::from_iter(release.values.iter().map(|it| capx_manifest::read_value("", it).ok()));
        let mut stated = Object(decisive_spec(object));
        stated.remove("valuesFrom");
        let inputs = json!([stated, origin.spec, values, release.assignments, hidden]);
        return Content { opaque: vec![Obstacle::RemoteChart(name.to_owned()).with(&inputs)], ..Content::default() };
    };
    opaque.extend(branch);
    let files = items(&chart["valuesFiles"]).chain(chart.get("valuesFile")).filter_map(text);
    let reads = Vec::from_iter(files.map(from_top));
    release.values.splice(0..0, reads.iter().filter_map(|file| checkout.read(file).ok()?));

    let (namespace, values) = (release.namespace.clone(), release.values.join(&b'\n'));
    let pieces = Vec::from_iter(checkout.chart(&path, Some(release)));
    let packed_files =
        pieces.iter().flat_map(|piece| &piece.inputs).chain(&reads).map(|file| Some(checkout.id(file)?.to_string()));
    let packed_chart = (chart["reconcileStrategy"] != "Revision").then(|| {
        (read_value(&checkout, &path.join(CHART_FILE))["version"].to_string(), digest(&packed_files.collect()))
    });
    Content {
        pieces,
        cluster: remote_cluster(object),
        namespace: Some(namespace),
        metadata: spec["commonMetadata"].clone(),
        reads,
        values: String::from_utf8_lossy(&values).into_owned(),
        opaque,
        packed_chart,
        ..Content::default()
    }
}

/// With the values that cannot be read.
fn release(side: &Side<'_>, definition: &Definition) -> (Release, Vec<Opaque>) {
    let object = &definition.document.object;
    let (spec, mut release, mut hidden) = (&object.0["spec"], Release::default(), Vec::new());
    let target = text(&spec["targetNamespace"]);
    release.namespace = target.or(Some(object.namespace()).filter(|it| !it.is_empty())).unwrap_or("default").to_owned();
    release.name = match (text(&spec["releaseName"]), target) {
        (Some(name), _) => name.to_owned(),
        (None, Some(namespace)) => format!("{namespace}-{}", object.name()),
        (None, None) => object.name().to_owned(),
    };
    for reference in items(&spec["valuesFrom"]) {
        let (wanted, mut held) = (Wanted::by(definition, reference), Values::default());
        let is_found = side.find(definition, &wanted).is_some_and(|holder| held.add_holder(&holder).is_ok());
        match (held.get(text(&reference["valuesKey"]).unwrap_or("values.yaml")), text(&reference["targetPath"])) {
            (Some(value), None) if !is_ciphertext(value) => release.values.push(value.into()),
            // As in helm-controller, a value with a path wins even over `spec.values`.
            (Some(value), Some(path)) if !is_ciphertext(value) => release.assignments.push(assignment(path, value)),
            (None, _) if !is_found && reference["optional"] == true => {}
            (value, _) => hidden.push(Obstacle::HiddenValues(wanted.to_string()).with(&json!([reference, value]))),
        }
    }
    release.values.extend(spec.get("values").filter(|it| it.is_object()).map(|it| it.to_string().into_bytes()));
    release.post_renderers =
        items(&spec["postRenderers"]).map(|it| it["kustomize"].clone()).filter(Value::is_object).collect();
    (release, hidden)
}

fn assignment(path: &str, value: &str) -> (&'static str, String) {
    match ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote)) {
        Some(quoted) => ("set-string", format!("{path}={quoted}")),
        None => ("set", format!("{path}={value}")),
    }
}
