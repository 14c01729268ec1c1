//! Why a fetch failed. No message holds a credential.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use thiserror::Error;

use super::RemoteConfig;
use crate::{display_url, redact};

#[derive(Debug, Error)]
pub enum FetchError {
    #[error("cannot use the {role} file {path}: {cause}")]
    CredentialFile { role: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot reach {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error(
        "{url} did not answer within {timeout:?}, or not in full; check the server and the network, or allow more time"
    )]
    Timeout { url: String, timeout: Duration },
    #[error("{url} refused access: {cause}; check the token or SSH key, and that it may read this repository")]
    Denied { url: String, cause: String },
    #[error("the certificate of {url} is not trusted: {cause}; give its CA in a CA file")]
    Certificate { url: String, cause: String },
    #[error(
        "the host key of {url} is not in known_hosts, or has changed; verify what `ssh-keyscan` prints, and add it"
    )]
    HostKey { url: String },
    #[error("{url} has no branch, tag or commit `{reference}`; check the name")]
    UnknownReference { url: String, reference: String },
    #[error("{url} has both a branch and a tag `{reference}`; write refs/heads/{reference} or refs/tags/{reference}")]
    AmbiguousReference { url: String, reference: String },
    #[error("cannot fetch from {url}: {cause}")]
    Download { url: String, cause: String },
}

impl FetchError {
    pub(super) fn download(config: &RemoteConfig, error: &git2::Error) -> Self {
        Self::Download { url: display_url(&config.url), cause: cause(config, error) }
    }

    pub(super) fn connection(config: &RemoteConfig, error: &git2::Error) -> Self {
        use git2::{ErrorClass, ErrorCode};
        let (url, cause) = (display_url(&config.url), cause(config, error));
        match (error.code(), error.class()) {
            (ErrorCode::Certificate, ErrorClass::Ssh) => Self::HostKey { url },
            (ErrorCode::Certificate, _) => Self::Certificate { url, cause },
            (ErrorCode::Auth, _) => Self::Denied { url, cause },
            (_, ErrorClass::Http) if cause.ends_with("403") => Self::Denied { url, cause },
            (_, ErrorClass::Ssh) if cause.contains("authenticate") => Self::Denied { url, cause },
            _ => Self::Unreachable { url, cause },
        }
    }
}

fn cause(config: &RemoteConfig, error: &git2::Error) -> String {
    redact::secrets_of(&config.url, error.message().trim())
}
