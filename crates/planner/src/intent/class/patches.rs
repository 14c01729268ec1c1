//! Running a class's inline patches on one template.

use capx_manifest::Object;
use json_patch::PatchOperation;
use serde::Deserialize;
use serde_json::{Value, json};

use super::blueprint::{Blueprint, Operation, is_list_end, unescaped};
use crate::model::count::BlindSpot;
use crate::model::go_template::{Failure, Path, Template};
use crate::model::kinds::Kinds;
use crate::model::refs::is_rotated;
use crate::model::value::meaning::drop_nulls;
use crate::model::value::strings::{is_script, strings};
use crate::model::{copies, edit, variables};

/// All that the topology controller takes back from the patches.
const TAKEN_BACK: [&str; 3] =
    ["spec.template.spec", "spec.template.metadata.labels", "spec.template.metadata.annotations"];

/// One part's copy of a template.
pub struct Patched {
    pub slot: String,
    /// The template's name in Git.
    pub name: String,
    /// With nothing but its type and its `spec`.
    pub object: Object,
    /// The operations that were left out, in their order.
    pub opaque: Vec<Opaque>,
    /// The paths that were taken to be among the provider's defaults.
    pub assumed: Vec<BlindSpot>,
    pub failure: Option<PatchFailure>,
}

/// A write whose result capx cannot tell. Equal inputs give equal results.
#[derive(PartialEq)]
pub struct Opaque {
    pub field: String,
    pub inputs: Value,
    pub why: BlindSpot,
}

pub struct PatchFailure {
    pub patch: String,
    pub problem: String,
    pub fix: &'static str,
}

#[derive(Clone)]
enum Stop {
    Fails(String, &'static str),
    Opaque(BlindSpot),
}

impl Patched {
    /// The object that is made from it.
    pub fn made(&self) -> Object {
        let kind = self.object.kind().trim_end_matches("Template");
        let spec = self.object.get(TAKEN_BACK[0]).cloned().unwrap_or_else(|| json!({}));
        Object(Value::from_iter([
            ("apiVersion", self.object.api_version().into()),
            ("kind", kind.into()),
            ("spec", spec),
        ]))
    }

    pub fn hides(&self, path: &str) -> Option<&BlindSpot> {
        self.opaque.iter().find(|it| edit::overlaps(&it.field, path)).map(|it| &it.why)
    }

    fn run(&mut self, operation: Operation<'_>, variables: &Value, is_lenient: bool) -> Result<(), Stop> {
        match value_of(operation, variables) {
            // Whatever the value is, it needs a place.
            Err(Stop::Opaque(why)) if self.hides(&operation.field()).is_none() => {
                let before = self.object.clone();
                let placed = self.write(operation, Value::Null, is_lenient);
                self.object = before;
                placed.and(Err(Stop::Opaque(why)))
            }
            value => self.write(operation, value?, is_lenient),
        }
    }

    fn write(&mut self, operation: Operation<'_>, value: Value, is_lenient: bool) -> Result<(), Stop> {
        if let Some(why) = self.opaque.first().and_then(|_| self.hides(&operation.field())).cloned() {
            let inputs = json!([operation.body["op"], operation.pointer(), value]);
            self.opaque.push(Opaque { field: operation.field(), inputs, why });
            return Ok(());
        }
        let verb = operation.body["op"].as_str().unwrap_or_default();
        if apply(&mut self.object.0, verb, operation.pointer(), &value) {
            return Ok(());
        }
        let is_assumed = is_lenient
            && make_parents(&mut self.object.0, operation.pointer(), verb != "remove")
            && (verb == "remove" || apply(&mut self.object.0, "add", operation.pointer(), &value));
        if !is_assumed {
            let problem = format!("it cannot {verb} {}, as the template has no such place", operation.pointer());
            return Err(Stop::Fails(problem, "`add` needs the field's parent, and `replace` and `remove` the field."));
        }
        self.assumed
            .push(BlindSpot::MissingPath { patch: operation.patch_name().into(), path: operation.pointer().into() });
        Ok(())
    }
}

/// `None` where the class has no such slot.
pub fn patched(blueprint: &Blueprint, slot: String, variables: &Value, kinds: &Kinds) -> Option<Patched> {
    let place = blueprint.slot(&slot)?;
    let (key, template) = (&place.key, place.template.as_deref());
    let api_version = template.map_or(&*place.api_version, Object::api_version);
    let spec = template.and_then(|template| template.get("spec")).cloned().unwrap_or_default();
    let mut source = Object(json!({"apiVersion": api_version, "kind": key.kind}));
    source.set("spec", spec);
    let mut patched = Patched {
        name: template.map_or(&*key.name, copies::source_name).to_owned(),
        object: source.clone(),
        opaque: Vec::from_iter(template.is_none().then(|| Opaque {
            field: "spec".to_owned(),
            inputs: key.name.as_str().into(),
            why: BlindSpot::Elsewhere { object: format!("{} {}", key.kind, key.name) },
        })),
        assumed: Vec::new(),
        failure: None,
        slot,
    };
    for path in TAKEN_BACK[1..].iter().filter(|path| !is_rotated(&place.name) && source.get(path).is_none()) {
        patched.object.set(path, json!({}));
    }
    let is_whole =
        blueprint.has_defaults || (api_version == place.api_version && kinds.of(&source).has_no_defaults(api_version));
    // An extension may have made the place that a later patch needs.
    let is_lenient = !is_whole || blueprint.external_patch().is_some();
    for operations in blueprint.operations(&place.name).chunk_by(|a, b| std::ptr::eq(a.patch, b.patch)) {
        let is_enabled = match operations[0].condition() {
            Some(text) => render(operations[0], text, variables).map(|value| value == true),
            None => Ok(true),
        };
        for &operation in operations.iter().filter(|_| !matches!(is_enabled, Ok(false))) {
            match is_enabled.clone().and_then(|_| patched.run(operation, variables, is_lenient)) {
                Ok(()) => {}
                Err(Stop::Opaque(why)) => {
                    let read = Vec::from_iter(operation.reads().iter().map(|path| value_at(variables, path)));
                    let inputs = json!([operation.condition(), operation.body, read]);
                    patched.opaque.push(Opaque { field: operation.field(), inputs, why });
                }
                Err(Stop::Fails(problem, fix)) => {
                    patched.failure.get_or_insert(PatchFailure { patch: operation.patch_name().into(), problem, fix });
                }
            }
        }
    }
    for path in TAKEN_BACK {
        let is_stated = |value: &Value| source.get(path).is_some() || is_rotated(&place.name) || *value != json!({});
        patched.object.remove(path).filter(is_stated).into_iter().for_each(|value| source.set(path, value));
    }
    drop_nulls(&mut source.0);
    Some(Patched { object: source, ..patched })
}

fn apply(object: &mut Value, verb: &str, pointer: &str, value: &Value) -> bool {
    let operation = PatchOperation::deserialize(json!({"op": verb, "path": pointer, "value": value}));
    operation.is_ok_and(|operation| json_patch::patch_unsafe(object, &[operation]).is_ok())
}

/// Whether defaults could lead to `pointer`: nothing on the way is a plain value.
fn make_parents(object: &mut Value, pointer: &str, is_made: bool) -> bool {
    let keys: Vec<&str> = pointer.split('/').skip(1).collect();
    let mut parent = object;
    for pair in keys.windows(2) {
        let Some(map) = parent.as_object_mut() else { return false };
        if !is_made && !map.contains_key(&unescaped(pair[0])) {
            return true;
        }
        parent =
            map.entry(unescaped(pair[0])).or_insert_with(|| if is_list_end(pair[1]) { json!([]) } else { json!({}) });
    }
    parent.is_object() || parent.is_array()
}

pub fn value_at<'a>(variables: &'a Value, path: &Path) -> &'a Value {
    // Past a list or a text, the template takes what it wants in its own way.
    path.iter().fold(variables, |value, key| if value.is_object() { &value[key] } else { value })
}

fn value_of(operation: Operation<'_>, variables: &Value) -> Result<Value, Stop> {
    let from = &operation.body["valueFrom"];
    match (from["variable"].as_str(), from["template"].as_str()) {
        _ if operation.body["op"] == "remove" => Ok(Value::Null),
        (Some(path), _) => {
            let pointer = format!("/{}", path.replace(['.', '['], "/").replace(']', ""));
            variables.pointer(&pointer).cloned().ok_or_else(|| match is_unresolved(&operation.reads(), variables) {
                true => Stop::Opaque(BlindSpot::UnresolvedVariable),
                false => Stop::Fails(
                    format!("variable {path} has no value"),
                    "Set it in the Cluster, give it a default, or give the patch an enabledIf.",
                ),
            })
        }
        (None, Some(text)) => render(operation, text, variables),
        (None, None) => Ok(operation.body["value"].clone()),
    }
}

fn render(operation: Operation<'_>, text: &str, variables: &Value) -> Result<Value, Stop> {
    let template = Template::parse(text);
    if is_unresolved(&template.reads, variables) {
        return Err(Stop::Opaque(BlindSpot::UnresolvedVariable));
    }
    template.render(variables).map_err(|failure| match failure {
        Failure::Invalid(problem) => Stop::Fails(problem, "Correct the template, or the variables that it reads."),
        Failure::Unsupported(function) => {
            Stop::Opaque(BlindSpot::TemplateFunction { patch: operation.patch_name().to_owned(), function })
        }
    })
}

/// Whether an engine has yet to fill in a `${NAME}` in one of them.
fn is_unresolved(reads: &[Path], all: &Value) -> bool {
    reads.iter().map(|path| (path, value_at(all, path))).filter(|(_, it)| variables::is_affected(it)).any(
        |(path, it)| {
            strings(&path.join("."), it)
                .iter()
                .any(|(path, text)| !is_script(path) && !variables::names(text).is_empty())
        },
    )
}
