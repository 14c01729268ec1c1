//! The pinned programs that the sandbox runs, each installed into the cache on first use.

mod cache;
mod conda;
pub(crate) mod go;
mod moto;

use std::path::PathBuf;

use anyhow::Result;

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
            Self::Oracle => "oracle",
        }))
    }

    /// The directory to put on `PATH`. kubectl, kustomize, Helm 4 and Lua share one.
    pub fn dir(self) -> Result<PathBuf> {
        let prefix = match self {
            Self::Oracle => return go::oracle_dir(),
            Self::Helm3 => conda::HELM_3.prefix(),
            Self::Moto => moto::venv(),
            Self::Gitea => conda::GITEA.prefix(),
            Self::Sops | Self::AgeKeygen => conda::SOPS.prefix(),
            _ => conda::KUBERNETES.prefix(),
        };
        Ok(prefix?.join("bin"))
    }
}

/// Installs all that is not yet in the cache.
pub fn set_up(with_flux: bool) -> Result<()> {
    for program in
        [Program::Kubectl, Program::Helm3, Program::Moto].into_iter().chain(with_flux.then_some(Program::Sops))
    {
        program.path()?;
    }
    let flux = with_flux.then_some(&go::FLUX);
    for tool in [&go::CORE, &go::KUBEADM_BOOTSTRAP, &go::KUBEADM_CONTROL_PLANE, &go::AWS].into_iter().chain(flux) {
        tool.manifests()?;
        tool.executable()?;
    }
    if with_flux {
        Program::Oracle.path()?;
        Program::Gitea.path()?;
    }
    Ok(())
}
