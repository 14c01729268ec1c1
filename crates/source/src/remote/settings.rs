//! Trusted CAs and known hosts, which libgit2 has only as settings of the whole process.

use std::ffi::{CString, c_int};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs, io};

use tempfile::TempDir;

use super::{FetchError, RemoteConfig};

/// Held throughout a fetch, so that no connection is open while a setting changes. It keeps the CA files loaded so far.
static NETWORK: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Transport {
    File,
    Ssh,
    Other,
}

impl Transport {
    pub fn of(url: &str) -> Self {
        match url.split_once("://") {
            Some(("file", _)) => Self::File,
            Some((scheme, _)) if scheme.contains("ssh") => Self::Ssh,
            Some(_) => Self::Other,
            None if url.contains(':') && !Path::new(url).is_dir() => Self::Ssh,
            None => Self::File,
        }
    }
}

pub(super) struct Settings {
    _home: Option<TempDir>,
    _exclusive: Option<MutexGuard<'static, Vec<Vec<u8>>>>,
}

impl Settings {
    pub fn apply(config: &RemoteConfig) -> Result<Self, FetchError> {
        let transport = Transport::of(&config.url);
        if transport == Transport::File {
            return Ok(Self { _home: None, _exclusive: None });
        }
        let mut loaded = NETWORK.lock().unwrap_or_else(PoisonError::into_inner);
        let unusable = |role, path: &Path, cause| FetchError::CredentialFile { role, path: path.into(), cause };
        if let Some(path) = &config.ca_file {
            trust(path, &mut loaded).map_err(|cause| unusable("CA", path, cause))?;
        }
        let file = config.known_hosts_file.as_deref();
        let home = (transport == Transport::Ssh).then(|| known_hosts(file).and_then(|hosts| home_with(&hosts)));
        let home = home
            .transpose()
            .map_err(|cause| unusable("known_hosts", file.unwrap_or("~/.ssh/known_hosts".as_ref()), cause))?;
        Ok(Self { _home: home, _exclusive: Some(loaded) })
    }
}

fn trust(path: &Path, loaded: &mut Vec<Vec<u8>>) -> io::Result<()> {
    let pem = fs::read(path)?;
    if !loaded.contains(&pem) {
        // SAFETY: only connections read the trust store, and `loaded` is borrowed from NETWORK.
        unsafe { git2::opts::set_ssl_cert_file(path) }.map_err(|error| io::Error::other(error.message().to_owned()))?;
        loaded.push(pem);
    }
    Ok(())
}

fn known_hosts(file: Option<&Path>) -> io::Result<String> {
    let text = match file {
        Some(file) => fs::read_to_string(file)?,
        None => {
            let files = [
                env::home_dir().map(|home| home.join(".ssh/known_hosts")),
                Some(PathBuf::from("/etc/ssh/ssh_known_hosts")),
            ];
            files.iter().flatten().filter_map(|file| fs::read_to_string(file).ok()).collect::<Vec<_>>().join("\n")
        }
    };
    // libssh2 knows no markers: it would trust a revoked key, and it gives up on a file with one odd line.
    let lines: Vec<Vec<_>> = text.lines().map(|line| line.split_whitespace().collect()).collect();
    let revoked: Vec<_> =
        lines.iter().filter(|words| words.first() == Some(&"@revoked")).filter_map(|words| words.get(3)).collect();
    let entry = |words: &Vec<&str>| match words.as_slice() {
        [hosts, algorithm, key, ..] if !hosts.starts_with(['#', '@']) && !revoked.contains(&key) => {
            Some(format!("{hosts} {algorithm} {key}\n"))
        }
        _ => None,
    };
    Ok(lines.iter().filter_map(entry).collect())
}

/// libgit2 reads known hosts only from its home directory. Checking the key ourselves would not do,
/// since libgit2 also picks from that file which type of key to ask the server for.
fn home_with(known_hosts: &str) -> io::Result<TempDir> {
    let home = tempfile::Builder::new().prefix("capx-ssh-").tempdir()?;
    fs::create_dir(home.path().join(".ssh"))?;
    fs::write(home.path().join(".ssh/known_hosts"), known_hosts)?;
    let path = CString::new(home.path().as_os_str().as_encoded_bytes())?;
    libgit2_sys::init();
    // SAFETY: the option takes one C string, which libgit2 copies. The caller holds NETWORK.
    match unsafe { libgit2_sys::git_libgit2_opts(libgit2_sys::GIT_OPT_SET_HOMEDIR as c_int, path.as_ptr()) } {
        0 => Ok(home),
        _ => Err(io::Error::other("libgit2 did not take the file")),
    }
}
