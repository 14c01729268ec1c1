//! Patterns in the form of `.gitignore`, from files of one name in any directory.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::Error;
use crate::path::Place;
use crate::tree::Tree;

pub struct Ignore {
    tree: Arc<Tree>,
    top: PathBuf,
    file_name: &'static str,
    /// These lose to the files, and those win over them.
    defaults: Gitignore,
    overrides: Gitignore,
    by_directory: Mutex<HashMap<PathBuf, Arc<Gitignore>>>,
}

impl Ignore {
    pub(super) fn new(tree: Arc<Tree>, top: PathBuf, file_name: &'static str) -> Self {
        let (defaults, overrides) = (Gitignore::empty(), Gitignore::empty());
        Self { tree, top, file_name, defaults, overrides, by_directory: Mutex::default() }
    }

    pub fn with_defaults(self, lines: &str) -> Self {
        Self { defaults: compile(lines).0, ..self }
    }

    pub fn with_overrides(self, lines: &str) -> Self {
        Self { overrides: compile(lines).0, ..self }
    }

    /// Refuses what Git would pass over in silence: a pattern in `overrides`, or in the file at the top, that is none.
    pub(super) fn checked(self, overrides: &str) -> Result<Self, Error> {
        for (place, lines) in [("--exclude", overrides), (self.file_name, &self.text_in(Path::new("")))] {
            if let Some(error) = compile(lines).1 {
                return Err(Error::other(Path::new(place), format!("{error}; write it as a line of .gitignore")));
            }
        }
        Ok(self.with_overrides(overrides))
    }

    /// `path` starts at the top. What lies in an ignored directory is ignored.
    pub fn matches(&self, path: &Path, is_directory: bool) -> bool {
        let named = path.ancestors().filter(|it| it.file_name().is_some());
        named.enumerate().any(|(height, it)| self.matches_itself(it, is_directory || height > 0))
    }

    pub(super) fn matches_itself(&self, path: &Path, is_directory: bool) -> bool {
        let verdict = |patterns: &Gitignore, path: &Path| match patterns.matched(path, is_directory) {
            Match::None => None,
            found => Some(found.is_ignore()),
        };
        let in_files = || {
            let mut directories = path.ancestors().skip(1);
            directories.find_map(|it| verdict(&self.patterns_in(it), path.strip_prefix(it).ok()?))
        };
        verdict(&self.overrides, path).or_else(in_files).or_else(|| verdict(&self.defaults, path)).unwrap_or(false)
    }

    fn patterns_in(&self, directory: &Path) -> Arc<Gitignore> {
        let mut known = self.by_directory.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(directory.into()).or_insert_with(|| Arc::new(compile(&self.text_in(directory)).0)).clone()
    }

    fn text_in(&self, directory: &Path) -> String {
        let path = self.top.join(directory).join(self.file_name);
        let file = self.tree.resolve(&Place::new(&path, &path)).ok().flatten();
        file.and_then(|it| capx_manifest::read_text(&self.tree.read(&it.place).ok()?).map(String::from))
            .unwrap_or_default()
    }
}

/// With the first line that is no pattern.
fn compile(lines: &str) -> (Gitignore, Option<ignore::Error>) {
    let mut builder = GitignoreBuilder::new("");
    builder.allow_unclosed_class(false);
    let errors = Vec::from_iter(lines.lines().filter_map(|line| builder.add_line(None, line).err()));
    (builder.build().unwrap_or_else(|_| Gitignore::empty()), errors.into_iter().next())
}
