//! `render`: a filter, a Helm post-renderer and a KRM function.

use std::io::{self, IsTerminal, Read};

use capx_manifest::{Document, Object, Origin, limits, read, read_value};
use capx_planner::before_render;
use capx_planner::intent::grouping::without_copies;
use capx_planner::intent::render;
use capx_planner::model::{keys, protect};
use clap::Args;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::error::{Error, Outcome, Result};
use crate::input::Input;
use crate::offline::{DEFAULT_NAMESPACE, refuse};
use crate::output::Format;
use crate::ui::Ui;

const STDIN: &str = "<stdin>";
const RESOURCE_LIST: &str = "ResourceList";

#[derive(Debug, Args)]
#[command(mut_arg("paths", |paths| paths.required(false).default_value("-")))]
pub struct RenderArgs {
    #[command(flatten)]
    input: Input,
    /// The format of the manifests
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
}

pub fn run(args: &RenderArgs, namespace: Option<&str>, ui: &Ui) -> Result<Outcome> {
    let documents = if args.input.is_stdin() {
        let bytes = read_stdin()?;
        if let Some(mut list) = resource_list(&bytes) {
            list["items"] = json!(rendered(items(&bytes)?, namespace)?);
            args.output.print(ui, &list)?;
            return Ok(Outcome::Success);
        }
        Some(read(STDIN, &bytes)?).filter(|all| !all.is_empty()).ok_or_else(|| args.input.nothing_found())?
    } else {
        args.input.load(namespace)?
    };
    let objects = rendered(documents, namespace)?;
    args.output.print_objects(ui, &objects)?;
    // Freeing a fleet's objects one by one takes as long as printing them.
    std::mem::forget(objects);
    Ok(Outcome::Success)
}

fn rendered(documents: Vec<Document>, namespace: Option<&str>) -> Result<Vec<Object>> {
    let namespace = namespace.unwrap_or(DEFAULT_NAMESPACE);
    let errors = before_render(&documents, namespace);
    if !errors.is_empty() {
        return Err(refuse(&errors));
    }
    let distinct = without_copies(documents.iter().collect());
    let documents = if distinct.len() < documents.len() { distinct.into_iter().cloned().collect() } else { documents };
    let mut objects = render::render(documents.into_iter().map(|document| document.object).collect(), namespace);
    objects.par_iter_mut().filter(|object| object.annotation(keys::SPEC_HASH).is_some()).for_each(protect::mark);
    Ok(objects)
}

fn read_stdin() -> Result<Vec<u8>> {
    if io::stdin().is_terminal() {
        return Err(Error::new("no manifests to render").hint("name them with -f, or pipe them in"));
    }
    let mut bytes = Vec::new();
    // One byte more than the reader takes, so that it refuses the rest.
    let read = io::stdin().lock().take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map(|_| bytes).map_err(|error| Error::new(format!("cannot read standard input: {error}")))
}

/// The envelope that kustomize and kpt hand to a function.
fn resource_list(bytes: &[u8]) -> Option<Value> {
    let mentions_it = str::from_utf8(bytes).is_ok_and(|text| text.contains(RESOURCE_LIST));
    let list = Object(mentions_it.then(|| read_value(STDIN, bytes).ok()).flatten()?);
    list.is("config.kubernetes.io", RESOURCE_LIST).then_some(list.0)
}

/// The items of a ResourceList. Lines within the list mean nothing to the user, who never sees it.
fn items(bytes: &[u8]) -> Result<Vec<Document>> {
    let relocate = |Document { object, .. }| {
        let origin = Origin::new(object.annotation("internal.config.kubernetes.io/path").unwrap_or_default(), 0);
        Document { object, origin }
    };
    Ok(read(STDIN, bytes)?.into_iter().map(relocate).collect())
}
