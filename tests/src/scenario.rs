//! One test's world: a namespace, a Git repository, and the programs that act on them.

use std::ffi::OsStr;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::{env, fs, thread};

use capx_sandbox::{
    Api, BareServer, Crds, Instance, MachineRecord, Object, Program, Request, Sandbox, Server, free_port, isolated,
};
use tempfile::TempDir;

use crate::clusters::PlainCluster;
use crate::eventually::{PATIENCE, eventually};
use crate::repo::Repo;
use crate::run::{Run, binary, binary_dir};
use crate::sidecar::Sidecar;
use crate::{examples, install, settled};

/// Started by the first scenario that needs it. Its processes end with the test binary.
static SANDBOX: LazyLock<anyhow::Result<Sandbox>> = LazyLock::new(Sandbox::attach_or_start);

enum Backend {
    Shared(&'static Sandbox),
    Own(Box<Sandbox>),
    Bare(Box<BareServer>),
}

impl Backend {
    fn sandbox(&self) -> Option<&Sandbox> {
        match self {
            Self::Shared(sandbox) => Some(sandbox),
            Self::Own(sandbox) => Some(sandbox),
            Self::Bare(_) => None,
        }
    }

    fn server(&self) -> &Server {
        match self {
            Self::Shared(sandbox) => sandbox.server(),
            Self::Own(sandbox) => sandbox.server(),
            Self::Bare(bare) => bare.server(),
        }
    }
}

pub struct Scenario {
    /// Unique in the sandbox. It names the namespace, the first cluster, and the user that capx runs as.
    pub name: String,
    pub repo: Repo,
    /// What the plugin uses: an audited administrator's.
    pub kubeconfig: PathBuf,
    sidecar_kubeconfig: OnceLock<PathBuf>,
    backend: Backend,
    home: TempDir,
    sidecars: AtomicU32,
}

impl Scenario {
    /// A scenario on the real controllers. `topic` is a short lower-case name.
    pub fn new(topic: &str) -> Self {
        match &*SANDBOX {
            Ok(sandbox) => Self::on(Backend::Shared(sandbox), topic),
            Err(error) => panic!("no sandbox: {error:?}"),
        }
    }

    /// A scenario on an API server of its own, with these CRDs and no controllers.
    pub fn bare(topic: &str, crds: &[Crds]) -> Self {
        Self::on(Backend::Bare(Box::new(BareServer::start(crds).unwrap())), topic)
    }

    /// Two scenarios of one name, each on a management cluster of its own, between which clusters can move.
    pub fn pair(topic: &str) -> [Self; 2] {
        let first = Sandbox::start().unwrap();
        let second = Sandbox::start_beside(&first).unwrap();
        let first = Self::on(Backend::Own(Box::new(first)), topic);
        let second = Self::in_namespace(Backend::Own(Box::new(second)), first.name.clone());
        [first, second]
    }

    fn on(backend: Backend, topic: &str) -> Self {
        Self::in_namespace(backend, format!("{topic}-{:05x}", RandomState::new().hash_one(topic) >> 44))
    }

    fn in_namespace(backend: Backend, name: String) -> Self {
        backend.server().api().create_namespace(&name).unwrap();
        let kubeconfig = backend.server().kubeconfig_for_user(&name, Some("system:masters"), &name).unwrap();
        let home = tempfile::Builder::new().prefix("capx-scenario-").tempdir().unwrap();
        let repo = Repo::init(home.path().join("repo"));
        Self { name, repo, kubeconfig, sidecar_kubeconfig: OnceLock::new(), backend, home, sidecars: AtomicU32::new(0) }
    }

    /// `NAME-suffix`, as in `named("workers")` or `named("control-plane")`.
    pub fn named(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.name)
    }

    /// A scratch directory outside the repository, and the home of every program that the scenario runs.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Writes a file outside the repository, and gives its path.
    pub fn file(&self, name: &str, text: &str) -> String {
        let path = self.home().join(name);
        fs::write(&path, text).unwrap();
        path.display().to_string()
    }

    pub fn server(&self) -> &Server {
        self.backend.server()
    }

    pub fn api(&self) -> &Api {
        self.server().api()
    }

    #[track_caller]
    pub fn sandbox(&self) -> &Sandbox {
        self.backend.sandbox().expect("a bare scenario has no controllers")
    }

    #[track_caller]
    pub fn bare_server(&mut self) -> &mut BareServer {
        match &mut self.backend {
            Backend::Bare(bare) => bare,
            _ => panic!("the scenario is not on a bare server"),
        }
    }

    pub fn plain_cluster(&self) -> PlainCluster {
        PlainCluster::new(&self.name, &self.name)
    }

    /// Copies a directory of `examples/` into the working tree, with the scenario's name for `demo` and `default`.
    pub fn copy_example(&self, example: &str) {
        for (file, text) in examples::files(example, &self.name, &self.name) {
            self.repo.write(&file, text);
        }
    }

    /// A live object of the namespace, which must exist.
    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Object {
        match self.find(kind, name) {
            Some(object) => object,
            None => panic!("there is no {kind} {name}"),
        }
    }

    #[track_caller]
    pub fn find(&self, kind: &str, name: &str) -> Option<Object> {
        self.api().get(kind, &self.name, name).unwrap()
    }

    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Object> {
        self.api().list(kind, &self.name).unwrap()
    }

    /// Every Machine that the namespace ever had, oldest first.
    #[track_caller]
    pub fn machines(&self) -> Vec<MachineRecord> {
        self.sandbox().machines(&self.name).unwrap()
    }

    /// Every Machine that one control plane or pool ever had, oldest first.
    #[track_caller]
    pub fn machines_of(&self, owner: &str) -> Vec<MachineRecord> {
        self.machines().into_iter().filter(|machine| machine.owner == owner).collect()
    }

    /// Every bastion that the first cluster ever had in EC2, oldest first.
    #[track_caller]
    pub fn bastions(&self) -> Vec<Instance> {
        self.sandbox().ec2().bastions(&self.name).unwrap()
    }

    /// Every request that the plugin and the sidecar made.
    #[track_caller]
    pub fn requests(&self) -> Vec<Request> {
        self.server().requests(&self.name).unwrap()
    }

    /// Waits until the real controllers have finished with the *live* specs, which may lag behind Git.
    #[track_caller]
    pub fn wait_until_settled(&self) {
        eventually("Cluster API to settle", PATIENCE, || settled::check(self.api(), &self.name));
    }

    /// On a bare server, plays controllers that have finished with the live specs.
    #[track_caller]
    pub fn finish_rollouts(&self) {
        capx_sandbox::finish_rollouts(self.api(), &self.name).unwrap();
    }

    /// A command that runs in the repository with a cleared environment. It gets `KUBECONFIG`, and on its `PATH` this
    /// workspace's binaries, kubectl, kustomize, Helm 4 and Lua.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let path = [binary_dir(), Program::Kubectl.dir().unwrap(), "/usr/bin".into(), "/bin".into()];
        let mut command = isolated(program, self.home());
        command.current_dir(self.repo.path()).env("PATH", env::join_paths(path).unwrap());
        command.env("KUBECONFIG", &self.kubeconfig).env("TMPDIR", self.home());
        command
    }

    /// Runs kubectl in the namespace, as the unaudited administrator.
    pub fn kubectl(&self, args: &[&str]) -> Run {
        let mut kubectl = self.command(Program::Kubectl.path().unwrap());
        Run::of(kubectl.env("KUBECONFIG", self.server().kubeconfig()).args(["--namespace", &self.name]).args(args))
    }

    /// Runs `kubectl-capx` with just these arguments. The kubeconfig's namespace is the scenario's.
    pub fn capx(&self, args: &[&str]) -> Run {
        Run::of(self.command(binary("kubectl-capx")).args(args))
    }

    /// The same audited user as the plugin's, with only the roles in `deploy/rbac.yaml`. The first call installs those
    /// and capx's CRDs.
    pub fn sidecar_kubeconfig(&self) -> &Path {
        self.sidecar_kubeconfig.get_or_init(|| {
            install::definitions(self.api());
            install::grant(self.api(), "rbac.yaml", &self.name);
            self.server().kubeconfig_for_user(&self.name, None, &self.name).unwrap()
        })
    }

    /// Gives the sidecar the opt-in role for pass-through objects.
    pub fn allow_pass_through(&self) {
        install::grant(self.api(), "pass-through-rbac.yaml", &self.name);
    }

    /// Gives the sidecar the opt-in role for `capx.dev/roll-on-content`.
    pub fn allow_reading_secrets(&self) {
        install::grant(self.api(), "content-rbac.yaml", &self.name);
    }

    /// Starts a sidecar that follows the repository. `extra` adds flags, or overrides the default ones.
    pub fn sidecar(&self, extra: &[&str]) -> Sidecar {
        let url = self.repo.url();
        let source = [("--repo", url.as_str()), ("--ref", Repo::BRANCH), ("--path", "."), ("--interval", "1s")];
        self.spawn_sidecar(self.sidecar_command(&with_defaults(&source, extra)))
    }

    /// The sidecar's command line without a source: `args`, and defaults for `--listen`, `--kubeconfig` and
    /// `--namespace`.
    pub fn sidecar_command(&self, args: &[&str]) -> Command {
        let address = format!("127.0.0.1:{}", free_port().unwrap());
        let kubeconfig = self.sidecar_kubeconfig().to_str().unwrap();
        let defaults = [("--listen", address.as_str()), ("--kubeconfig", kubeconfig), ("--namespace", &self.name)];
        let mut command = self.command(binary("capx-sidecar"));
        command.current_dir(self.home()).args(with_defaults(&defaults, args));
        command
    }

    pub fn spawn_sidecar(&self, command: Command) -> Sidecar {
        Sidecar::spawn(command, &self.sidecar_log(self.sidecars.fetch_add(1, Ordering::Relaxed)))
    }

    fn sidecar_log(&self, number: u32) -> PathBuf {
        self.home().join(format!("sidecar-{number}.log"))
    }

    fn explain_failure(&self) {
        for number in 0..self.sidecars.load(Ordering::Relaxed) {
            let log = fs::read_to_string(self.sidecar_log(number)).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- sidecar {number}\n{}", lines[lines.len().saturating_sub(60)..].join("\n"));
        }
        for rollout in self.api().list("ClusterRollout", &self.name).unwrap_or_default() {
            eprintln!("--- ClusterRollout {}\n{}", rollout.name(), rollout.0["status"]);
        }
        if let Some(sandbox) = self.backend.sandbox() {
            eprintln!("--- machines");
            for machine in sandbox.machines(&self.name).unwrap_or_default() {
                eprintln!("{machine:?}");
            }
            eprintln!("--- the controllers' last errors\n{}", sandbox.controller_errors(&self.name, 3));
        }
    }
}

impl Drop for Scenario {
    fn drop(&mut self) {
        if thread::panicking() {
            self.explain_failure();
        }
        if let Backend::Shared(sandbox) = self.backend
            && let Err(error) = sandbox.discard_namespace(&self.name)
        {
            eprintln!("the namespace {} is left over: {error:#}", self.name);
        }
    }
}

fn with_defaults<'a>(defaults: &[(&'a str, &'a str)], args: &[&'a str]) -> Vec<&'a str> {
    let missing = defaults.iter().filter(|(flag, _)| !args.contains(flag));
    missing.flat_map(|(flag, value)| [*flag, *value]).chain(args.iter().copied()).collect()
}
