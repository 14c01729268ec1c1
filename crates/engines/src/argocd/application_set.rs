//! An ApplicationSet: its template, filled in once for each set of parameters.

use std::sync::LazyLock;

use capx_manifest::{Document, Object};
use capx_planner::model::go_template;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::generators::Generators;
use super::{APPLICATION, GROUP};
use crate::opaque::Obstacle;
use crate::scent::pattern;
use crate::side::Side;
use crate::unit::{Content, Definition, text};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\{\s*([^{}]*?)\s*\}\}"));

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// `{{ .path.basename }}`, on nested parameters.
    Go,
    /// `{{path.basename}}`, on flat ones.
    Plain,
}

/// Adds its Applications to `pending`.
pub fn application_set(side: &Side<'_>, definition: &Definition, pending: &mut Vec<Definition>) -> Content {
    let set = &definition.document.object;
    let dialect = if set.bool("spec.goTemplate") == Some(true) { Dialect::Go } else { Dialect::Plain };
    let (mut generators, mut opaque) = (Generators { side, definition, dialect, reads: Vec::new() }, Vec::new());
    for generator in set.items("spec.generators") {
        let applications = generators.parameters(generator).and_then(|all| {
            all.iter().map(|parameters| application(set, generator, parameters, dialect)).collect::<Result<Vec<_>, _>>()
        });
        let origin = &definition.document.origin;
        let define =
            |object| Definition { document: Document { object, origin: origin.clone() }, ..definition.clone() };
        match applications {
            Ok(applications) => pending.extend(applications.into_iter().map(define)),
            Err(why) => {
                let read =
                    Vec::from_iter(generators.reads.iter().map(|file| Some(definition.checkout.id(file)?.to_string())));
                let inputs = json!([generator, set.get("spec.template"), set.get("spec.templatePatch"), read]);
                opaque.push(Obstacle::Generator(why).with(&inputs));
            }
        }
    }
    Content { opaque, reads: generators.reads, ..Content::default() }
}

fn application(set: &Object, generator: &Value, parameters: &Value, dialect: Dialect) -> Result<Object, String> {
    let mut template = set.0["spec"]["template"].clone();
    let own = generator.as_object().into_iter().flatten().filter_map(|(_, settings)| settings.get("template"));
    own.for_each(|own| json_patch::merge(&mut template, own));
    let mut application = Object(dialect.fill(&template, parameters)?);
    if let Some(patch) = text(&set.0["spec"]["templatePatch"]) {
        let patch = capx_manifest::read_value("", dialect.fill_text(patch, parameters)?.as_bytes());
        let patch = patch.map_err(|_| "its templatePatch does not produce YAML".to_owned())?;
        Some(patch).filter(Value::is_object).inspect(|patch| json_patch::merge(&mut application.0, patch));
    }
    application.set("apiVersion", format!("{GROUP}/v1alpha1"));
    application.set("kind", APPLICATION);
    application.set("metadata.namespace", set.namespace());
    Ok(application)
}

impl Dialect {
    pub fn fill(self, template: &Value, parameters: &Value) -> Result<Value, String> {
        Ok(match template {
            Value::String(text) => self.fill_text(text, parameters)?.into(),
            Value::Array(items) => items.iter().map(|item| self.fill(item, parameters)).collect::<Result<_, _>>()?,
            Value::Object(map) => {
                let entry =
                    |(key, it): (&String, &Value)| Ok((self.fill_text(key, parameters)?, self.fill(it, parameters)?));
                map.iter().map(entry).collect::<Result<_, String>>()?
            }
            other => other.clone(),
        })
    }

    fn fill_text(self, text: &str, parameters: &Value) -> Result<String, String> {
        let value = |found: &Captures<'_>| match &parameters[&found[1]] {
            Value::String(value) => value.clone(),
            Value::Null => found[0].to_owned(),
            other => other.to_string(),
        };
        match self {
            _ if !text.contains("{{") => Ok(text.to_owned()),
            Self::Plain => Ok(PLACEHOLDER.replace_all(text, value).into_owned()),
            Self::Go => {
                go_template::fill(text, parameters).ok_or_else(|| "capx cannot evaluate its template".to_owned())
            }
        }
    }
}
