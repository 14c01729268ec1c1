//! Kubernetes' structural schemas, which both CRDs and a ClusterClass's variables have.

mod rules;
mod validation;

use std::collections::HashMap;
use std::fmt;

use capx_manifest::Object;
use serde_json::Value;

pub(crate) use validation::faults;

/// Why a value would be refused.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fault {
    pub path: String,
    /// Goes on from the path: `is required`.
    pub problem: String,
    pub fix: String,
}

impl Fault {
    pub fn new(path: &str, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { path: path.to_owned(), problem: problem.into(), fix: fix.into() }
    }

    pub fn missing(path: &str) -> Self {
        Self::new(path, "is required", "Add it.")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.path, self.problem)
    }
}

/// Fills in the fields of objects that exist.
pub(crate) fn fill_defaults(schema: &Value, value: &mut Value) {
    if value.is_null() && schema["nullable"] != true {
        value.clone_from(&schema["default"]);
    }
    match value {
        Value::Object(map) => {
            let defaulted = schema["properties"].as_object().into_iter().flatten();
            for (key, property) in defaulted.filter(|(_, property)| !property["default"].is_null()) {
                map.entry(key).or_insert_with(|| property["default"].clone());
            }
            map.iter_mut().for_each(|(key, child)| fill_defaults(property(schema, key), child));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_defaults(&schema["items"], item)),
        _ => {}
    }
}

/// Null for a key that the schema does not describe.
fn property<'a>(schema: &'a Value, key: &str) -> &'a Value {
    schema["properties"].get(key).unwrap_or(&schema["additionalProperties"])
}

/// The schemas of `spec` in some CRDs.
#[derive(Clone, Debug, Default)]
pub struct Schemas {
    /// By group and kind, then by served version.
    kinds: HashMap<(String, String), Vec<(String, Value)>>,
}

impl Schemas {
    /// From the CRDs among `objects`. Of two for one kind, the later stands.
    pub fn of<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let read = |crd: &Object| {
            let served = crd.items("spec.versions").iter().filter(|version| version["served"] != false);
            let schema = |version: &Value| {
                let spec = &version["schema"]["openAPIV3Schema"]["properties"]["spec"];
                Some((version["name"].as_str()?.to_owned(), spec.clone()))
            };
            let kind = (crd.str("spec.group")?.to_owned(), crd.str("spec.names.kind")?.to_owned());
            Some((kind, served.filter_map(schema).collect()))
        };
        Self { kinds: objects.into_iter().filter(|it| Self::is_crd(it)).filter_map(read).collect() }
    }

    pub fn is_crd(object: &Object) -> bool {
        object.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    fn versions(&self, object: &Object) -> Option<&[(String, Value)]> {
        let is_known = !self.kinds.is_empty();
        is_known.then(|| self.kinds.get(&(object.group().to_owned(), object.kind().to_owned())))?.map(Vec::as_slice)
    }

    pub(crate) fn describes(&self, object: &Object) -> bool {
        self.versions(object).is_some()
    }

    fn of_spec(&self, object: &Object) -> Option<&Value> {
        let version = super::kinds::version_of(object.api_version());
        self.versions(object)?.iter().find(|(name, _)| name == version).map(|(_, schema)| schema)
    }

    pub(crate) fn fill_defaults(&self, object: &mut Object) {
        if let Some((schema, spec)) = self.of_spec(object).zip(object.get_mut("spec")) {
            fill_defaults(schema, spec);
        }
    }

    /// What the server would refuse in an object that has its defaults, as a new one or in place of `old`.
    pub(crate) fn faults(&self, object: &Object, old: Option<&Object>) -> Vec<Fault> {
        let Some(versions) = self.versions(object) else { return Vec::new() };
        let Some(schema) = self.of_spec(object) else {
            let served = Vec::from_iter(versions.iter().map(|(name, _)| name.as_str())).join(" or ");
            return vec![Fault::new("apiVersion", "is not one that its CRD serves", format!("Write it in {served}."))];
        };
        let old = old.filter(|old| old.api_version() == object.api_version()).and_then(|old| old.get("spec"));
        object.get("spec").map(|spec| faults(schema, "spec", spec, old)).unwrap_or_default()
    }
}
