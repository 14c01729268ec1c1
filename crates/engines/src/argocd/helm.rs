//! The Helm settings of one of an Application's sources.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use capx_source::{Checkout, Hidden, Release, clean_path, display_url};
use serde_json::{Value, json};

use super::{checkout_of, glob, sources};
use crate::opaque::Obstacle;
use crate::side::Side;
use crate::unit::{Content, Definition, from_top, items, text};

/// A chart of this repository, with its directory.
type Local<'a> = Option<(&'a Rc<Checkout>, &'a Path)>;

/// Notes in `content` what it reads, and what it cannot.
pub fn release(
    side: &Side<'_>,
    definition: &Definition,
    source: &Value,
    chart: Local<'_>,
    content: &mut Content,
) -> Release {
    let (application, helm, mut release) = (&definition.document.object, &source["helm"], Release::default());
    release.name = text(&helm["releaseName"]).unwrap_or(application.name()).to_owned();
    release.namespace = text(&helm["namespace"]).or(content.namespace.as_deref()).unwrap_or("default").to_owned();
    let destination = content.namespace.clone().unwrap_or_default();
    let expanded = |text: &str| {
        let variables = [("ARGOCD_APP_NAMESPACE", destination.as_str()), ("ARGOCD_APP_NAME", application.name())];
        variables.iter().fold(text.to_owned(), |text, (name, it)| {
            text.replace(&format!("${{{name}}}"), it).replace(&format!("${name}"), it)
        })
    };
    let mut read = |stated: &str| -> Vec<Vec<u8>> {
        let found = locate(side, definition, &expanded(stated), chart);
        let files = found
            .iter()
            .flat_map(|(checkout, path)| matching(checkout, path).into_iter().map(move |it| (checkout, it)));
        let (paths, contents): (Vec<_>, Vec<_>) =
            files.filter_map(|(it, path)| Some((path.clone(), it.read(&path).ok()??))).unzip();
        let is_missed = contents.is_empty() && (found.is_none() || helm["ignoreMissingValueFiles"] != true);
        let hidden = || Obstacle::HiddenValues(display_url(stated)).with(&json!([stated, sources(application)]));
        content.opaque.extend((is_missed && (chart.is_some() || stated.starts_with('$'))).then(hidden));
        content.reads.extend(paths);
        contents
    };
    release.values = items(&helm["valueFiles"]).filter_map(text).flat_map(&mut read).collect();
    release.values.extend(match helm.get("valuesObject") {
        Some(object) => Some(object.to_string().into_bytes()),
        None => text(&helm["values"]).map(Vec::from),
    });
    for parameter in items(&helm["parameters"]) {
        let [name, value] = ["name", "value"].map(|field| match &parameter[field] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        });
        // A comma would start another assignment, unless the value is a list.
        let is_list = value.starts_with('{') && value.ends_with('}');
        let value = if is_list { value } else { value.replace("\\,", ",").replace(',', "\\,") };
        let flag = if parameter["forceString"] == true { "set-string" } else { "set" };
        release.assignments.push((flag, format!("{name}={}", expanded(&value))));
    }
    for (name, file) in items(&helm["fileParameters"]).filter_map(|it| text(&it["name"]).zip(text(&it["path"]))) {
        let assignment = format!("{name}={}", String::from_utf8_lossy(&read(file).concat()));
        release.assignments.push(("set-literal", assignment));
    }
    content.values.push_str(&String::from_utf8_lossy(&release.values.join(&b'\n')));
    release
}

/// `$NAME/PATH` is in the source whose `ref` is NAME, and `/PATH` starts at the top.
fn locate(side: &Side<'_>, definition: &Definition, stated: &str, chart: Local<'_>) -> Option<(Rc<Checkout>, PathBuf)> {
    if let Some((name, path)) = stated.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
        let (lender, path) =
            (sources(&definition.document.object).into_iter().find(|it| it["ref"] == name)?, from_top(path));
        let has_paths = !matching(&definition.checkout, &path).is_empty();
        return Some((checkout_of(side, definition, &lender["repoURL"], &lender["targetRevision"], has_paths)?, path));
    }
    let (checkout, directory) = chart.filter(|_| !stated.contains("://"))?;
    let path = if stated.starts_with('/') { from_top(stated) } else { clean_path(&directory.join(stated)) };
    Some((checkout.clone(), path))
}

fn matching(checkout: &Checkout, pattern: &Path) -> Vec<PathBuf> {
    let is_literal = |path: &Path| !path.to_string_lossy().contains(['*', '?', '[']);
    if is_literal(pattern) {
        return Vec::from_iter(checkout.id(pattern).map(|_| pattern.to_owned()));
    }
    let directory = pattern.ancestors().find(|it| is_literal(it)).unwrap_or(pattern);
    let (glob, files) = (glob(&pattern.to_string_lossy(), false), checkout.files(directory, Hidden::Entered));
    files.into_iter().flat_map(|it| it.paths).filter(|file| glob.as_ref().is_some_and(|it| it.is_match(file))).collect()
}
