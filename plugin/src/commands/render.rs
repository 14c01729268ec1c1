//! `render`: a filter, a Helm post-renderer and a KRM function.

use std::io::{self, IsTerminal, Read};

use capx_manifest::{Object, Origin, Packed, PackedFile, Repeats, limits, read_value};
use capx_planner::checked_rendering;
use capx_planner::intent::render::Rendering;
use capx_planner::model::{keys, protect};
use clap::Args;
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
    let (documents, list) = if args.input.is_stdin() {
        let bytes = read_stdin()?;
        (PackedFile::read(STDIN, &bytes)?.documents, resource_list(&bytes))
    } else {
        (args.input.load_packed(namespace)?, None)
    };
    let documents = match list {
        Some(_) => documents.into_iter().map(relocated).collect(),
        None if documents.is_empty() => return Err(args.input.nothing_found()),
        None => documents,
    };
    let mut repeats = Repeats::default();
    let distinct = documents.iter().filter(move |it| repeats.is_new(*it));
    let rendering =
        checked_rendering(distinct, namespace.unwrap_or(DEFAULT_NAMESPACE)).map_err(|errors| refuse(&errors))?;
    let objects = |position: usize| protected(&rendering, position);
    match list {
        Some(mut list) => {
            list["items"] = json!(Vec::from_iter((0..rendering.count()).flat_map(objects)));
            args.output.print(ui, &list)?;
        }
        None => args.output.print_made(ui, rendering.count(), objects)?,
    }
    // Freeing a fleet's documents one by one takes a tenth of the time.
    std::mem::forget(rendering);
    std::mem::forget(documents);
    Ok(Outcome::Success)
}

fn protected(rendering: &Rendering<'_>, position: usize) -> Vec<Object> {
    let mut objects = rendering.objects(position);
    objects.iter_mut().filter(|object| object.annotation(keys::SPEC_HASH).is_some()).for_each(protect::mark);
    objects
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

/// An item of a ResourceList. Lines within the list mean nothing to the user, who never sees it.
fn relocated(mut item: Packed) -> Packed {
    let file = item.unpack().object.annotation("internal.config.kubernetes.io/path").map(str::to_owned);
    item.origin = Origin::new(&file.unwrap_or_default(), 0);
    item
}
