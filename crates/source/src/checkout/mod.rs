//! A whole repository, on disk or at a commit, for commands that only look: what cannot be read stops nothing here.
//!
//! Every path starts at the top of the repository, as the paths in Flux's and Argo CD's objects do.

mod files;
mod ignore;
mod piece;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use git2::Repository;
use serde_json::Value;

use crate::build::{Chart, Kustomization, Release, Rigour, Values};
use crate::listing::Item;
use crate::local::{self, STDIN};
use crate::path::{Place, clean};
use crate::tree::{Kind, Tree, work_tree};
use crate::walk::Reached;
use crate::{ContentId, Entry, Error, Options};
pub use files::{Files, Hidden};
pub use ignore::Ignore;
pub use piece::{Form, Piece};

pub struct Checkout {
    tree: Arc<Tree>,
    /// Its real path within the tree.
    top: PathBuf,
    /// Where the top lies on disk, also for a commit.
    on_disk: PathBuf,
    /// Each path of `-f`: as it was given, and from the top.
    named: Vec<Place>,
    options: Arc<Options>,
    excluded: Arc<Ignore>,
    git_ignored: Ignore,
    /// On disk: what Git's index holds, with its directories. `None` where that cannot be read.
    tracked: OnceLock<Option<HashSet<PathBuf>>>,
    values: OnceLock<Arc<Values>>,
}

/// Where a repository is taken to start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Top {
    /// Outside Git, this is as `Named`.
    WorkTree,
    Named,
}

impl Checkout {
    /// One for each repository that the paths lie in. `exclude` has lines as `.capxignore` does.
    pub fn of_paths(paths: &[PathBuf], top: Top, exclude: &str, options: &Options) -> Result<Vec<Self>, Error> {
        let mut checkouts: Vec<Self> = Vec::new();
        for path in paths {
            let absolute = clean(&std::path::absolute(path).map_err(Error::io(path))?);
            let own = || fs::canonicalize(absolute.ancestors().find(|it| it.is_dir())?).ok();
            let top = work_tree(path).filter(|_| top == Top::WorkTree).or_else(own).unwrap_or_default();
            let named =
                (path != STDIN).then(|| Place::new(path, &local::path_within(&top, &absolute).unwrap_or(absolute)));
            if let Some(known) = checkouts.iter_mut().find(|it| it.top == top) {
                known.named.extend(named);
                continue;
            }
            let tree = Arc::new(Tree::Disk);
            let excluded = Ignore::new(tree.clone(), top.clone(), ".capxignore").checked(exclude)?;
            checkouts.push(Self::new(
                tree,
                [top.clone(), top],
                Vec::from_iter(named),
                options.clone().into(),
                excluded.into(),
            ));
        }
        Ok(checkouts)
    }

    fn new(
        tree: Arc<Tree>,
        [top, on_disk]: [PathBuf; 2],
        named: Vec<Place>,
        options: Arc<Options>,
        excluded: Arc<Ignore>,
    ) -> Self {
        let git_ignored = Ignore::new(tree.clone(), top.clone(), ".gitignore");
        let (tracked, values) = Default::default();
        Self { tree, top, on_disk, named, options, excluded, git_ignored, tracked, values }
    }

    /// The same paths at a revision, with the same exclusions.
    pub fn at(&self, revision: &str) -> Result<Self, Error> {
        let (repository, ..) = local::discover(self.named.first().map_or(&self.on_disk, |it| it.shown()))?;
        let (tree, tops) = (local::open(repository, revision)?.tree, [PathBuf::new(), self.on_disk.clone()]);
        Ok(Self::new(tree, tops, self.named.clone(), self.options.clone(), self.excluded.clone()))
    }

    /// With the exclusions of the checkout that it is compared with.
    pub fn excluding_as(self, other: &Self) -> Self {
        Self { excluded: other.excluded.clone(), ..self }
    }

    /// The paths of `-f`.
    pub fn named(&self) -> impl Iterator<Item = &Path> {
        self.named.iter().map(|it| it.real.as_path())
    }

    /// Whether a path of `-f`, as it was given, exists here.
    pub fn has_named(&self, given: &Path) -> bool {
        self.named.iter().any(|it| it.shown == Place::new(given, given).shown && self.exists(&it.real))
    }

    /// Whether `-f` names the top of a Git work tree.
    pub fn is_read_whole(&self) -> bool {
        self.named().any(|path| path.as_os_str().is_empty()) && self.on_disk.join(".git").exists()
    }

    pub fn remote_urls(&self) -> Vec<String> {
        let Ok(repository) = Repository::open(&self.on_disk) else { return Vec::new() };
        let Ok(names) = repository.remotes() else { return Vec::new() };
        let url = |name: &[u8]| {
            let remote = repository.find_remote(str::from_utf8(name).ok()?).ok()?;
            Some(String::from_utf8_lossy(remote.url_bytes()).into_owned())
        };
        names.iter_bytes().filter_map(url).collect()
    }

    pub fn has_tag(&self, name: &str) -> bool {
        Repository::open(&self.on_disk).is_ok_and(|it| it.find_reference(&format!("refs/tags/{name}")).is_ok())
    }

    /// The patterns in the files of one name, such as `.sourceignore`.
    pub fn ignore(&self, file_name: &'static str) -> Ignore {
        Ignore::new(self.tree.clone(), self.top.clone(), file_name)
    }

    pub fn is_excluded(&self, path: &Path) -> bool {
        self.excluded.matches(path, self.is_directory(path))
    }

    /// `path` as the user would write it.
    pub fn name(&self, path: &Path) -> String {
        self.place(path).name()
    }

    fn place(&self, path: &Path) -> Place {
        let relative = |named: &Place| {
            let (height, rest) =
                named.real.ancestors().enumerate().find_map(|(n, it)| Some((n, path.strip_prefix(it).ok()?)))?;
            Some((height, named.shown.join("../".repeat(height)).join(rest)))
        };
        let nearest = self.named.iter().filter_map(relative).min_by_key(|(height, _)| *height);
        let shown = nearest.map_or_else(|| path.into(), |(height, it)| if height == 0 { it } else { clean(&it) });
        Place::new(&shown, &self.top.join(path))
    }

    fn resolved(&self, path: &Path) -> Option<(Place, Kind)> {
        self.tree.resolve(&self.place(path)).ok().flatten().map(|it| (it.place, it.kind))
    }

    pub fn exists(&self, path: &Path) -> bool {
        !matches!(self.tree.resolve(&self.place(path)), Ok(None))
    }

    pub fn is_directory(&self, path: &Path) -> bool {
        self.resolved(path).is_some_and(|(_, kind)| kind == Kind::Directory)
    }

    /// `None` where there is no such file.
    pub fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, Error> {
        let file = self.resolved(path).filter(|(_, kind)| *kind == Kind::File);
        file.map(|(place, _)| self.tree.read(&place)).transpose()
    }

    pub fn id(&self, path: &Path) -> Option<ContentId> {
        self.tree.id(&self.resolved(path).filter(|(_, kind)| *kind == Kind::File)?.0).ok()?
    }

    /// Whether Git ignores the path and does not hold it.
    fn is_uncommitted(&self, path: &Path, is_directory: bool) -> bool {
        let is_held = || match self.tree.is_sealed() {
            true => self.exists(path),
            false => self.tracked.get_or_init(|| tracked(&self.on_disk)).as_ref().is_none_or(|all| all.contains(path)),
        };
        self.git_ignored.matches(path, is_directory) && !is_held()
    }

    /// What lies on disk and no engine sees. The user may name such a path all the same.
    fn is_litter(&self, path: &Path, is_directory: bool) -> bool {
        let is_named = || self.named().any(|it| path.starts_with(it) && self.is_uncommitted(it, self.is_directory(it)));
        !self.tree.is_sealed() && self.is_uncommitted(path, is_directory) && !is_named()
    }

    /// A file that was found in a directory, and so need not hold manifests.
    pub fn file(&self, path: &Path) -> Piece {
        let reached = if self.named().any(|named| named == path) { Reached::ByName } else { Reached::ByWalking };
        self.piece(path, |_, _| (Item::File(reached), None))
    }

    /// `settings` stand in for the directory's own file, which need not exist then.
    pub fn kustomization(&self, directory: &Path, settings: Option<Value>) -> Piece {
        self.piece(directory, |place, rigour| {
            let (found, error) = Kustomization::survey(&self.tree, place, settings, rigour);
            (Item::Kustomization(Box::new(found)), error)
        })
    }

    /// Without a release, the options say how it is rendered.
    pub fn chart(&self, directory: &Path, release: Option<Release>) -> Result<Piece, Error> {
        let values = release.map_or_else(|| self.values(), |release| Ok(Arc::new(release.into())))?;
        Ok(self.piece(directory, |place, rigour| {
            let (found, error) = Chart::survey(&self.tree, place, values, rigour);
            (Item::Chart(Box::new(found)), error)
        }))
    }

    /// The values files of the options, from the top of this repository, where they lie in it.
    pub fn values_files(&self) -> impl Iterator<Item = Option<PathBuf>> {
        let within = |path: &PathBuf| local::path_within(&self.on_disk, &clean(&std::path::absolute(path).ok()?));
        self.options.helm.values.iter().map(within)
    }

    fn values(&self) -> Result<Arc<Values>, Error> {
        if let Some(known) = self.values.get() {
            return Ok(known.clone());
        }
        let mut within = self.values_files();
        let values = Values::read(&self.options.helm, |path| match within.next().flatten() {
            Some(within) if self.tree.is_sealed() => self.read(&within),
            _ => Tree::Disk.read(&Place::new(path, path)).map(Some),
        })?;
        Ok(self.values.get_or_init(|| values).clone())
    }

    fn piece(&self, path: &Path, find: impl FnOnce(&Place, Rigour<'_>) -> (Item, Option<Error>)) -> Piece {
        let wanted = self.place(path);
        let (place, unresolved) = match self.tree.resolve(&wanted) {
            Ok(Some(found)) => (found.place, None),
            Ok(None) => (wanted.clone(), Some(Error::NotFound { path: wanted.shown().into() })),
            Err(error) => (wanted, Some(error)),
        };
        let within = |real: &Path| real.strip_prefix(&self.top).unwrap_or(real).to_owned();
        let is_uncommitted = |real: &Path| {
            let path = within(real);
            path.is_relative()
                && if self.tree.is_sealed() {
                    self.is_uncommitted(&path, false)
                } else {
                    self.is_litter(&path, real.is_dir())
                }
        };
        let (item, error) = find(&place, Rigour::Lenient(&is_uncommitted));
        let entry = Entry::new(self.tree.clone(), place, item);
        let id = match &entry.item {
            _ if unresolved.is_some() => Ok(ContentId::of(b"unreadable")),
            Item::Kustomization(kustomization) => kustomization.local_id(&self.tree),
            _ => entry.id(),
        };
        let files = piece::files(&entry);
        let is_excluded =
            |file: &&&Place| !matches!(entry.item, Item::File(_)) && self.excluded.matches(&within(&file.real), false);
        Piece {
            path: path.into(),
            id: id.as_ref().ok().copied().flatten(),
            inputs: files.iter().map(|file| within(&file.real)).collect(),
            excluded: files.iter().filter(is_excluded).map(|file| file.name()).collect(),
            fault: unresolved.or(error).or(id.err()).map(Arc::new),
            options: self.options.clone(),
            text: OnceLock::new(),
            entry,
        }
    }
}

impl Piece {
    /// Reads standard input at once.
    pub fn of_stdin() -> Result<Self, Error> {
        let entry = local::stdin()?;
        let (inputs, excluded, options, text) = Default::default();
        Ok(Self { path: STDIN.into(), id: entry.id()?, inputs, entry, fault: None, excluded, options, text })
    }
}

fn tracked(work_tree: &Path) -> Option<HashSet<PathBuf>> {
    let index = Repository::open(work_tree).ok()?.index().ok()?;
    let files = index.iter().map(|entry| PathBuf::from(String::from_utf8_lossy(&entry.path).into_owned()));
    Some(files.flat_map(|file| Vec::from_iter(file.ancestors().map(PathBuf::from))).collect())
}
