//! Programs from conda-forge.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::{cache, host};

pub(super) struct Environment {
    name: &'static str,
    packages: &'static [&'static str],
}

pub(super) const KUBERNETES: Environment = Environment {
    name: "kubernetes",
    packages: &[
        "etcd==3.4.16",
        "kubernetes-server==1.34.3",
        "kubernetes-client==1.34.3",
        "kustomize==5.8.1",
        "kubernetes-helm==4.2.0",
        "lua==5.1.5",
    ],
};

pub(super) const HELM_3: Environment = Environment { name: "helm3", packages: &["kubernetes-helm==3.19.0"] };

pub(super) const SOPS: Environment = Environment { name: "sops", packages: &["go-sops==3.13.1", "age==1.3.1"] };

pub(super) const GITEA: Environment = Environment { name: "gitea", packages: &["gitea==1.25.5"] };

pub(super) const GO: Environment = Environment { name: "go", packages: &["go-nocgo==1.26.3"] };

pub(super) const PYTHON: Environment = Environment { name: "python", packages: &["python==3.12.15"] };

pub(super) const OPENSSL: Environment = Environment { name: "openssl", packages: &["libopenssl-static==3.6.4"] };

pub(super) const OPENSSH: Environment = Environment { name: "openssh", packages: &["openssh==10.5p1"] };

pub(super) const CURL: Environment = Environment { name: "curl", packages: &["curl==8.23.0"] };

impl Environment {
    pub fn prefix(&self) -> Result<PathBuf> {
        let progress = format!("fetching {} from conda-forge", self.packages.join(", "));
        cache::entry(self.name, self.packages, &progress, |prefix| {
            let client = host::find(&["micromamba", "mamba", "conda"]);
            let mut create = Command::new(client.context("found no micromamba, mamba or conda on PATH")?);
            // Two runs of conda can spoil the package cache that they share.
            let _lock = cache::lock("conda", "finish with conda")?;
            create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
            create.arg(prefix).args(self.packages);
            cache::run(create).map(drop)
        })
    }
}
