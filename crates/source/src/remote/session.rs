//! Talking to the server.

use std::fs;

use git2::{
    AutotagOption, Cred, CredentialType, Direction, ErrorClass, ErrorCode, FetchOptions, Oid, ProxyOptions,
    RemoteCallbacks, RemoteHead, RemoteRedirect, Repository,
};

use super::deadline::Deadline;
use super::settings::{Settings, Transport};
use super::stream::Enforcement;
use super::{FetchError, RemoteConfig, clone};
use crate::display_url;

#[derive(Clone, Copy)]
pub(super) enum Want {
    /// The configured branch or tag.
    Reference,
    Commit(Oid),
    /// Every branch and tag, in full.
    History,
}

pub(super) struct Session {
    config: RemoteConfig,
    token: Option<String>,
    depth: i32,
    deadline: Deadline,
    _enforcement: Enforcement,
    _settings: Settings,
}

impl Session {
    pub fn start(config: &RemoteConfig, depth: usize) -> Result<Self, FetchError> {
        let unreadable = |role, path: &_| {
            let path = std::path::PathBuf::clone(path);
            move |cause| FetchError::CredentialFile { role, path, cause }
        };
        let token = config.token_file.as_ref().map(|path| fs::read_to_string(path).map_err(unreadable("token", path)));
        let token = token.transpose()?.map(|token| token.trim().to_owned());
        if let Some(path) = &config.ssh_key_file {
            fs::File::open(path).map_err(unreadable("SSH key", path))?;
        }
        let settings = Settings::apply(config)?;
        let deadline = Deadline::after(config.timeout);
        Ok(Self {
            config: config.clone(),
            token,
            depth: depth.try_into().unwrap_or(i32::MAX),
            deadline,
            _enforcement: Enforcement::of(deadline),
            _settings: settings,
        })
    }

    /// The id of the object that was wanted, if the remote has one.
    pub fn fetch(&self, repository: &Repository, want: Want) -> Result<Option<Oid>, FetchError> {
        let shallow = Transport::of(&self.config.url) != Transport::File && !matches!(want, Want::History);
        let result = match self.exchange(repository, want, shallow) {
            Err(FetchError::Download { cause, .. }) if shallow && cause.contains("shallow") => {
                self.exchange(repository, want, false)
            }
            result => result,
        };
        match result {
            // A connection that is cut can look like any fault, even a refused key.
            Err(_) | Ok(None) if self.deadline.has_passed() => {
                Err(FetchError::Timeout { url: display_url(&self.config.url), timeout: self.config.timeout })
            }
            result => result,
        }
    }

    fn exchange(&self, repository: &Repository, want: Want, shallow: bool) -> Result<Option<Oid>, FetchError> {
        // libgit2 keeps pointers to these options until the connection closes.
        let mut options = FetchOptions::new();
        options.remote_callbacks(self.callbacks()).proxy_options(proxy()).follow_redirects(RemoteRedirect::None);
        options.download_tags(AutotagOption::None).depth(if shallow { self.depth } else { 0 });

        let unreachable = |error| FetchError::connection(&self.config, &error);
        let mut remote = repository.remote_anonymous(&self.config.url).map_err(unreachable)?;
        let mut connection =
            remote.connect_auth(Direction::Fetch, Some(self.callbacks()), Some(proxy())).map_err(unreachable)?;
        let (id, refspecs) = match want {
            Want::Reference => match self.find(connection.list().map_err(unreachable)?)? {
                None => return Ok(None),
                Some(head) if clone::commit(repository, head.oid()).is_ok() => return Ok(Some(head.oid())),
                Some(head) => (Some(head.oid()), vec![format!("+{}:refs/wanted", head.name())]),
            },
            Want::Commit(id) => (Some(id), vec![id.to_string()]),
            Want::History => (None, vec!["+refs/heads/*:refs/heads/*".into(), "+refs/tags/*:refs/tags/*".into()]),
        };
        connection
            .remote()
            .download(&refspecs, Some(&mut options))
            .map_err(|error| FetchError::download(&self.config, &error))?;
        Ok(id)
    }

    fn find<'h, 'r>(&self, heads: &'h [RemoteHead<'r>]) -> Result<Option<&'h RemoteHead<'r>>, FetchError> {
        let reference = &self.config.reference;
        let named = |prefix: &str| heads.iter().find(|head| head.name().strip_prefix(prefix) == Some(reference));
        match (named("").or(named("refs/")), named("refs/heads/"), named("refs/tags/")) {
            // Whoever may push a tag must not be able to take a branch's place.
            (None, Some(_), Some(_)) => {
                Err(FetchError::AmbiguousReference { url: display_url(&self.config.url), reference: reference.clone() })
            }
            (full, branch, tag) => Ok(full.or(branch).or(tag)),
        }
    }

    fn callbacks(&self) -> RemoteCallbacks<'_> {
        let mut callbacks = RemoteCallbacks::new();
        let mut offered = false;
        callbacks.credentials(move |_, user_in_url, allowed| {
            let user = user_in_url.or(self.config.username.as_deref()).unwrap_or("git");
            if allowed.contains(CredentialType::USERNAME) {
                return Cred::username(user);
            }
            let denied = |cause| Err(git2::Error::new(ErrorCode::Auth, ErrorClass::Callback, cause));
            // libgit2 asks again after each refusal, without end.
            if std::mem::replace(&mut offered, true) {
                return denied("the credentials were not accepted");
            }
            match (allowed.contains(CredentialType::SSH_KEY), &self.config.ssh_key_file, &self.token) {
                (true, Some(key), _) => Cred::ssh_key(user, None, key, None),
                (true, None, _) => Cred::ssh_key_from_agent(user),
                (false, _, Some(token)) => Cred::userpass_plaintext(user, token),
                (false, _, None) => denied("it asks for credentials"),
            }
        });
        // For the work that needs no connection: a local repository, and resolving deltas.
        callbacks.transfer_progress(|_| !self.deadline.has_passed()).sideband_progress(|_| !self.deadline.has_passed());
        callbacks
    }
}

/// As Git does: from its configuration, `https_proxy` and `no_proxy`.
fn proxy() -> ProxyOptions<'static> {
    let mut options = ProxyOptions::new();
    options.auto();
    options
}
