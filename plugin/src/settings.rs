//! The flags that tune the planner.

use std::fs;
use std::path::{Path, PathBuf};

use capx_planner::model::bastions::Table;
use capx_planner::model::settings::Settings;
use clap::{Args, ValueHint};
use jiff::SignedDuration;

use crate::error::{Error, Result};

#[derive(Clone, Debug, Args)]
pub struct Config {
    /// A file that adds to the provider table: what an edit of each field does, and how bastions are recreated
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<PathBuf>,
}

impl Config {
    pub fn load(&self) -> Result<Settings> {
        let bastions = self.config.as_deref().map(read_table).transpose()?.unwrap_or_default();
        Ok(Settings { bastions, ..Settings::default() })
    }
}

#[derive(Clone, Debug, Args)]
pub struct SettingsArgs {
    #[command(flatten)]
    config: Config,
    /// How long a rollout may make no progress before it counts as stalled [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    stall_after: Option<SignedDuration>,
}

impl SettingsArgs {
    pub fn are_given(&self) -> bool {
        self.config.config.is_some() || self.stall_after.is_some()
    }

    pub fn load(&self) -> Result<Settings> {
        let settings = self.config.load()?;
        Ok(Settings { stall_after: self.stall_after.unwrap_or(settings.stall_after), ..settings })
    }
}

fn read_table(path: &Path) -> Result<Table> {
    let name = path.display().to_string();
    let bytes = fs::read(path).map_err(|error| Error::new(format!("{name}: {error}")).hint("check --config"))?;
    Table::with_config(&capx_manifest::read_value(&name, &bytes)?)
        .map_err(|error| Error::new(format!("{name}: {error}")))
}

pub fn positive_duration(text: &str) -> Result<SignedDuration, &'static str> {
    text.parse().ok().filter(SignedDuration::is_positive).ok_or("write a time such as 90s, 45m or 1h30m")
}
