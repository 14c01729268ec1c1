//! Path arithmetic that does not look at the file system.

use std::path::{Component, Path, PathBuf};

/// Without `.`, and with `..` only at the start.
pub fn clean(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::new();
    for component in path.components() {
        match (component, cleaned.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = cleaned.pop(),
            _ => cleaned.push(component),
        }
    }
    cleaned
}

/// Whether joining `path` to a directory stays inside it.
pub(crate) fn stays_inside(path: &Path) -> bool {
    path.components().all(|component| matches!(component, Component::Normal(_) | Component::CurDir))
}

pub(crate) fn has_manifest_extension(path: &Path) -> bool {
    path.extension().is_some_and(|found| ["yaml", "yml", "json"].iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// A file or directory under both of its names.
#[derive(Clone, Debug, Default)]
pub(crate) struct Place {
    /// As the user would write it.
    pub shown: PathBuf,
    /// Within its tree.
    pub real: PathBuf,
}

impl Place {
    pub fn new(shown: &Path, real: &Path) -> Self {
        let shown = shown.components().filter(|component| *component != Component::CurDir).collect();
        Self { shown, real: real.into() }
    }

    pub fn join(&self, relative: impl AsRef<Path>) -> Self {
        Self { shown: self.shown.join(&relative), real: self.real.join(&relative) }
    }

    pub fn name(&self) -> String {
        self.shown().to_string_lossy().into_owned()
    }

    pub fn shown(&self) -> &Path {
        if self.shown.as_os_str().is_empty() { Path::new(".") } else { &self.shown }
    }
}
