//! Content that an engine changes after `render` has hashed it.

use std::collections::HashSet;

use capx_manifest::{Document, Key};
use rayon::prelude::*;
use serde_json::Value;

use crate::intent::layout::Layout;
use crate::intent::validate::MOVE_TO_SECRET;
use crate::model::finding::{Code, Finding};
use crate::model::refs::Target;
use crate::model::value::meaning::hashed_spec;
use crate::model::value::strings::{is_script, strings};
use crate::model::variables;

/// What is wrong with a template, should it turn out to be hashed. Each finding comes with its position.
pub fn suspects(position: usize, template: &Document) -> Vec<(usize, Finding)> {
    let object = &template.object;
    let is_suspect = object.kind().ends_with("Template")
        && (object.get("sops").is_some() || variables::is_affected(&object.0["spec"]));
    let findings = is_suspect.then(|| in_template(template, &hashed_spec(object)));
    findings.into_iter().flatten().map(|finding| (position, finding)).collect()
}

pub fn of_hashed(layout: &Layout<'_>, suspects: Vec<(usize, Finding)>) -> impl Iterator<Item = Finding> {
    let referrers = if suspects.is_empty() { &[] } else { &layout.documents[..] };
    let references = referrers.par_iter().flat_map_iter(|document| layout.references(&document.unpack().object));
    let hashed: HashSet<Key> = references.filter(|it| it.target == Target::Template).map(|it| it.key).collect();
    suspects.into_iter().filter(move |(position, _)| hashed.contains(layout.key(*position))).map(|(_, it)| it)
}

fn in_template(template: &Document, spec: &Value) -> Vec<Finding> {
    let finding = |(path, text): (String, &str)| {
        if variables::is_ciphertext(text) {
            let message = format!("{path} is encrypted, so each re-encryption would make `render` replace machines");
            return Some(Finding::warning(Code::SopsInHash, template, &path, message, MOVE_TO_SECRET.into()));
        }
        let name =
            *variables::names(text).first().filter(|_| !is_script(&path) && !variables::is_exempt(&template.object))?;
        let message = format!("{path} holds ${{{name}}}, and `render` would hash the variable's name, not its value");
        let fix = "Substitute before `render`, or use `wrap` and the controller, which hashes after substitution.";
        Some(Finding::warning(Code::VariableInHash, template, &path, message, fix.into()))
    };
    strings("spec", spec).into_iter().filter_map(finding).collect()
}
