//! A kustomization: what it reads, and its build.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use capx_manifest::{Document, Origin, Problem};
use serde_json::Value;

use super::inputs::Inputs;
use super::origins;
use super::run::Build;
use crate::path::{Place, clean};
use crate::tree::{Kind, Resolved, Tree};
use crate::{ContentId, Error, Options, limits};

pub(crate) const KUSTOMIZATION_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

const RESOURCE_FIELDS: [&str; 3] = ["resources", "bases", "components"];
/// These name configurations that name further files, anywhere below the kustomization.
const PLUGIN_FIELDS: [&str; 3] = ["generators", "transformers", "validators"];

pub(crate) struct Kustomization {
    directory: Place,
    file: Option<Place>,
    is_component: bool,
    has_remote_input: bool,
    inputs: Inputs,
    /// The manifests that it lists, and those that its bases do.
    resources: Vec<Place>,
    patches: Vec<Place>,
    bases: HashSet<PathBuf>,
}

impl Kustomization {
    pub fn find(tree: &Tree, directory: &Place) -> Result<Self, Error> {
        let mut found = Self {
            directory: directory.clone(),
            file: None,
            is_component: false,
            has_remote_input: false,
            inputs: Inputs::default(),
            resources: Vec::new(),
            patches: Vec::new(),
            bases: HashSet::new(),
        };
        found.visit(tree, directory, 0)?;
        Ok(found)
    }

    /// A component only patches what includes it.
    pub fn is_component(&self) -> bool {
        self.is_component
    }

    /// The real paths of the files and directories that it brings in.
    pub fn includes(&self) -> impl Iterator<Item = &Path> {
        self.resources.iter().chain(&self.patches).map(|file| &file.real).chain(&self.bases).map(PathBuf::as_path)
    }

    pub fn id(&self, tree: &Tree) -> Result<Option<ContentId>, Error> {
        if self.has_remote_input { Ok(None) } else { self.inputs.id(tree, "kustomization") }
    }

    fn visit(&mut self, tree: &Tree, directory: &Place, depth: usize) -> Result<(), Error> {
        if depth > limits::DEPTH {
            return Err(Error::TooManyFiles { path: directory.shown().into() });
        }
        for name in KUSTOMIZATION_FILES {
            let Some(file) = self.add_input(tree, directory, name)? else { continue };
            let settings = capx_manifest::read_value(&file.place.name(), &tree.read(&file.place)?)?;
            if depth == 0 {
                self.is_component = settings["kind"] == "Component";
                self.file = Some(file.place);
            }
            for (field, value) in settings.as_object().into_iter().flatten() {
                // kustomize ignores the case of its field names.
                self.visit_field(tree, directory, &field.to_ascii_lowercase(), value, depth)?;
            }
        }
        Ok(())
    }

    fn visit_field(
        &mut self,
        tree: &Tree,
        directory: &Place,
        field: &str,
        value: &Value,
        depth: usize,
    ) -> Result<(), Error> {
        let mut references = Vec::new();
        collect_lines(value, &mut references);
        let is_plugin = PLUGIN_FIELDS.contains(&field);
        if is_plugin && value.as_array().is_some_and(|plugins| !plugins.is_empty()) {
            self.inputs.add_directory(tree, directory)?;
        }
        if is_plugin || RESOURCE_FIELDS.contains(&field) {
            return references
                .into_iter()
                .try_for_each(|reference| self.visit_resource(tree, directory, reference, is_plugin, depth));
        }
        // Any other text may name a file, as a patch's path or a generator's `KEY=PATH` does. Most of it does not.
        let reads_urls = field.starts_with("patches")
            || field.ends_with("generator")
            || ["crds", "openapi", "replacements", "configurations"].contains(&field);
        for reference in
            references.into_iter().flat_map(|text| [Some(text), text.split_once('=').map(|(_, path)| path)]).flatten()
        {
            self.has_remote_input |= reads_urls && reference.starts_with("http") && reference.contains("://");
            match self.add_input(tree, directory, reference) {
                Ok(Some(file)) if field.starts_with("patches") && file.kind == Kind::File => {
                    self.patches.push(file.place)
                }
                // What is not exported cannot be read, so kustomize fails if it does want it.
                Ok(_)
                | Err(Error::Escapes { .. } | Error::Submodule { .. } | Error::BrokenLink { .. } | Error::Io { .. }) => {
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn visit_resource(
        &mut self,
        tree: &Tree,
        directory: &Place,
        reference: &str,
        is_plugin: bool,
        depth: usize,
    ) -> Result<(), Error> {
        if tree.is_sealed() && reference.to_ascii_lowercase().contains("file://") {
            return Err(Error::Escapes { path: reference.into() });
        }
        match self.add_input(tree, directory, reference)? {
            // A URL, or a mistake that the build will report.
            None => self.has_remote_input = true,
            Some(Resolved { kind: Kind::Directory, place, links }) => {
                self.inputs.add_links(links);
                if self.bases.insert(place.real.clone()) {
                    self.visit(tree, &place, depth + 1)?;
                }
                if is_plugin {
                    self.inputs.add_directory(tree, &place)?;
                }
            }
            Some(file) if !is_plugin => self.resources.push(file.place),
            Some(_) => {}
        }
        Ok(())
    }

    fn add_input(&mut self, tree: &Tree, directory: &Place, reference: &str) -> Result<Option<Resolved>, Error> {
        // kustomize drops `..` from a path before it follows symlinks.
        let joined = directory.join(reference);
        let wanted = Place { shown: clean(&joined.shown), real: clean(&joined.real) };
        let resolved = tree.resolve(&wanted)?;
        if let Some(file) = resolved.as_ref().filter(|found| found.kind == Kind::File) {
            self.inputs.add_file(reference, wanted.real, file.place.clone());
        }
        Ok(resolved)
    }

    /// The output, and the objects in it.
    pub fn build(&self, tree: &Tree, options: &Options) -> Result<(Vec<u8>, Vec<Document>), Error> {
        let read = |file: &Place| Ok(capx_manifest::read_lenient(&file.name(), &tree.read(file)?)?.documents);
        let sources: Vec<Result<_, Error>> = self.resources.iter().map(read).collect();
        let output = match self.run(tree, options) {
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
        let mut documents =
            capx_manifest::read(&format!("{} (built)", self.directory.name()), &output).map_err(|built| {
                let in_source = sources.iter().find_map(|source| match source {
                    Err(Error::Read(error)) if error.problem == built.problem => Some(error.clone()),
                    _ => None,
                });
                in_source.unwrap_or(built)
            })?;
        let fallback = Origin::new(&self.file.as_ref().unwrap_or(&self.directory).name(), 0);
        origins::trace(&mut documents, &sources.into_iter().flatten().flatten().collect::<Vec<_>>(), &fallback);
        Ok((output, documents))
    }

    fn run(&self, tree: &Tree, options: &Options) -> Result<Vec<u8>, Error> {
        let exposed = self.inputs.expose(tree, &self.directory)?;
        let build = Build { shown: self.directory.shown(), scratch: exposed.root.as_deref(), options };
        for (program, verb) in [("kustomize", "build"), ("kubectl", "kustomize")] {
            let configure = |command: &mut Command| {
                // The default load restrictor keeps each kustomization to the files below it.
                command.arg(verb).arg(&exposed.directory);
                command.envs(tree.is_sealed().then_some(("GIT_ALLOW_PROTOCOL", "https:http:ssh")));
            };
            if let Some(output) = build.run(program, configure)? {
                return Ok(output);
            }
        }
        Err(Error::NoKustomize { path: self.directory.shown().into() })
    }
}

/// A patch need not be a whole object, but it must parse.
fn is_syntax(problem: &Problem) -> bool {
    matches!(problem, Problem::Yaml { .. } | Problem::Json { .. } | Problem::ConflictMarker)
}

/// The strings in `value` that fit on one line; the others are inline patches.
fn collect_lines<'v>(value: &'v Value, lines: &mut Vec<&'v str>) {
    match value {
        Value::String(text) if !text.is_empty() && !text.contains('\n') => lines.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_lines(item, lines)),
        // A generator's literals are data, even those that look like URLs.
        Value::Object(map) => {
            map.iter().filter(|(key, _)| *key != "literals").for_each(|(_, item)| collect_lines(item, lines))
        }
        _ => {}
    }
}
