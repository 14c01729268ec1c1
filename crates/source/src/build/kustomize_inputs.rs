//! What a kustomization reads.
//!
//! Flux lets one name any file of its source. kustomize has no such limit, only none at all, so a file above the
//! kustomization is copied below it.

use std::path::Path;

use serde_json::Value;

use super::kustomize::{KUSTOMIZATION_FILES, Kustomization, Settings};
use super::{Omission, Rigour};
use crate::path::{Place, clean};
use crate::tree::{Kind, Link, Resolved, Tree};
use crate::{Error, limits};

pub(super) const RESOURCE_FIELDS: [&str; 3] = ["resources", "bases", "components"];
/// These name configurations that name further files, anywhere below the kustomization.
const PLUGIN_FIELDS: [&str; 3] = ["generators", "transformers", "validators"];
const FILE_FIELDS: [&str; 4] = ["crds", "openapi", "replacements", "configurations"];
const COPIES: &str = ".capx-above";

/// Of one directory.
pub(super) struct Visit<'a> {
    pub found: &'a mut Kustomization,
    pub tree: &'a Tree,
    pub rigour: Rigour<'a>,
    pub directory: &'a Place,
    pub depth: usize,
}

impl Visit<'_> {
    pub fn kustomization(&mut self, mut given: Option<Value>) -> Result<(), Error> {
        if self.depth > limits::DEPTH {
            return Err(Error::TooManyFiles { path: self.directory.shown().into() });
        }
        for name in KUSTOMIZATION_FILES {
            let Some(file) = self.add_input(name)? else { continue };
            if self.depth == 0 {
                self.found.file = Some(file.place.clone());
            }
            let stated = capx_manifest::read_value(&file.place.name(), &self.tree.read(&file.place)?)?;
            self.settings(name, given.take().unwrap_or_else(|| stated.clone()), &stated)?;
        }
        given.map_or(Ok(()), |generated| self.settings(KUSTOMIZATION_FILES[0], generated, &Value::Null))
    }

    fn settings(&mut self, file: &str, mut value: Value, stated: &Value) -> Result<(), Error> {
        let (at, position) = (self.directory.real.join(file), self.found.settings.len());
        for (field, value) in value.as_object_mut().into_iter().flatten() {
            // kustomize ignores the case of its field names.
            self.field(&field.to_ascii_lowercase(), value)?;
        }
        self.found.settings.insert(position, Settings { at, is_rewritten: value != *stated, value });
        Ok(())
    }

    fn field(&mut self, field: &str, value: &mut Value) -> Result<(), Error> {
        let is_plugin = PLUGIN_FIELDS.contains(&field);
        if let Some(plugins) = value.as_array_mut().filter(|plugins| is_plugin && !plugins.is_empty()) {
            self.add_directory(self.directory)?;
            plugins.retain(|plugin| !self.rigour.is_lenient() || self.is_built_in(plugin.as_str().unwrap_or_default()));
        }
        let mut references = Vec::new();
        collect_lines(value, &mut references);
        if is_plugin || RESOURCE_FIELDS.contains(&field) {
            return references.into_iter().try_for_each(|reference| self.resource(reference, is_plugin));
        }
        references.into_iter().try_for_each(|text| self.other_text(field, text))?;
        if field == "helmcharts" && self.rigour.is_lenient() {
            for chart in value.as_array_mut().into_iter().flat_map(std::mem::take) {
                let name = chart["name"].as_str().unwrap_or_default();
                self.found.omissions.push(Omission::RemoteChart(name.to_owned()));
                if let Ok(Some(local)) = self.tree.resolve(&self.directory.join("charts").join(name)) {
                    self.add_directory(&local.place)?;
                }
            }
        }
        Ok(())
    }

    /// Notes a plugin that runs a program.
    fn is_built_in(&mut self, reference: &str) -> bool {
        let file = self.tree.resolve(&self.wanted(reference)).ok().flatten().filter(|it| it.kind == Kind::File);
        let bytes = file.and_then(|file| self.tree.read(&file.place).ok()).unwrap_or_else(|| reference.into());
        let configurations = capx_manifest::read("", &bytes).unwrap_or_default();
        let mut programs = configurations.iter().map(|it| &it.object).filter(|it| it.api_version() != "builtin");
        let Some(program) = programs.next() else { return true };
        self.found.omissions.extend(match program.kind() {
            // `render` adds nothing that a plan does not work out itself.
            _ if program.group() == "capx.dev" => None,
            "ksops" | "SopsSecretGenerator" => Some(Omission::Decryption),
            kind => Some(Omission::Plugin(kind.to_owned())),
        });
        false
    }

    /// Any text may name a file, as a patch's path or a generator's `KEY=PATH` does. Most of it does not.
    fn other_text(&mut self, field: &str, text: &mut String) -> Result<(), Error> {
        let is_generator = field.ends_with("generator");
        let names_files = field.starts_with("patches") || is_generator || FILE_FIELDS.contains(&field);
        for start in [Some(0), text.find('=').map(|at| at + 1)].into_iter().flatten() {
            let Some(reference) = text.get(start..).map(str::to_owned) else { continue };
            if names_files && reference.starts_with("http") && reference.contains("://") {
                self.note_remote(&reference);
            }
            let wanted = self.wanted(&reference);
            if is_generator && wanted.real.starts_with(&self.directory.real) && self.is_uncommitted_file(&wanted) {
                self.found.omissions.push(Omission::UncommittedFile(wanted.name()));
                self.found.inputs.stand_in(wanted.real, Vec::new());
                continue;
            }
            match self.add_input(&reference) {
                Ok(Some(file)) if file.kind == Kind::File => {
                    if let Some(copy) = names_files.then(|| self.copy_below(&reference, &file.place)).flatten() {
                        text.replace_range(start.., &copy);
                    }
                    self.found.patches.extend(field.starts_with("patches").then_some(file.place));
                    return Ok(());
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

    /// A generator's name may be that of an ignored directory.
    fn is_uncommitted_file(&self, place: &Place) -> bool {
        self.rigour.skips(&place.real)
            && !self.tree.resolve(place).is_ok_and(|it| it.is_some_and(|it| it.kind != Kind::File))
    }

    fn resource(&mut self, reference: &mut String, is_plugin: bool) -> Result<(), Error> {
        if self.tree.is_sealed() && reference.to_ascii_lowercase().contains("file://") {
            return Err(Error::Escapes { path: reference.as_str().into() });
        }
        match self.add_input(reference)? {
            None if is_url(reference) => self.note_remote(reference),
            // A mistake that the build will report, or a URL in a form that is not known here.
            None => self.found.has_remote_input = true,
            Some(Resolved { kind: Kind::Directory, place, links }) => {
                let on_disk = Link { at: self.wanted(reference).real, target: place.real.clone() };
                self.found.inputs.add_links(if self.tree.is_sealed() { links } else { vec![on_disk] });
                if self.found.bases.insert(place.real.clone()) {
                    let (tree, rigour, depth) = (self.tree, self.rigour, self.depth + 1);
                    Visit { found: self.found, tree, rigour, directory: &place, depth }.kustomization(None)?;
                }
                if is_plugin {
                    self.add_directory(&place)?;
                }
            }
            Some(file) => {
                if let Some(copy) = self.copy_below(reference, &file.place) {
                    *reference = copy;
                }
                self.found.resources.extend((!is_plugin).then_some(file.place));
            }
        }
        Ok(())
    }

    fn note_remote(&mut self, url: &str) {
        self.found.has_remote_input = true;
        self.found.omissions.push(Omission::RemoteBase(url.to_owned()));
    }

    /// The reference to a copy of a file that lies above the kustomization, but within the source.
    fn copy_below(&mut self, reference: &str, file: &Place) -> Option<String> {
        let is_below = |path: &Path| path.starts_with(&self.directory.real);
        let is_in_reach = is_below(&self.wanted(reference).real) && (self.tree.is_sealed() || is_below(&file.real));
        if is_in_reach || !self.tree.is_in_source(&file.real, &self.directory.real) {
            return None;
        }
        // A generator takes the file's name as its key.
        let name = Path::new(reference).file_name()?.to_string_lossy();
        let copy = format!("{COPIES}/{}/{name}", self.found.files().count());
        self.found.inputs.add_file(&copy, self.directory.real.join(&copy), file.clone());
        Some(copy)
    }

    /// kustomize drops `..` from a path before it follows symlinks.
    fn wanted(&self, reference: &str) -> Place {
        let joined = self.directory.join(reference);
        Place { shown: clean(&joined.shown), real: clean(&joined.real) }
    }

    fn add_input(&mut self, reference: &str) -> Result<Option<Resolved>, Error> {
        let wanted = self.wanted(reference);
        let resolved = self.tree.resolve(&wanted)?;
        if let Some(file) = resolved.as_ref().filter(|found| found.kind == Kind::File) {
            self.found.inputs.add_file(reference, wanted.real, file.place.clone());
        }
        Ok(resolved)
    }

    fn add_directory(&mut self, directory: &Place) -> Result<(), Error> {
        self.found.inputs.add_directory(self.tree, directory, (&directory.real, Path::new("")), self.rigour)
    }
}

/// The forms that kustomize takes for one.
fn is_url(reference: &str) -> bool {
    let is_scp_like = reference.split('/').next().is_some_and(|host| host.contains('@'));
    reference.contains("://")
        || is_scp_like
        || ["git::", "github.com/", "github.com:"].iter().any(|it| reference.starts_with(it))
}

/// The strings in `value` that fit on one line; the others are inline patches.
fn collect_lines<'v>(value: &'v mut Value, lines: &mut Vec<&'v mut String>) {
    match value {
        Value::String(text) if !text.is_empty() && !text.contains('\n') => lines.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| collect_lines(item, lines)),
        // A generator's literals are data, even those that look like URLs.
        Value::Object(map) => {
            map.iter_mut().filter(|(key, _)| *key != "literals").for_each(|(_, item)| collect_lines(item, lines))
        }
        _ => {}
    }
}
