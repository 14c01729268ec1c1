//! What the ClusterClass webhook refuses in variables and patches.

use capx_manifest::Object;
use serde_json::Value;

use crate::model::go_template::Template;
use crate::model::refs::{self, Reference, Target};
use crate::model::schema::{self, Fault};
use crate::model::selection::selects;
use crate::model::text::nearest;

pub fn faults(class: &Object) -> Vec<Fault> {
    let mut found = Vec::new();
    for (index, variable) in class.items("spec.variables").iter().enumerate() {
        let schema = &variable["schema"]["openAPIV3Schema"];
        if let Some(mut default) = schema.get("default").cloned() {
            let path = format!("spec.variables[{index}].schema.openAPIV3Schema.default");
            schema::fill_defaults(schema, &mut default);
            found.extend(schema::faults(schema, &path, &default, None));
        }
    }
    let mut templates = refs::references(class, "");
    templates.retain(|reference| reference.target == Target::Template);
    for (index, patch) in class.items("spec.patches").iter().enumerate() {
        let path = format!("spec.patches[{index}]");
        found.extend(syntax(&format!("{path}.enabledIf"), &patch["enabledIf"]));
        for (index, definition) in patch["definitions"].as_array().into_iter().flatten().enumerate() {
            let path = format!("{path}.definitions[{index}]");
            found.extend(selector(class, &templates, &format!("{path}.selector"), &definition["selector"]));
            for (index, operation) in definition["jsonPatches"].as_array().into_iter().flatten().enumerate() {
                found.extend(of_operation(class, &format!("{path}.jsonPatches[{index}]"), operation));
            }
        }
    }
    found
}

fn syntax(path: &str, template: &Value) -> Option<Fault> {
    let problem = format!("is not a valid template: {}", Template::parse(template.as_str()?).syntax_error()?);
    Some(Fault::new(path, problem, "Correct the template."))
}

fn selector(class: &Object, templates: &[Reference], path: &str, selector: &Value) -> Option<Fault> {
    let is_selected = |reference: &Reference| {
        let api_version = class.0.pointer(&reference.pointer).and_then(|it| it["apiVersion"].as_str());
        selects(selector, api_version.unwrap_or_default(), &reference.key.kind, &reference.slot)
    };
    let fix = "Give it the exact apiVersion and kind of a template in the places that matchResources names.";
    (!templates.iter().any(is_selected)).then(|| Fault::new(path, "matches none of the class's templates", fix))
}

fn of_operation(class: &Object, path: &str, operation: &Value) -> Option<Fault> {
    let (verb, pointer) =
        (operation["op"].as_str().unwrap_or_default(), operation["path"].as_str().unwrap_or_default());
    let fault = |field: &str, problem: &str, fix: &str| Some(Fault::new(&format!("{path}{field}"), problem, fix));
    let mut indices = pointer.split('/').filter(|step| *step == "-" || step.parse::<i64>().is_ok());
    let sources =
        [operation.get("value"), operation["valueFrom"].get("variable"), operation["valueFrom"].get("template")];
    if !["add", "replace", "remove"].contains(&verb) {
        return fault(".op", "must be add, replace or remove", "Correct it.");
    }
    if !pointer.starts_with("/spec") {
        return fault(
            ".path",
            "must start with /spec",
            "Write the whole path, as in /spec/template/spec/instanceType.",
        );
    }
    if indices.any(|index| verb != "add" || !["0", "-"].contains(&index)) {
        return fault(
            ".path",
            "reaches into a list",
            "Add an item at index 0 or at the end (-), or replace the whole list.",
        );
    }
    if verb != "remove" && sources.iter().flatten().count() != 1 {
        return fault("", "needs exactly one of value, valueFrom.variable and valueFrom.template", "Keep one.");
    }
    let builtin = operation["valueFrom"]["variable"].as_str().filter(|path| path.starts_with("builtin."));
    if let Some((name, known)) =
        builtin.map(|it| (it, builtins())).filter(|(name, all)| all.iter().all(|it| it != name))
    {
        let near = nearest(name, known.iter().map(String::as_str));
        let fix = near.map_or("Read it with valueFrom.template.".into(), |it| format!("Did you mean {it}?"));
        return fault(".valueFrom.variable", &format!("names {name}, which is not a builtin variable"), &fix);
    }
    let defined = || class.items("spec.variables").iter().filter_map(|it| it["name"].as_str()).chain(["builtin"]);
    let named = operation["valueFrom"]["variable"].as_str().and_then(|path| path.split(['.', '[']).next());
    if let Some(name) = named.filter(|name| !defined().any(|defined| defined == *name)) {
        let fix =
            nearest(name, defined()).map_or("Define it in spec.variables.".into(), |it| format!("Did you mean {it}?"));
        return fault(".valueFrom.variable", &format!("names {name}, which the class does not define"), &fix);
    }
    syntax(&format!("{path}.valueFrom.template"), &operation["valueFrom"]["template"])
}

/// All that `valueFrom.variable` may name. A template may read deeper.
fn builtins() -> Vec<String> {
    const OF_CLUSTER: &str = "namespace uid network network.serviceDomain network.services network.pods topology \
        topology.version topology.class topology.classNamespace topology.classRef.name topology.classRef.namespace";
    const OF_CONTROL_PLANE: &str = "replicas version machineTemplate.infrastructureRef.name";
    const OF_POOL: &str = "replicas version class topologyName bootstrap.configRef.name infrastructureRef.name";
    let owners = [
        ("cluster", OF_CLUSTER),
        ("controlPlane", OF_CONTROL_PLANE),
        ("machineDeployment", OF_POOL),
        ("machinePool", OF_POOL),
    ];
    let of_owner = |(owner, own): (&'static str, &'static str)| {
        let fields = own.split_whitespace().chain(["name", "metadata.labels", "metadata.annotations"]);
        fields.map(move |field| format!("builtin.{owner}.{field}")).chain([format!("builtin.{owner}")])
    };
    owners.into_iter().flat_map(of_owner).collect()
}
