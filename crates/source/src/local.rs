//! The paths that `-f` takes: as they are now, or as they were at a Git revision.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use git2::{ErrorCode, Repository};

use crate::build::Values;
use crate::listing::Item;
use crate::path::{Place, clean};
use crate::tree::{SealedTree, Tree, read_limited};
use crate::walk::Walk;
use crate::{Entry, Error, Listing, Options, Revision};

pub(crate) const STDIN: &str = "-";
const STDIN_NAME: &str = "<stdin>";

impl Listing {
    /// Files, directories and `-`, which reads standard input at once.
    pub fn of_paths(paths: &[impl AsRef<Path>], options: &Options) -> Result<Self, Error> {
        let tree = Arc::new(Tree::Disk);
        let values = Values::read(&options.helm, |path| tree.read(&Place::new(path, path)).map(Some))?;
        let mut walk = Walk::new(tree.clone(), values);
        for path in paths.iter().map(AsRef::as_ref).filter(|path| *path != STDIN) {
            if !walk.add(&Place::new(path, path))? {
                return Err(Error::NotFound { path: path.into() });
            }
        }
        let mut entries = walk.finish();
        if paths.iter().any(|path| path.as_ref() == STDIN) {
            entries.push(stdin()?);
        }
        Ok(Self { revision: None, entries, options: options.clone() })
    }

    /// The same paths, under the same names, at a revision of the repositories that hold them.
    /// A path that did not exist then is empty. The work tree is not touched.
    pub fn at_revision(paths: &[impl AsRef<Path>], revision: &str, options: &Options) -> Result<Self, Error> {
        let mut commits = Commits { revision, by_work_tree: BTreeMap::new() };
        let values = Values::read(&options.helm, |path| match commits.locate(path) {
            Ok((commit, place)) => commit.tree.resolve(&place)?.map(|file| commit.tree.read(&file.place)).transpose(),
            Err(Error::NotInRepository { .. }) => Tree::Disk.read(&Place::new(path, path)).map(Some),
            Err(error) => Err(error),
        })?;
        let mut walks = BTreeMap::new();
        let mut first_revision = None;
        for path in paths.iter().map(AsRef::as_ref) {
            if path == STDIN {
                return Err(Error::StdinAtRevision);
            }
            let (commit, place) = commits.locate(path)?;
            first_revision.get_or_insert_with(|| commit.revision.clone());
            let new_walk = || Walk::new(commit.tree.clone(), values.clone());
            walks.entry(commit.revision.id.clone()).or_insert_with(new_walk).add(&place)?;
        }
        let entries = walks.into_values().flat_map(Walk::finish).collect();
        Ok(Self { revision: first_revision, entries, options: options.clone() })
    }
}

pub(crate) fn stdin() -> Result<Entry, Error> {
    let name = Path::new(STDIN_NAME);
    let bytes = read_limited(io::stdin().lock(), 0, name)?;
    Ok(Entry::new(Arc::new(Tree::Disk), Place::new(name, name), Item::Stdin(bytes.into())))
}

pub(crate) struct Commit {
    revision: Revision,
    pub tree: Arc<Tree>,
}

struct Commits<'r> {
    revision: &'r str,
    by_work_tree: BTreeMap<PathBuf, Commit>,
}

impl Commits<'_> {
    fn locate(&mut self, path: &Path) -> Result<(&Commit, Place), Error> {
        let (repository, work_tree, real) = discover(path)?;
        let commit = match self.by_work_tree.entry(work_tree) {
            Slot::Occupied(known) => known.into_mut(),
            Slot::Vacant(slot) => slot.insert(open(repository, self.revision)?),
        };
        Ok((commit, Place::new(path, &real)))
    }
}

/// Where `path` lies in the Git repository that holds it; empty for its top.
pub fn path_in_repository(path: &Path) -> Result<PathBuf, Error> {
    discover(path).map(|(_, _, within)| within)
}

/// The repository that holds `path`, its work tree, and the path within that.
pub(crate) fn discover(path: &Path) -> Result<(Repository, PathBuf, PathBuf), Error> {
    let outside = |cause: &str| Error::NotInRepository { path: path.into(), cause: cause.to_owned() };
    let absolute = clean(&std::path::absolute(path).map_err(Error::io(path))?);
    // The path itself may have been deleted since.
    let directory = absolute.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(&absolute);
    let unreadable = |format: &str, way_out: &str| {
        let compare = "check the base out with `git worktree add ../base BASE`, and give `--base ../base`";
        Error::other(path, format!("capx cannot read the history of a {format} repository; {way_out}{compare}"))
    };
    let repository = Repository::discover(directory).map_err(|error| match error.message().to_lowercase() {
        said if said.contains("sha256") || said.contains("objectformat") => unreadable("SHA-256", ""),
        said if said.contains("refstorage") => unreadable("reftable", "run `git refs migrate --ref-format=files`, or "),
        _ if error.code() == ErrorCode::NotFound => outside("no .git above it"),
        _ => outside(error.message()),
    })?;
    let work_tree = repository.workdir().ok_or_else(|| outside("the repository is bare"))?;
    let work_tree = fs::canonicalize(work_tree).map_err(Error::io(path))?;
    let real = path_within(&work_tree, &absolute).ok_or_else(|| outside("it is outside the work tree"))?;
    Ok((repository, work_tree, real))
}

/// Follows only the symlinks on the way into the work tree: those inside it may have led elsewhere at the revision.
pub(crate) fn path_within(work_tree: &Path, absolute: &Path) -> Option<PathBuf> {
    let ancestors: Vec<_> = absolute.ancestors().collect();
    ancestors.into_iter().rev().find_map(|ancestor| {
        let entered = fs::canonicalize(ancestor).ok()?;
        Some(clean(&entered.strip_prefix(work_tree).ok()?.join(absolute.strip_prefix(ancestor).ok()?)))
    })
}

/// A CI checkout has no local branches, so a name is also tried as that of one of `origin`.
pub(crate) fn open(repository: Repository, name: &str) -> Result<Commit, Error> {
    let (revision, root) = repository
        .revparse_single(name)
        .or_else(|error| {
            if name.starts_with("HEAD") { Err(error) } else { repository.revparse_single(&format!("origin/{name}")) }
        })
        .and_then(|object| object.peel_to_commit())
        .map(|commit| (Revision::of_commit(&commit), commit.tree_id()))
        .map_err(|_| unknown(&repository, name))?;
    Ok(Commit { revision, tree: Arc::new(Tree::Sealed(SealedTree::of_commit(repository, root, Arc::default()))) })
}

fn unknown(repository: &Repository, name: &str) -> Error {
    if !repository.is_shallow() {
        return Error::UnknownRevision { revision: name.to_owned() };
    }
    let fetch = match name.trim_start_matches("origin/") {
        relative if relative.contains(['~', '^']) => "--unshallow".to_owned(),
        id if id.len() == 40 && id.bytes().all(|it| it.is_ascii_hexdigit()) => format!("--depth=1 origin {id}"),
        branch => format!("--depth=1 origin {branch}:refs/remotes/origin/{branch}"),
    };
    Error::other(Path::new(name), format!("the clone is shallow, and lacks this commit; run `git fetch {fetch}`"))
}
