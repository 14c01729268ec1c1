//! A scratch Git repository of manifests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use capx_sandbox::{Object, isolated, parse_yaml};

use crate::run::Run;

/// Edits change the working tree; only [`Repo::commit`] makes them visible to a sidecar.
pub struct Repo {
    path: PathBuf,
}

impl Repo {
    pub const BRANCH: &str = "main";

    pub fn init(path: PathBuf) -> Self {
        fs::create_dir_all(&path).unwrap();
        let repo = Self { path };
        repo.git(&["init", "--quiet", "--initial-branch", Self::BRANCH]);
        repo
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.path.display())
    }

    pub fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        let path = self.path.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    #[track_caller]
    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path.join(file)).unwrap()
    }

    pub fn write_objects(&self, file: &str, objects: &[Object]) {
        let documents: Vec<_> = objects.iter().map(|object| serde_yaml::to_string(object).unwrap()).collect();
        self.write(file, documents.join("---\n"));
    }

    /// Replaces text that must be there, keeping the file's comments and layout.
    #[track_caller]
    pub fn replace(&self, file: &str, from: &str, to: &str) {
        let text = self.read(file);
        assert!(text.contains(from), "{file} does not hold {from:?}");
        self.write(file, text.replace(from, to));
    }

    #[track_caller]
    pub fn remove_file(&self, file: &str) {
        fs::remove_file(self.path.join(file)).unwrap();
    }

    /// The objects of all YAML files that parse.
    pub fn objects(&self) -> Vec<Object> {
        self.manifests().into_iter().flat_map(|(_, objects)| objects).collect()
    }

    #[track_caller]
    pub fn object(&self, kind: &str, name: &str) -> Object {
        let (_, mut objects, index) = self.locate(kind, name);
        objects.swap_remove(index)
    }

    /// Changes one object. Its file is written anew, without comments.
    #[track_caller]
    pub fn edit(&self, kind: &str, name: &str, change: impl FnOnce(&mut Object)) {
        let (file, mut objects, index) = self.locate(kind, name);
        change(&mut objects[index]);
        self.write_objects(&file, &objects);
    }

    /// Sets one field of one object, by its dotted path.
    #[track_caller]
    pub fn set(&self, kind: &str, name: &str, path: &str, value: impl Into<serde_json::Value>) {
        self.edit(kind, name, |object| object.set(path, value));
    }

    #[track_caller]
    pub fn remove(&self, kind: &str, name: &str) {
        let (file, mut objects, index) = self.locate(kind, name);
        objects.remove(index);
        self.write_objects(&file, &objects);
    }

    /// Commits the whole working tree, and gives the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        self.head()
    }

    /// Commits the reverse of the last commit, and gives the new commit's id.
    pub fn revert(&self) -> String {
        self.git(&["revert", "--no-edit", "HEAD"]);
        self.head()
    }

    pub fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    /// The last commit as a tar.gz, for an [`ArtifactServer`](crate::ArtifactServer).
    pub fn archive(&self) -> Vec<u8> {
        self.git(&["archive", "--output=.git/archive.tar.gz", "HEAD"]);
        fs::read(self.path.join(".git/archive.tar.gz")).unwrap()
    }

    /// Runs git, which must succeed, and gives its trimmed output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        Run::of(self.git_command().args(args)).succeeds().stdout.trim().into()
    }

    fn git_command(&self) -> Command {
        let mut git = isolated("git", &self.path);
        git.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=Operator", "-c", "user.email=operator@example.com", "-c", "gc.auto=0"]);
        git
    }

    fn manifests(&self) -> Vec<(String, Vec<Object>)> {
        let files = self.git(&["ls-files", "--cached", "--others", "*.yaml", "*.yml"]);
        let parse = |file: &str| parse_yaml(&fs::read_to_string(self.path.join(file)).ok()?).ok();
        files.lines().filter_map(|file| Some((file.to_owned(), parse(file)?))).collect()
    }

    /// The file that holds an object, all its objects, and the index of this one.
    #[track_caller]
    fn locate(&self, kind: &str, name: &str) -> (String, Vec<Object>, usize) {
        let mut found = Vec::new();
        for (file, objects) in self.manifests() {
            if let Some(index) = objects.iter().position(|object| object.kind() == kind && object.name() == name) {
                found.push((file, objects, index));
            }
        }
        assert!(found.len() == 1, "{kind} {name} is in {} files of the repository", found.len());
        found.remove(0)
    }
}
