//! A working directory that goes away with its owner, even one that is killed.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

const TMPFS: &CStr = c"/dev/shm";
const ROOM_NEEDED: u128 = 2 << 30;

pub(crate) struct Scratch {
    path: PathBuf,
    janitor: Child,
}

impl Scratch {
    /// Prefers memory, where etcd's fsync costs nothing.
    pub fn new() -> Result<Self> {
        let parent = if tmpfs_has_room() { TMPFS.to_str()?.into() } else { std::env::temp_dir() };
        let path = tempfile::Builder::new()
            .prefix("capx-sandbox-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir_in(parent)?
            .keep();
        // The pipe closes when this process ends. The second try catches a last write by a dying child.
        let janitor = Command::new("sh")
            .args(["-c", r#"read -r _; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }"#])
            .arg(&path)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("starting sh")?;
        Ok(Self { path, janitor })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.janitor.wait();
    }
}

fn tmpfs_has_room() -> bool {
    let mut stats = MaybeUninit::<libc::statvfs>::uninit();
    // SAFETY: the path is a C string, and `stats` is read only after statvfs has filled it.
    let stats = unsafe { (libc::statvfs(TMPFS.as_ptr(), stats.as_mut_ptr()) == 0).then(|| stats.assume_init()) };
    stats.is_some_and(|stats| u128::from(stats.f_bavail) * u128::from(stats.f_frsize) >= ROOM_NEEDED)
}
