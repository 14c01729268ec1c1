//! `--var` and `--vars-from`: the values that Flux substitutes.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use capx_manifest::Document;
use capx_planner::model::variables::{Variables, is_ciphertext, is_name};
use capx_source::{Listing, Options};
use clap::{Args, ValueHint};
use serde_json::Value;

use super::base::Base;
use crate::error::{Error, Result};
use crate::input::Input;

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
    pub fn load(&self) -> Result<Variables> {
        self.collect(&self.read()?)
    }

    /// In the base and now: a commit can replace machines by changing only a value.
    pub fn load_both(&self, base: &Base, input: &Input) -> Result<(Variables, Variables)> {
        let now = self.read()?;
        let earlier =
            |(file, now): (&PathBuf, &Vec<Document>)| Ok(base.counterpart(file, input)?.unwrap_or_else(|| now.clone()));
        let earlier = self.vars_from.iter().zip(&now).map(earlier).collect::<Result<Vec<_>>>()?;
        Ok((self.collect(&earlier)?, self.collect(&now)?))
    }

    fn read(&self) -> Result<Vec<Vec<Document>>> {
        self.vars_from.iter().map(|file| read_holders(file)).collect()
    }

    fn collect(&self, files: &[Vec<Document>]) -> Result<Variables> {
        let mut variables = Variables::default();
        files.iter().flatten().filter(|it| holds_values(it)).try_for_each(|it| add(&mut variables, it))?;
        self.assignments.iter().for_each(|(name, value)| variables.set(name, value, false));
        Ok(variables)
    }
}

fn holds_values(document: &Document) -> bool {
    document.object.is("", "ConfigMap") || document.object.is("", "Secret")
}

fn read_holders(file: &Path) -> Result<Vec<Document>> {
    const WAY_OUT: &str = "--vars-from takes the manifests that a Kustomization names in postBuild.substituteFrom";
    let read = Listing::of_paths(&[file], &Options::default()).and_then(|listing| listing.read());
    let documents = read.map_err(|error| Error::new(error).hint(WAY_OUT))?.into_documents();
    if !documents.iter().any(holds_values) {
        return Err(Error::new(format!("{}: no ConfigMap or Secret", file.display())).hint(WAY_OUT));
    }
    Ok(documents)
}

fn add(variables: &mut Variables, Document { object, origin }: &Document) -> Result<()> {
    let is_secret = object.kind() == "Secret";
    for field in ["data", "stringData"] {
        for (name, value) in object.get(field).and_then(Value::as_object).into_iter().flatten() {
            let path = format!("{field}.{name}");
            let invalid = |cause: &str| Error::new(format!("{}: {path} {cause}", origin.field(&path)));
            let text = value.as_str().ok_or_else(|| invalid("is not a string; put it in quotes"))?;
            if is_secret && field == "data" && !is_ciphertext(text) {
                let decoded = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
                let bytes = decoded.map_err(|_| invalid("is not base64; encode it, or move it to stringData"))?;
                variables.set(name, &String::from_utf8_lossy(&bytes), true);
            } else {
                variables.set(name, text, is_secret);
            }
        }
    }
    Ok(())
}
