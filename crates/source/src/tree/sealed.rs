//! A commit or an artifact. It is never checked out, so no path or symlink in it can reach the file system.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use capx_manifest::limits::FILE_BYTES;
use git2::{FileMode, Oid, Repository};

use super::{Kind, Resolved};
use crate::path::{Place, stays_inside};
use crate::{ContentId, Error, limits};

type Directory = BTreeMap<OsString, (Kind, Oid)>;

pub(crate) struct SealedTree {
    store: Store,
    /// By path from the root, which is the empty path. A commit's are loaded as they are reached.
    directories: Mutex<HashMap<PathBuf, Arc<Directory>>>,
}

enum Store {
    Git { repository: Mutex<Repository>, root: Oid, damaged: Arc<AtomicBool> },
    Memory(BTreeMap<PathBuf, Vec<u8>>),
}

pub(crate) struct Link {
    pub at: PathBuf,
    /// The real path that it leads to.
    pub target: PathBuf,
}

impl SealedTree {
    /// `damaged` is raised when an object cannot be read.
    pub fn of_commit(repository: Repository, root: Oid, damaged: Arc<AtomicBool>) -> Self {
        Self { store: Store::Git { repository: repository.into(), root, damaged }, directories: Mutex::default() }
    }

    pub fn of_files(files: BTreeMap<PathBuf, Vec<u8>>, empty_directories: &[PathBuf]) -> Self {
        let mut directories = HashMap::from([(PathBuf::new(), Directory::new())]);
        let leaves = files.keys().map(|path| (path, Kind::File));
        for (leaf, kind) in empty_directories.iter().map(|path| (path, Kind::Directory)).chain(leaves) {
            for (height, path) in leaf.ancestors().enumerate() {
                if let (Some(parent), Some(name)) = (path.parent(), path.file_name()) {
                    let kind = if height == 0 { kind } else { Kind::Directory };
                    directories.entry(parent.into()).or_default().insert(name.into(), (kind, Oid::ZERO_SHA1));
                }
            }
        }
        let directories = directories.into_iter().map(|(path, directory)| (path, Arc::new(directory))).collect();
        Self { store: Store::Memory(files), directories: Mutex::new(directories) }
    }

    pub(super) fn resolve(&self, place: &Place) -> Result<Option<Resolved>, Error> {
        let mut links = Vec::new();
        let found = self.follow(PathBuf::new(), &place.real, place.shown(), &mut links, &mut 0)?;
        Ok(found.map(|(real, kind)| Resolved { place: Place { real, shown: place.shown.clone() }, kind, links }))
    }

    fn follow(
        &self,
        mut real: PathBuf,
        path: &Path,
        shown: &Path,
        links: &mut Vec<Link>,
        hops: &mut usize,
    ) -> Result<Option<(PathBuf, Kind)>, Error> {
        let mut kind = Kind::Directory;
        for component in path.components() {
            match component {
                _ if kind != Kind::Directory => return Ok(None),
                Component::CurDir => continue,
                Component::ParentDir if real.pop() => continue,
                Component::Normal(name) => real.push(name),
                _ => return Err(Error::Escapes { path: shown.into() }),
            }
            (real, kind) = match self.entry(&real)? {
                None => return Ok(None),
                Some((Kind::Submodule, _)) => return Err(Error::Submodule { path: real }),
                Some((Kind::Symlink, _)) => {
                    *hops += 1;
                    if *hops > limits::SYMLINKS {
                        return Err(Error::BrokenLink { path: shown.into() });
                    }
                    let text = self.read(&Place::new(shown, &real))?;
                    let target = PathBuf::from(String::from_utf8_lossy(&text).into_owned());
                    let parent = real.parent().map(PathBuf::from).unwrap_or_default();
                    let Some(found) = self.follow(parent, &target, shown, links, hops)? else { return Ok(None) };
                    links.push(Link { at: real, target: found.0.clone() });
                    found
                }
                Some((kind, _)) => (real, kind),
            };
        }
        Ok(Some((real, kind)))
    }

    pub(super) fn children(&self, directory: &Place) -> Result<Vec<(OsString, Kind)>, Error> {
        Ok(self.directory(&directory.real)?.iter().map(|(name, (kind, _))| (name.clone(), *kind)).collect())
    }

    pub(super) fn read(&self, file: &Place) -> Result<Vec<u8>, Error> {
        let not_found = || Error::NotFound { path: file.shown().into() };
        match &self.store {
            Store::Memory(files) => files.get(&file.real).cloned().ok_or_else(not_found),
            Store::Git { repository, damaged, .. } => {
                let (_, id) = self.entry(&file.real)?.ok_or_else(not_found)?;
                let repository = lock(repository);
                let report = |error| report_damage(&repository, damaged, file.shown(), error);
                let (size, _) = repository.odb().and_then(|objects| objects.read_header(id)).map_err(report)?;
                if size > FILE_BYTES {
                    return Err(Error::too_large(file.shown()));
                }
                Ok(repository.find_blob(id).map_err(report)?.content().to_vec())
            }
        }
    }

    /// The bytes of an artifact's file, which comes with no id.
    pub fn in_memory(&self, file: &Place) -> Option<&[u8]> {
        let Store::Memory(files) = &self.store else { return None };
        files.get(&file.real).map(Vec::as_slice)
    }

    pub(super) fn id(&self, file: &Place) -> Result<Option<ContentId>, Error> {
        Ok(match &self.store {
            Store::Memory(files) => files.get(&file.real).and_then(|bytes| ContentId::of(bytes)),
            Store::Git { .. } => self.entry(&file.real)?.map(|(_, id)| ContentId(id)),
        })
    }

    fn entry(&self, path: &Path) -> Result<Option<(Kind, Oid)>, Error> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Ok(None) };
        Ok(self.directory(parent)?.get(name).copied())
    }

    fn directory(&self, path: &Path) -> Result<Arc<Directory>, Error> {
        if let Some(known) = lock(&self.directories).get(path) {
            return Ok(known.clone());
        }
        let Store::Git { repository, root, damaged } = &self.store else { return Ok(Arc::default()) };
        let id = self.entry(path)?.map_or(*root, |(_, id)| id);
        let mut entries = Vec::new();
        let repository = lock(repository);
        for entry in &repository.find_tree(id).map_err(|error| report_damage(&repository, damaged, path, error))? {
            let name = PathBuf::from(String::from_utf8_lossy(entry.name_bytes()).into_owned());
            if !stays_inside(&name) || name.file_name() != Some(name.as_os_str()) {
                return Err(Error::Escapes { path: path.join(name) });
            }
            entries.push((name.into(), (kind_of(entry.filemode()), entry.id())));
        }
        drop(repository);
        let directory = Arc::new(Directory::from_iter(entries));
        lock(&self.directories).insert(path.into(), directory.clone());
        Ok(directory)
    }
}

fn kind_of(mode: i32) -> Kind {
    [(FileMode::Tree, Kind::Directory), (FileMode::Link, Kind::Symlink), (FileMode::Commit, Kind::Submodule)]
        .into_iter()
        .find_map(|(known, kind)| (mode == i32::from(known)).then_some(kind))
        .unwrap_or(Kind::File)
}

fn report_damage(repository: &Repository, damaged: &AtomicBool, path: &Path, error: git2::Error) -> Error {
    damaged.store(true, Ordering::Relaxed);
    let has_promisor =
        |config: git2::Config| config.entries(Some("promisor$")).is_ok_and(|mut all| all.next().is_some());
    let cause = match repository.config().is_ok_and(has_promisor) {
        true => {
            "it is a partial clone, which lacks this file at the base; `git diff --stat BASE` fetches what is needed"
        }
        false => &format!("it is damaged ({}); run `git fsck`, or clone it again", error.message()),
    };
    Error::Damaged { path: Place::new(path, path).shown().into(), cause: cause.to_owned() }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
