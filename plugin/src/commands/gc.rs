//! `gc`: deleting the copies that nothing refers to, where no controller does.

use std::collections::BTreeSet;

use capx_controller::{Api, Previews, Reader, collect};
use capx_planner::model::observed::{Observed, Selector};
use capx_planner::model::{capi, keys};
use clap::Args;
use serde_json::json;

use crate::error::{Outcome, Result};
use crate::live::connection::Management;
use crate::live::scope::{Scope, place};
use crate::live::text::{self, Text};
use crate::output::Format;
use crate::ui::Ui;

#[derive(Debug, Args)]
pub struct Gc {
    #[command(flatten)]
    scope: Scope,
    /// Only name them; the templates of an unused class show once that is gone
    #[arg(long)]
    dry_run: bool,
    /// Print them as data
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

impl Gc {
    pub async fn run(self, management: Management, ui: &Ui) -> Result<Outcome> {
        management.clusters()?;
        let (api, scope) = (&management.api, self.scope.namespace(&management));
        let namespaces = match scope {
            Some(namespace) => BTreeSet::from([namespace.to_owned()]),
            None => namespaces_with_copies(api).await?,
        };
        let verb = if self.dry_run { "would delete" } else { "deleted" };
        let mut copies = BTreeSet::new();
        for namespace in namespaces {
            // A class's templates become unused as the class goes.
            loop {
                let found = collect(api, &namespace, None, self.dry_run, |key| !copies.contains(key)).await?;
                if self.output.is_none() {
                    text::print(ui, found.iter().map(|copy| Text::plain(format!("{verb} {copy}"))))?;
                }
                let is_last = self.dry_run || found.is_empty();
                copies.extend(found);
                if is_last {
                    break;
                }
            }
        }
        match self.output {
            Some(format) => format.print(ui, &json!({"copies": copies, "dryRun": self.dry_run}))?,
            None if copies.is_empty() => {
                ui.note(Text::plain(format!("There are no unused copies {}.", place(scope))).into())
            }
            None => {}
        }
        Ok(Outcome::Success)
    }
}

async fn namespaces_with_copies(api: &Api) -> Result<BTreeSet<String>> {
    let find = |observed: &dyn Observed| {
        let mut namespaces = BTreeSet::new();
        for group in [capi::CORE, capi::BOOTSTRAP, capi::CONTROL_PLANE, capi::INFRASTRUCTURE] {
            for kind in observed.kinds(group).iter().filter(|kind| kind.ends_with("Template") || *kind == capi::CLASS) {
                observed.visit(group, kind, &Selector::All, &mut |object| {
                    namespaces.extend(object.annotation(keys::SPEC_HASH).map(|_| object.namespace().to_owned()));
                });
            }
        }
        namespaces
    };
    Ok(Reader::new(api.clone(), None).read(Previews::Predicted, find).await?)
}
