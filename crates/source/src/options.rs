//! How kustomizations and charts are built.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Options {
    pub helm: HelmOptions,
    /// For each run of kustomize or helm.
    pub build_timeout: Duration,
    /// Where to look for those programs, in place of `PATH`.
    pub search_path: Option<OsString>,
}

impl Default for Options {
    fn default() -> Self {
        Self { helm: HelmOptions::default(), build_timeout: Duration::from_secs(300), search_path: None }
    }
}

#[derive(Clone, Debug, Default)]
pub struct HelmOptions {
    /// Helm's own default is `release-name`.
    pub release: Option<String>,
    /// `default` if unset, whatever the kubeconfig says.
    pub namespace: Option<String>,
    /// Values files, named like the other paths of the same source.
    pub values: Vec<PathBuf>,
    /// `KEY=VALUE`, as for `helm --set`.
    pub set: Vec<String>,
}
