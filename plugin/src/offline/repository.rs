//! `-f` for the commands that only look: the paths are read as Flux and Argo CD would read them.

use std::path::{Path, PathBuf};

use capx_engines::{Reading, Repository, Values};
use capx_planner::model::text::list_names;
use capx_planner::output::LeftOut;
use capx_source::{Checkout, Piece, Top};
use clap::Args;

use crate::error::{Error, Result};
use crate::input::Input;

#[derive(Debug, Args)]
pub struct RepositoryArgs {
    #[command(flatten)]
    pub input: Input,
    /// Leave out the files that match, as a line of .capxignore at the top of the repository does; repeatable
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

impl RepositoryArgs {
    pub fn checkouts(&self, paths: &[PathBuf], top: Top, namespace: Option<&str>) -> Result<Vec<Checkout>> {
        Ok(Checkout::of_paths(paths, top, &self.exclude.join("\n"), &self.input.options(namespace))?)
    }

    pub fn head(&self, checkouts: Vec<Checkout>, values: Values) -> Result<Repository> {
        let stdin = self.input.paths.iter().any(|path| path == "-").then(Piece::of_stdin).transpose()?;
        Ok(Repository::new(checkouts, stdin, values))
    }

    /// `existed` tells of a path that is missing whether the commit has removed it.
    pub fn require_paths(&self, existed: impl Fn(&Path) -> bool) -> Result<()> {
        match self.input.paths.iter().find(|path| *path != "-" && !path.exists() && !existed(path)) {
            Some(path) => Err(capx_source::Error::NotFound { path: path.clone() }.into()),
            None => Ok(()),
        }
    }

    pub fn read(&self, namespace: Option<&str>, values: Values) -> Result<Reading> {
        self.require_paths(|_| false)?;
        let checkouts = self.checkouts(&self.input.paths, Top::WorkTree, namespace)?;
        self.accept(capx_engines::read(self.head(checkouts, values)?), false)
    }

    /// A commit may remove the last cluster. Anything else that is empty is more likely an export that failed.
    pub fn accept(&self, reading: Result<Reading, capx_engines::Error>, is_of_commit: bool) -> Result<Reading> {
        let is_directory = self.input.paths.iter().any(|path| path.is_dir());
        match reading {
            Ok(Reading { is_empty: [was_empty, true], .. })
                if was_empty || !is_of_commit || self.input.paths.iter().any(|it| it.is_file()) =>
            {
                Err(self.input.nothing_found())
            }
            Ok(reading) => Ok(reading),
            Err(capx_engines::Error::Piece(cause))
                if is_directory && !matches!(*cause, capx_source::Error::Damaged { .. }) =>
            {
                Err(Error::new(cause).hint("if nothing applies this, leave it out with --exclude or in .capxignore"))
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// One line for each reason.
pub fn left_out_lines(left_out: &[LeftOut]) -> Vec<String> {
    let line =
        |all: &[LeftOut]| format!("{}: {}", all[0].reason, list_names(&Vec::from_iter(all.iter().map(|it| &it.name))));
    left_out.chunk_by(|left, right| left.reason == right.reason).map(line).collect()
}
