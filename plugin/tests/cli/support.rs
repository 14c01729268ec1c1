use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use capx_manifest::Object;
use capx_sandbox::Program;
use serde_json::Value;
use tempfile::TempDir;

pub const CAPX: &str = env!("CARGO_BIN_EXE_kubectl-capx");

/// A file of this repository.
pub fn shipped(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn shipped_yaml(path: &str) -> Value {
    capx_manifest::read_value(path, &fs::read(shipped(path)).unwrap()).unwrap()
}

pub fn upstream(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("CAPX_UPSTREAM").expect("CAPX_UPSTREAM")).join(path)
}

pub fn children(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A scratch directory that commands run in.
pub struct Workspace(TempDir);

impl Workspace {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The example twice: in `old/` and in `new/`.
    pub fn with_example(name: &str) -> Self {
        let workspace = Self::new();
        ["old", "new"].iter().for_each(|side| workspace.copy(&shipped("examples").join(name), side));
        workspace
    }

    /// A Git repository that has the example at its top, committed.
    pub fn repository(name: &str) -> Self {
        let workspace = Self::new();
        workspace.copy(&shipped("examples").join(name), ".");
        workspace.commit();
        workspace
    }

    /// The plan of what is not committed, from the top.
    pub fn plan_all(&self, more: &str) -> Ran {
        self.capx(format!("plan -f . --base HEAD {more}").trim_end())
    }

    #[track_caller]
    pub fn counts(&self, least: u64, most: Option<u64>) -> Ran {
        let text = self.plan_all("");
        assert_eq!(self.plan_all("-o json").bounds(), (least, most), "{}", text.stdout);
        text
    }

    #[track_caller]
    pub fn counts_exactly(&self, machines: u64) -> Ran {
        self.counts(machines, Some(machines))
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn copy(&self, from: &Path, to: &str) {
        if from.is_file() {
            return self.write(to, fs::read_to_string(from).unwrap());
        }
        for child in children(from) {
            self.copy(&child, &format!("{to}/{}", child.file_name().unwrap().display()));
        }
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    pub fn remove(&self, file: &str) {
        fs::remove_file(self.path(file)).unwrap();
    }

    /// Replaces the first `old`.
    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "{file} lacks {old}");
        self.write(file, text.replacen(old, new, 1));
    }

    pub fn edit_both(&self, file: &str, old: &str, new: &str) {
        ["old", "new"].iter().for_each(|side| self.edit(&format!("{side}/{file}"), old, new));
    }

    /// The line of the first `text`.
    pub fn line_of(&self, file: &str, text: &str) -> usize {
        self.read(file).lines().position(|line| line.contains(text)).unwrap() + 1
    }

    /// Its `PATH` has the plugin, kubectl, kustomize, Helm 4, Lua and Git.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let own = [Path::new(CAPX).parent().unwrap().to_owned(), Program::Kubectl.dir().unwrap()];
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(own.into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_clear().env("HOME", self.0.path()).env("PATH", path);
        command
    }

    /// `words` are split at spaces.
    pub fn run(&self, program: &str, words: &str) -> Ran {
        run(self.command(program).args(words.split(' ')), "")
    }

    pub fn capx(&self, words: &str) -> Ran {
        self.run(CAPX, words)
    }

    /// The plan from `old/` to `new/`.
    pub fn plan(&self, more: &str) -> Ran {
        self.capx(format!("plan -f new --base old {more}").trim_end())
    }

    pub fn bounds(&self) -> (u64, Option<u64>) {
        self.plan("-o json").bounds()
    }

    #[track_caller]
    pub fn replaces(&self, machines: u64) -> Ran {
        assert_eq!(self.bounds(), (machines, Some(machines)), "{}", self.plan("").stdout);
        self.plan("")
    }

    /// `check` and `plan` both refuse `new/`.
    #[track_caller]
    pub fn refuses(&self, flags: &str, text: &str) {
        self.plan(flags).exits(1).says("refused: ").says(text);
        self.capx(format!("check -f new {flags}").trim_end()).exits(1).says(text);
    }

    pub fn append(&self, file: &str, text: &str) {
        self.write(file, self.read(file) + text);
    }

    pub fn commit(&self) {
        for words in ["init -q", "add -A", "-c user.name=test -c user.email=test@example.com commit -qm edit"] {
            self.run("git", words).exits(0);
        }
    }
}

pub fn run(command: &mut Command, stdin: &str) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code(), stdout, stderr }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text} in {}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "{text} in {}{}", self.stdout, self.stderr);
        self
    }

    /// It exits 2 and prints no result.
    #[track_caller]
    pub fn fails_with(self, text: &str) -> Self {
        assert_eq!(self.stdout, "");
        self.exits(2).says(text)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    pub fn objects(self) -> Vec<Object> {
        let documents = capx_manifest::read("stdout", self.exits(0).stdout.as_bytes()).unwrap();
        documents.into_iter().map(|document| document.object).collect()
    }

    /// The least and the most machines that a plan's JSON replaces.
    pub fn bounds(&self) -> (u64, Option<u64>) {
        let summary = &self.json()["summary"];
        assert_eq!(summary["refusals"], 0, "{}", self.stdout);
        let bounds = (summary["machinesReplaced"].as_u64().unwrap(), summary["atMost"].as_u64());
        assert_eq!(summary["atLeast"], bounds.1 != Some(bounds.0), "{summary}");
        bounds
    }

    /// The descriptions of the steps of all clusters in a plan's JSON.
    pub fn steps(&self) -> Vec<String> {
        let report = self.json();
        let steps = report["clusters"].as_array().unwrap().iter().flat_map(|it| it["steps"].as_array().unwrap());
        steps.map(|step| step["description"].as_str().unwrap().to_owned()).collect()
    }
}

#[track_caller]
pub fn find<'a>(objects: &'a [Object], kind: &str, name: &str) -> &'a Object {
    objects.iter().find(|it| it.kind() == kind && it.name() == name).unwrap_or_else(|| panic!("no {kind} {name}"))
}

/// `metadata` is the inside of a flow map, and `rest` is further top-level fields.
pub fn manifest(api_version: &str, kind: &str, metadata: &str, rest: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{{metadata}}}\n{rest}\n")
}

/// Copies of the class's example Cluster, with long names, on both sides. Each gets a label of its own.
pub fn relabel_many(workspace: &Workspace, count: usize) {
    let cluster = workspace.read("old/cluster.yaml");
    for side in ["old", "new"] {
        let metadata = |number: usize| format!("name: {number:0>60}x\n  labels: {{side: {side}-{number}}}");
        let fleet: String =
            (0..count).map(|number| cluster.replace("name: demo", &metadata(number)) + "---\n").collect();
        workspace.write(&format!("{side}/fleet.yaml"), fleet);
    }
}
