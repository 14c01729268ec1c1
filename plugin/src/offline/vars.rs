//! `--var` and `--vars-from`: the values that Flux substitutes.

use std::path::{Path, PathBuf};

use capx_engines::Values;
use capx_manifest::Document;
use capx_planner::model::variables::is_name;
use capx_source::{Listing, Options};
use clap::{Args, ValueHint};

use crate::error::{Error, Result};

#[derive(Debug, Args)]
pub struct VarsArgs {
    /// A value for Flux's ${NAME}; repeatable, and wins over --vars-from
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = assignment)]
    assignments: Vec<(String, String)>,
    /// A file of ConfigMaps and Secrets with such values; repeatable, and a later one wins
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    vars_from: Vec<PathBuf>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| is_name(name)).ok_or("write NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl VarsArgs {
    pub fn load(&self) -> Result<Values> {
        self.collect(&self.read()?)
    }

    /// In the base and now: a commit can replace machines by changing only a value.
    ///
    /// `earlier` gives what a file held in the base, if the base knows of it.
    pub fn load_both(&self, earlier: impl Fn(&Path) -> Result<Option<Vec<Document>>>) -> Result<[Values; 2]> {
        let now = self.read()?;
        let earlier = |(file, now): (&PathBuf, &Vec<Document>)| Ok(earlier(file)?.unwrap_or_else(|| now.clone()));
        let earlier = self.vars_from.iter().zip(&now).map(earlier).collect::<Result<Vec<_>>>()?;
        Ok([self.collect(&earlier)?, self.collect(&now)?])
    }

    fn read(&self) -> Result<Vec<Vec<Document>>> {
        self.vars_from.iter().map(|file| read_holders(file)).collect()
    }

    fn collect(&self, files: &[Vec<Document>]) -> Result<Values> {
        let mut values = Values::default();
        files.iter().flatten().filter(|it| Values::is_holder(&it.object)).try_for_each(|it| values.add_holder(it))?;
        self.assignments.iter().for_each(|(name, value)| values.set(name, value, false));
        Ok(values)
    }
}

fn read_holders(file: &Path) -> Result<Vec<Document>> {
    const WAY_OUT: &str = "--vars-from takes the manifests that a Kustomization names in postBuild.substituteFrom";
    let read = Listing::of_paths(&[file], &Options::default()).and_then(|listing| listing.read());
    let documents = read.map_err(|error| Error::new(error).hint(WAY_OUT))?.into_documents();
    if !documents.iter().any(|it| Values::is_holder(&it.object)) {
        return Err(Error::new(format!("{}: no ConfigMap or Secret", file.display())).hint(WAY_OUT));
    }
    Ok(documents)
}
