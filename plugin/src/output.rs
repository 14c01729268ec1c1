//! `-o json` and `-o yaml`.

use capx_manifest::{Object, to_yaml};
use clap::ValueEnum;
use rayon::prelude::*;
use serde::Serialize;

use crate::error::Result;
use crate::ui::Ui;

/// Enough to keep every core busy, and few enough to take little memory.
const PRINTED_AT_ONCE: usize = 512;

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
        self.print_made(ui, objects.len(), |index| vec![objects[index].clone()])
    }

    /// As [`Format::print_objects`], for those that `make` gives for each index below `count`. They are never all held.
    pub fn print_made(self, ui: &Ui, count: usize, make: impl Fn(usize) -> Vec<Object> + Sync) -> Result<()> {
        let [start, between, end] = match self {
            Self::Yaml => ["", "---\n", ""],
            Self::Json => ["{\n  \"apiVersion\": \"v1\",\n  \"items\": [", ",", "],\n  \"kind\": \"List\"\n}\n"],
        };
        let text = |object: Object| match self {
            Self::Yaml => to_yaml(&object.0),
            Self::Json => escape_controls(format!("\n{:#}", object.0)).replace('\n', "\n    "),
        };
        ui.data(start)?;
        let mut is_empty = true;
        for first in (0..count).step_by(PRINTED_AT_ONCE) {
            let indices = (first..count.min(first + PRINTED_AT_ONCE)).into_par_iter();
            let texts: Vec<String> = indices.flat_map_iter(&make).map(text).collect();
            ui.data(if is_empty || texts.is_empty() { "" } else { between })?;
            ui.data(&texts.join(between))?;
            is_empty &= texts.is_empty();
        }
        ui.data(if self == Self::Json && !is_empty { "\n  " } else { "" })?;
        ui.data(end)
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
