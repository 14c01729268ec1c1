//! `plan` without `--base`: against the management cluster, with dry runs.

use std::collections::BTreeSet;

use capx_controller::{Previews, Reader};
use capx_manifest::Document;
use capx_planner::report::{self, Options, Report};
use capx_planner::variables::Secrets;
use capx_planner::{capi, rollout};

use super::{PlanArgs, substituted};
use crate::error::Result;
use crate::live::Connection;

pub async fn report(args: &PlanArgs, connection: &Connection, options: Options<'_>) -> Result<Report> {
    let variables = args.vars.load()?;
    let management = connection.connect().await.map_err(|error| error.hint("to plan offline, give --base"))?;
    let mut secrets = Secrets::default();
    let documents = substituted(args.input.load(Some(&management.namespace))?, &variables, &mut secrets);
    let options = Options { namespace: &management.namespace, secrets: &secrets, ..options };
    let reader = Reader::new(management.api, only_namespace(&documents, options.namespace).as_deref());
    Ok(reader.read(Previews::DryRun, |observed| report::against_live(&documents, observed, &options)).await?)
}

/// Manifests that stay in one namespace need rights in that one only.
fn only_namespace(documents: &[Document], default: &str) -> Option<String> {
    let mut namespaces = BTreeSet::new();
    for subject in documents.iter().map(|it| &it.object).filter(|object| rollout::is_subject(&object.key())) {
        let own = if subject.namespace().is_empty() { default } else { subject.namespace() };
        namespaces.insert(own.to_owned());
        namespaces.extend(capi::class_of(subject, own).map(|class| class.namespace));
    }
    namespaces.pop_first().filter(|_| namespaces.is_empty())
}
