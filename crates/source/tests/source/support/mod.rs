pub mod git_server;
pub mod http;
pub mod relay;
pub mod sshd;

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use capx_source::{Error, Listing, Options, Remote, RemoteConfig, Snapshot};
use tempfile::TempDir;

pub fn manifest(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  key: value\n")
}

pub fn names(snapshot: &Snapshot) -> Vec<String> {
    snapshot.documents().map(|document| document.object.name().to_owned()).collect()
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T, impl Into<Error>>, words: &str) -> Error {
    let error = result.map_err(Into::into).unwrap_err();
    assert!(error.to_string().contains(words), "{error}");
    assert!(!format!("{error} {error:?}").contains("hunter2"), "{error:?}");
    error
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|directory| directory.join(program))
        .find(|path| path.is_file())
}

pub fn run(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("these tests need {:?}: {error}", command.get_program()));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// A temporary directory, which may be a Git repository.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn repository() -> Self {
        let scratch = Self::new();
        scratch.git(&["init", "--initial-branch=main"]);
        scratch
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root().join(relative)
    }

    fn prepare(&self, relative: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, relative: &str, text: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.prepare(relative), text).unwrap();
        self.path(relative)
    }

    pub fn link(&self, relative: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.prepare(relative)).unwrap();
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        run(Command::new("git")
            .current_dir(self.root())
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")])
            .env_remove("GIT_DIR")
            .env_remove("GIT_INDEX_FILE")
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(arguments))
    }

    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Commits one object, in a file of its own.
    pub fn add(&self, name: &str) -> String {
        self.write(&format!("{name}.yaml"), manifest(name));
        self.commit(&format!("Add {name}"))
    }

    pub fn list(&self, paths: &[&str]) -> Result<Listing, Error> {
        Listing::of_paths(&paths.iter().map(|path| self.path(path)).collect::<Vec<_>>(), &Options::default())
    }

    pub fn read(&self, paths: &[&str]) -> Result<Snapshot, Error> {
        self.list(paths)?.read()
    }

    /// Commits everything, and lists `path` as a follower of this repository would.
    pub fn publish(&self, path: &str, options: &Options) -> Result<Listing, Error> {
        self.commit("Publish");
        let mut remote =
            Remote::new(RemoteConfig::new(self.root().to_str().unwrap(), "main"), self.path(".git/follower"));
        let revision = remote.fetch()?;
        remote.list(&revision, path, options)
    }
}

/// Fetches, and names every object in the repository.
pub fn fetch_names(remote: &mut Remote) -> Vec<String> {
    let revision = remote.fetch().unwrap();
    names(&remote.list(&revision, "", &Options::default()).unwrap().read().unwrap())
}

/// What must work over every transport. `origin` starts empty.
pub fn assert_follows(origin: &Scratch, config: impl Fn(&str) -> RemoteConfig) {
    let state = Scratch::new();
    let remote = |reference: &str| Remote::new(config(reference), state.path(reference));
    let mut main = remote("main");
    assert_fails(main.fetch(), "no branch, tag or commit `main`");

    let first = origin.add("a");
    let second = origin.add("b");
    origin.git(&["tag", "light"]);
    origin.git(&["tag", "--annotate", "--message=Release", "annotated"]);
    let revision = main.fetch().unwrap();
    assert_eq!((revision.id.as_str(), revision.summary.as_str()), (second.as_str(), "Add b"));
    assert_eq!(main.fetch().unwrap(), revision);

    let third = origin.add("c");
    assert_eq!(fetch_names(&mut main), ["a", "b", "c"]);
    for (reference, expected) in [
        ("light", &second),
        ("annotated", &second),
        ("refs/tags/annotated", &second),
        ("HEAD", &third),
        (&third, &third),
        (&first, &first),
        (&first[..10], &first),
    ] {
        let mut remote = remote(reference);
        assert_eq!([&remote.fetch().unwrap().id, &remote.fetch().unwrap().id], [expected; 2], "{reference}");
    }
    assert_fails(remote(&"1".repeat(40)).fetch(), "no branch, tag or commit");

    origin.git(&["reset", "--hard", &first]);
    assert_eq!(fetch_names(&mut main), ["a"]);
    origin.add("d");
    assert_eq!(fetch_names(&mut main), ["a", "d"]);
    origin.git(&["checkout", "--orphan", "unrelated"]);
    origin.add("e");
    origin.git(&["branch", "-M", "main"]);
    assert_eq!(fetch_names(&mut main), ["a", "d", "e"]);

    origin.git(&["tag", "main"]);
    assert_fails(main.fetch(), "both a branch and a tag");
}
