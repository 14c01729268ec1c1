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

pub fn check(layout: &Layout<'_>) -> Vec<Finding> {
    let is_suspect = |index: &usize| {
        let object = &layout.documents[*index].object;
        object.kind().ends_with("Template")
            && (object.get("sops").is_some() || variables::is_affected(&object.0["spec"]))
    };
    let suspects: Vec<usize> = (0..layout.documents.len()).into_par_iter().filter(is_suspect).collect();
    if suspects.is_empty() {
        return Vec::new();
    }
    let references = layout.documents.iter().flat_map(|document| layout.references(&document.object));
    let hashed: HashSet<Key> = references.filter(|it| it.target == Target::Template).map(|it| it.key).collect();
    let templates = suspects.into_iter().filter(|index| hashed.contains(layout.key(*index)));
    templates.map(|index| layout.documents[index]).flat_map(|it| in_template(it, &hashed_spec(&it.object))).collect()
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
