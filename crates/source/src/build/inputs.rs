//! The files that a build reads. They give it its id, and are all of a commit that the build gets to see.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::Rigour;
use crate::path::Place;
use crate::tree::{Kind, Link, Tree};
use crate::{ContentId, Error, limits};

#[derive(Default)]
pub(super) struct Inputs {
    files: Vec<Input>,
    /// Symlinks to directories. One to a file is exported as a copy.
    links: BTreeMap<PathBuf, PathBuf>,
    /// What the build finds in place of a file, or where there is none.
    stand_ins: BTreeMap<PathBuf, Vec<u8>>,
    /// Whether a file is not where the build looks for it, so that even one on disk needs a copy.
    pub is_rearranged: bool,
    visited: usize,
}

struct Input {
    /// How the build refers to it, which is the same wherever the tree lies.
    reference: String,
    /// Where the build looks for it.
    at: PathBuf,
    file: Place,
}

impl Inputs {
    pub fn add_file(&mut self, reference: &str, at: PathBuf, file: Place) {
        self.files.push(Input { reference: reference.to_owned(), at, file });
    }

    pub fn add_links(&mut self, links: Vec<Link>) {
        self.links.extend(links.into_iter().map(|link| (link.at, link.target)));
    }

    pub fn stand_in(&mut self, at: PathBuf, bytes: Vec<u8>) {
        self.stand_ins.insert(at, bytes);
    }

    pub fn files(&self) -> impl Iterator<Item = &Place> {
        self.files.iter().map(|input| &input.file)
    }

    /// Everything below `directory`, with symlinks followed. The build finds it at `relative` below `top`.
    pub fn add_directory(
        &mut self,
        tree: &Tree,
        directory: &Place,
        (top, relative): (&Path, &Path),
        rigour: Rigour<'_>,
    ) -> Result<(), Error> {
        self.add_below(tree, directory, (top, relative), rigour, &mut Vec::new())
    }

    fn add_below(
        &mut self,
        tree: &Tree,
        directory: &Place,
        (top, relative): (&Path, &Path),
        rigour: Rigour<'_>,
        ancestors: &mut Vec<PathBuf>,
    ) -> Result<(), Error> {
        if ancestors.contains(&directory.real) {
            return Ok(());
        }
        ancestors.push(directory.real.clone());
        for (name, _) in tree.children(directory)?.into_iter().filter(|(name, _)| name != ".git") {
            self.visited += 1;
            if self.visited > limits::ENTRIES || ancestors.len() > limits::DEPTH {
                return Err(Error::TooManyFiles { path: directory.shown().into() });
            }
            let (relative, child) = (relative.join(&name), directory.join(&name));
            if rigour.skips(&child.real) {
                self.is_rearranged = true;
                continue;
            }
            let child = tree.resolve(&child)?.ok_or(Error::BrokenLink { path: child.shown })?;
            match child.kind {
                Kind::Directory => self.add_below(tree, &child.place, (top, &relative), rigour, ancestors)?,
                Kind::File => self.add_file(&relative.to_string_lossy(), top.join(&relative), child.place),
                _ => {}
            }
        }
        ancestors.pop();
        Ok(())
    }

    /// `settings` stands for whatever else decides the output.
    pub fn id(&self, tree: &Tree, settings: &str, counts: impl Fn(&Path) -> bool) -> Result<Option<ContentId>, Error> {
        let mut summary = settings.to_owned();
        for input in self.files.iter().filter(|input| counts(&input.file.real)) {
            let Some(id) = tree.id(&input.file)? else { return Ok(None) };
            summary.push_str(&format!("\0{}\0{id}", input.reference));
        }
        Ok(ContentId::of(summary.as_bytes()))
    }

    /// Where a program finds the files: in place on disk, or else in a temporary copy, with `rewritten` laid over them.
    pub fn expose(&self, tree: &Tree, directory: &Place, rewritten: &[(&Path, Vec<u8>)]) -> Result<Exposed, Error> {
        if !tree.is_sealed() && !self.is_rearranged && self.stand_ins.is_empty() && rewritten.is_empty() {
            return Ok(Exposed { directory: directory.real.clone(), root: None, _copy: None });
        }
        let io_error = Error::io(directory.shown());
        let copy = tempfile::Builder::new().prefix("capx-build-").tempdir().map_err(&io_error)?;
        let root = fs::canonicalize(copy.path()).map_err(&io_error)?;
        let within =
            |at: &Path| root.join(PathBuf::from_iter(at.components().filter(|it| matches!(it, Component::Normal(_)))));
        let prepare = |at: &Path| {
            let path = within(at);
            path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
        };
        let write = |at: &Path, bytes: &[u8]| prepare(at).and_then(|path| fs::write(path, bytes)).map_err(&io_error);
        let mut written = HashSet::new();
        for input in self.files.iter().filter(|input| written.insert(&input.at)) {
            write(&input.at, &tree.read(&input.file)?)?;
        }
        self.stand_ins.iter().try_for_each(|(at, bytes)| write(at, bytes))?;
        rewritten.iter().try_for_each(|(at, bytes)| write(at, bytes))?;
        for (at, target) in self.links.iter().filter(|(at, _)| !within(at).exists()) {
            prepare(at).and_then(|path| link_directory(&within(target), &path)).map_err(&io_error)?;
        }
        Ok(Exposed { directory: within(&directory.real), root: Some(root), _copy: Some(copy) })
    }
}

pub(super) struct Exposed {
    pub directory: PathBuf,
    /// The top of the temporary copy, if there is one.
    pub root: Option<PathBuf>,
    _copy: Option<TempDir>,
}

fn link_directory(target: &Path, at: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, at);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(target, at);
}
