//! `-o json` and `-o yaml`.

use capx_manifest::{Object, to_yaml, write_documents};
use clap::ValueEnum;
use serde::Serialize;
use serde_json::json;

use crate::error::Result;
use crate::ui::Ui;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    pub fn print(self, ui: &Ui, data: &impl Serialize) -> Result<()> {
        match self {
            Self::Json => ui.data(&(escape_controls(serde_json::to_string_pretty(data)?) + "\n")),
            Self::Yaml => ui.data(&to_yaml(&serde_json::to_value(data)?)),
        }
    }

    /// Manifests: a YAML stream, or a `v1` `List` in JSON.
    pub fn print_objects(self, ui: &Ui, objects: &[Object]) -> Result<()> {
        match self {
            Self::Json => self.print(ui, &json!({"apiVersion": "v1", "kind": "List", "items": objects})),
            Self::Yaml => ui.data(&write_documents(objects)),
        }
    }
}

/// JSON lets DEL and the C1 controls stand unescaped, and terminals act on them.
fn escape_controls(json: String) -> String {
    let is_raw = |character: &char| ('\u{7f}'..='\u{9f}').contains(character);
    if !json.chars().any(|character| is_raw(&character)) {
        return json;
    }
    json.chars().map(|it| if is_raw(&it) { format!("\\u{:04x}", u32::from(it)) } else { it.to_string() }).collect()
}
