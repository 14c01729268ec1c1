//! A kustomization's build.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use capx_manifest::{Origin, PackedFile, Problem};
use serde_json::Value;

use super::inputs::Inputs;
use super::kustomize_inputs::{RESOURCE_FIELDS, Visit};
use super::run::Build;
use super::{Network, Omission, Rigour, origins};
use crate::path::Place;
use crate::tree::Tree;
use crate::{ContentId, Error, Options};

pub const KUSTOMIZATION_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Default)]
pub(crate) struct Kustomization {
    pub(super) directory: Place,
    pub(super) file: Option<Place>,
    /// Its own first, then those of its bases.
    pub(super) settings: Vec<Settings>,
    pub(super) has_remote_input: bool,
    pub(super) inputs: Inputs,
    /// The manifests that it lists, and those that its bases do.
    pub resources: Vec<Place>,
    pub(super) patches: Vec<Place>,
    pub(super) bases: HashSet<PathBuf>,
    pub omissions: Vec<Omission>,
}

/// What the build finds in one kustomization file.
pub(super) struct Settings {
    pub at: PathBuf,
    pub value: Value,
    pub is_rewritten: bool,
}

impl Kustomization {
    pub fn find(tree: &Tree, directory: &Place) -> Result<Self, Error> {
        let (found, error) = Self::survey(tree, directory, None, Rigour::Strict);
        error.map_or(Ok(found), Err)
    }

    /// As much as can be found, and what stopped the search. `settings` stand in for the directory's own file.
    pub fn survey(
        tree: &Tree,
        directory: &Place,
        settings: Option<Value>,
        rigour: Rigour<'_>,
    ) -> (Self, Option<Error>) {
        let mut found = Self { directory: directory.clone(), ..Self::default() };
        let error = Visit { found: &mut found, tree, rigour, directory, depth: 0 }.kustomization(settings).err();
        (found, error)
    }

    /// A component only patches what includes it.
    pub fn is_component(&self) -> bool {
        self.settings.first().is_some_and(|own| own.value["kind"] == "Component")
    }

    /// The real paths of the files and directories that it brings in.
    pub fn includes(&self) -> impl Iterator<Item = &Path> {
        self.resources.iter().chain(&self.patches).map(|file| &file.real).chain(&self.bases).map(PathBuf::as_path)
    }

    pub fn files(&self) -> impl Iterator<Item = &Place> {
        self.inputs.files()
    }

    pub fn id(&self, tree: &Tree) -> Result<Option<ContentId>, Error> {
        if self.has_remote_input { Ok(None) } else { self.local_id(tree) }
    }

    /// Takes what is remote to stay the same.
    pub fn local_id(&self, tree: &Tree) -> Result<Option<ContentId>, Error> {
        self.inputs.id(tree, &self.own_settings(), |_| true)
    }

    pub fn settings_id(&self, tree: &Tree) -> Result<Option<ContentId>, Error> {
        let resources: HashSet<&Path> = self.resources.iter().map(|file| file.real.as_path()).collect();
        self.inputs.id(tree, &self.own_settings(), |file| !resources.contains(file))
    }

    fn own_settings(&self) -> String {
        let own = self.settings.first().filter(|own| own.is_rewritten).map(|own| own.value.to_string());
        format!("kustomization {}", own.unwrap_or_default())
    }

    /// The output, and the objects in it.
    pub fn build(&self, tree: &Tree, options: &Options, network: Network) -> Result<(Vec<u8>, PackedFile), Error> {
        let read = |file: &Place| Ok(PackedFile::read_lenient(&file.name(), &tree.read(file)?)?.documents);
        let sources: Vec<Result<_, Error>> = self.resources.iter().map(read).collect();
        let output = match self.run(tree, options, network) {
            // Our own error has a line number, and never quotes the file.
            Err(error @ Error::Build { .. }) => {
                let patches = self
                    .patches
                    .iter()
                    .map(read)
                    .filter(|read| matches!(read, Err(Error::Read(error)) if is_syntax(&error.problem)));
                return Err(sources.into_iter().chain(patches).find_map(Result::err).unwrap_or(error));
            }
            output => output?,
        };
        let mut file = PackedFile::read(&format!("{} (built)", self.directory.name()), &output).map_err(|built| {
            let in_source = sources.iter().find_map(|source| match source {
                Err(Error::Read(error)) if error.problem == built.problem => Some(error.clone()),
                _ => None,
            });
            in_source.unwrap_or(built)
        })?;
        let fallback = Origin::new(&self.file.as_ref().unwrap_or(&self.directory).name(), 0);
        origins::trace(&mut file.documents, &sources.into_iter().flatten().flatten().collect::<Vec<_>>(), &fallback);
        Ok((output, file))
    }

    fn run(&self, tree: &Tree, options: &Options, network: Network) -> Result<Vec<u8>, Error> {
        let is_avoided =
            |text: &str| network == Network::Avoided && self.omissions.contains(&Omission::RemoteBase(text.into()));
        let mut rewritten = Vec::new();
        for Settings { at, value, is_rewritten } in &self.settings {
            let mut local = value.clone();
            for (field, list) in local.as_object_mut().into_iter().flatten() {
                let Value::Array(items) = list else { continue };
                let is_resources = RESOURCE_FIELDS.contains(&field.to_ascii_lowercase().as_str());
                items.retain(|item| match item {
                    Value::String(text) => !is_avoided(text),
                    patch => is_resources || !patch["path"].as_str().is_some_and(is_avoided),
                });
            }
            if *is_rewritten || local != *value {
                // kustomize refuses one that is left with nothing.
                local["metadata"] = serde_json::json!({"name": "capx"});
                rewritten.push((at.as_path(), local.to_string().into_bytes()));
            }
        }
        let exposed = self.inputs.expose(tree, &self.directory, &rewritten)?;
        let build = Build { shown: self.directory.shown(), scratch: exposed.root.as_deref(), options };
        kustomize(&build, &exposed.directory, tree.is_sealed())
    }
}

pub(super) fn kustomize(build: &Build<'_>, directory: &Path, is_sealed: bool) -> Result<Vec<u8>, Error> {
    for (program, verb) in [("kustomize", "build"), ("kubectl", "kustomize")] {
        let configure = |command: &mut Command| {
            // The default load restrictor keeps each kustomization to the files below it.
            command.arg(verb).arg(directory);
            command.envs(is_sealed.then_some(("GIT_ALLOW_PROTOCOL", "https:http:ssh")));
        };
        if let Some(output) = build.run(program, configure)? {
            return Ok(output);
        }
    }
    Err(Error::NoKustomize { path: build.shown.into() })
}

/// A patch need not be a whole object, but it must parse.
fn is_syntax(problem: &Problem) -> bool {
    matches!(problem, Problem::Yaml { .. } | Problem::Json { .. } | Problem::ConflictMarker)
}
