//! `--base`: against the manifests as they were.

use std::path::{Path, PathBuf};

use capx_engines::{Reading, Repository};
use capx_manifest::Document;
use capx_planner::output::Report;
use capx_planner::predict::{self, Options};
use capx_source::{Checkout, Listing, Snapshot, Top, work_tree};

use super::{PlanArgs, attributed, upgrades};
use crate::error::{Error, Result};
use crate::input::Input;

enum Base {
    Revision(String),
    /// Holds what all the paths of `-f` hold together.
    Path(PathBuf),
}

pub fn report(args: &PlanArgs, base: &str, options: Options<'_>) -> Result<Report> {
    let base = Base::named(base, &args.repository.input)?;
    let reading = base.read(args, options.namespace)?;
    let mut options = options;
    options.secrets = &reading.secrets;
    let overwritten = reading.overwritten.iter().map(|(old, new)| (old.clone(), new.as_str())).collect();
    let (destinations, mut report) = (reading.destinations(options.namespace), Report::default());
    for destination in destinations.iter().filter(|it| destinations.len() == 1 || it.is_touched()) {
        let own = predict::against_base(destination.base(), destination.head(), &overwritten, &options);
        let mut own = attributed(own, destination, destinations.len() > 1);
        if matches!(base, Base::Revision(_)) && destinations.len() == 1 {
            own = upgrades::with_queued(own, destination, args, &options)?;
        }
        report = report.and(own);
    }
    report.unseen.extend(reading.unseen.iter().cloned());
    report.left_out.clone_from(&reading.left_out);
    let report = report.finish(&reading.secrets);
    // Freeing a fleet's objects one by one takes longer than planning one cluster.
    std::mem::forget(destinations);
    std::mem::forget(reading);
    Ok(report)
}

impl Base {
    fn named(name: &str, input: &Input) -> Result<Self> {
        if !Path::new(name).exists() {
            return Ok(Self::Revision(name.to_owned()));
        }
        let checkouts = Checkout::of_paths(&input.paths, Top::WorkTree, "", &capx_source::Options::default())?;
        if checkouts.first().is_some_and(|checkout| checkout.at(name).is_ok()) {
            return Err(Error::new(format!("--base {name} is both a path and a Git revision"))
                .hint(format!("write ./{name} for the path, or {name}~0 for the revision")));
        }
        Ok(Self::Path(name.into()))
    }

    fn read(&self, args: &PlanArgs, namespace: &str) -> Result<Reading> {
        let (repository, input) = (&args.repository, &args.repository.input);
        // Two directories of one work tree each stand for a repository.
        let is_beside = |base: &Path| {
            input.paths.iter().any(|path| work_tree(path) == work_tree(base) || work_tree(base).is_none())
        };
        let top = if matches!(self, Self::Path(base) if is_beside(base)) { Top::Named } else { Top::WorkTree };
        let head = repository.checkouts(&input.paths, top, Some(namespace))?;
        let base: Vec<Checkout> = match self {
            Self::Path(path) => {
                repository.require_paths(|_| false)?;
                let base = repository.checkouts(std::slice::from_ref(path), top, Some(namespace))?.into_iter();
                base.map(|base| if let Some(head) = head.first() { base.excluding_as(head) } else { base }).collect()
            }
            Self::Revision(revision) => {
                let at = |head: &Checkout| head.at(revision);
                let is_piped = input.paths.iter().any(|path| path == "-");
                let base =
                    if is_piped { Err(capx_source::Error::StdinAtRevision) } else { head.iter().map(at).collect() };
                let base: Vec<Checkout> = base.map_err(|error| match error {
                    error @ capx_source::Error::Io { .. } => Error::new(error),
                    error => Error::new(format!("--base {revision} is not a directory, and {error}")),
                })?;
                repository.require_paths(|path| base.iter().any(|it| it.has_named(path)))?;
                base
            }
        };
        let [old, new] = args.vars.load_both(|file| self.counterpart(file, input))?;
        let reading = capx_engines::compare(Repository::new(base, None, old), repository.head(head, new)?);
        repository.accept(reading, matches!(self, Self::Revision(_)))
    }

    /// What a file beside the manifests held in the base; `None` where the base knows nothing of it.
    fn counterpart(&self, file: &Path, input: &Input) -> Result<Option<Vec<Document>>> {
        let options = capx_source::Options::default();
        let listing = match self {
            Self::Revision(revision) => match Listing::at_revision(&[file], revision, &options) {
                Err(capx_source::Error::NotInRepository { .. } | capx_source::Error::UnknownRevision { .. }) => None,
                other => Some(other?),
            },
            Self::Path(base) => moved(file, base, input).map(|old| Listing::of_paths(&[old], &options)).transpose()?,
        };
        let documents = listing.map(|listing| listing.read()).transpose()?.map(Snapshot::into_documents);
        Ok(documents.filter(|documents| !documents.is_empty()))
    }
}

/// Where the directory `base` has a file of the head.
fn moved(file: &Path, base: &Path, input: &Input) -> Option<PathBuf> {
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_default();
    let below = |root: &PathBuf| Some(base.join(absolute(file).strip_prefix(absolute(root)).ok()?));
    input.paths.iter().filter_map(below).find(|old| old.exists())
}
