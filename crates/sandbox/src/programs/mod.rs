//! The pinned programs that the sandbox runs, each installed into the cache on first use.

mod cache;
mod conda;
pub(crate) mod go;
mod host;
mod moto;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc;
use std::{env, thread};

use anyhow::Result;

pub use host::openssl_variables;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Etcd,
    KubeApiserver,
    KubeControllerManager,
    Kubectl,
    Kustomize,
    Helm4,
    Helm3,
    /// Lua 5.1, the dialect of Argo CD's health checks.
    Lua,
    Moto,
    Sops,
    AgeKeygen,
    Gitea,
    Clusterctl,
    Krew,
    /// Judges an edit with Cluster API's own code. `tools/oracle/main.go` describes its protocol.
    Oracle,
}

impl Program {
    /// The executable, installed if need be.
    pub fn path(self) -> Result<PathBuf> {
        Ok(self.dir()?.join(match self {
            Self::Etcd => "etcd",
            Self::KubeApiserver => "kube-apiserver",
            Self::KubeControllerManager => "kube-controller-manager",
            Self::Kubectl => "kubectl",
            Self::Kustomize => "kustomize",
            Self::Helm4 | Self::Helm3 => "helm",
            Self::Lua => "lua",
            Self::Moto => "moto_server",
            Self::Sops => "sops",
            Self::AgeKeygen => "age-keygen",
            Self::Gitea => "gitea",
            Self::Clusterctl => "clusterctl",
            Self::Krew => "krew",
            Self::Oracle => "oracle",
        }))
    }

    /// The directory to put on `PATH`. kubectl, kustomize, Helm 4 and Lua share one.
    pub fn dir(self) -> Result<PathBuf> {
        let prefix = match self {
            Self::Oracle => return go::oracle_dir(),
            Self::Clusterctl => return go::CLUSTERCTL.dir(),
            Self::Krew => return go::KREW.dir(),
            Self::Helm3 => conda::HELM_3.prefix(),
            Self::Moto => moto::venv(),
            Self::Gitea => conda::GITEA.prefix(),
            Self::Sops | Self::AgeKeygen => conda::SOPS.prefix(),
            _ => conda::KUBERNETES.prefix(),
        };
        Ok(prefix?.join("bin"))
    }
}

/// What tests need on `PATH`: kubectl, kustomize, Helm 4 and Lua, and OpenSSH and curl if the machine lacks them.
pub fn search_path() -> Result<OsString> {
    Ok(env::join_paths([Program::Kubectl.dir()?].into_iter().chain(host::missing_from_path()?))?)
}

/// Installs what a sandbox runs and is not yet in the cache. `for_tests` adds what only tests run.
pub fn set_up(for_tests: bool) -> Result<()> {
    let mut controllers = vec![&go::CORE, &go::KUBEADM_BOOTSTRAP, &go::KUBEADM_CONTROL_PLANE, &go::AWS];
    let (mut fetched, mut built) = (vec![Program::Kubectl, Program::Moto], Vec::new());
    if for_tests {
        controllers.push(&go::FLUX);
        fetched.extend([Program::Helm3, Program::Sops, Program::Gitea]);
        built.extend([Program::Oracle, Program::Clusterctl, Program::Krew]);
    }
    let (sender, outcomes) = mpsc::channel();
    // Fetching waits on the network, and building on the processor. The first to fail ends the wait.
    let (fetch_sender, to_fetch) = (sender.clone(), controllers.clone());
    thread::spawn(move || fetch_sender.send(fetch(&fetched, &to_fetch)));
    thread::spawn(move || sender.send(build(&controllers, &built)));
    (0..2).try_for_each(|_| outcomes.recv()?)?;
    if for_tests { search_path().map(drop) } else { Ok(()) }
}

fn fetch(programs: &[Program], controllers: &[&go::Tool]) -> Result<()> {
    programs.iter().try_for_each(|program| program.dir().map(drop))?;
    controllers.iter().try_for_each(|tool| tool.manifests().map(drop))
}

fn build(controllers: &[&go::Tool], programs: &[Program]) -> Result<()> {
    controllers.iter().try_for_each(|tool| tool.dir().map(drop))?;
    programs.iter().try_for_each(|program| program.dir().map(drop))
}
