//! Child processes that see nothing of the user's environment and never outlive this process.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{LazyLock, mpsc};
use std::thread;

use anyhow::{Context, Result, bail};

use crate::wait::{START_TIMEOUT, wait_for};

/// A command with an empty environment and `home` as its home and working directory, so that it can find
/// neither the user's AWS credentials nor their kubeconfig.
pub fn isolated(program: impl AsRef<OsStr>, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("HOME", home).current_dir(home).stdin(Stdio::null());
    command
}

/// A child that is killed when this value is dropped or this process dies.
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Starts `command`, appending both its output streams to the file `log`.
    pub fn spawn(mut command: Command, log: &Path) -> Result<Self> {
        let file = File::options().create(true).append(true).open(log)?;
        command.stdout(file.try_clone()?).stderr(file).process_group(0);
        let program = command.get_program().to_owned();
        let child = spawn_tied(command).with_context(|| format!("starting {}", program.display()))?;
        Ok(Self { child, log: log.into() })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// All that the process has written so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// How the process ended, or `None` while it runs.
    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    /// Sends a signal such as `libc::SIGTERM`, unless the process has ended.
    pub fn signal(&mut self, signal: i32) -> Result<()> {
        // SAFETY: kill takes no pointers, and a child that is not yet reaped keeps its id.
        if self.exit_status()?.is_none() && unsafe { libc::kill(self.id().cast_signed(), signal) } != 0 {
            return Err(io::Error::last_os_error().into());
        }
        Ok(())
    }

    /// Waits until `is_ready`, and fails with the end of the log if the process ends or the time runs out first.
    pub fn wait_until_ready(&mut self, mut is_ready: impl FnMut() -> bool) -> Result<()> {
        let outcome = wait_for("a process to start", START_TIMEOUT, || match self.exit_status()? {
            Some(status) => bail!("it ended with {status}"),
            None => Ok(is_ready().then_some(())),
        });
        outcome.with_context(|| {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            format!("{} ends with:\n{}", self.log.display(), lines[lines.len().saturating_sub(20)..].join("\n"))
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

type Order = (Command, mpsc::Sender<io::Result<Child>>);

/// The parent-death signal fires when the spawning *thread* ends, so one thread that never ends spawns all.
static SPAWNER: LazyLock<mpsc::Sender<Order>> = LazyLock::new(|| {
    let (sender, orders) = mpsc::channel::<Order>();
    thread::spawn(move || {
        for (mut command, reply) in orders {
            let _ = reply.send(command.spawn());
        }
    });
    sender
});

/// Has the kernel kill the child when the thread that starts it ends. Enough for a child that the thread waits for.
pub fn die_with_spawning_thread(command: &mut Command) {
    let parent = std::process::id().cast_signed();
    // SAFETY: the closure makes two system calls and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            let tied = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) == 0 && libc::getppid() == parent;
            if tied { Ok(()) } else { Err(io::Error::from_raw_os_error(libc::ESRCH)) }
        });
    }
}

/// Lowers the priority of the child, and of all that it starts.
pub(crate) fn yield_to_others(command: &mut Command) {
    // SAFETY: the closure makes one system call and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            libc::setpriority(libc::PRIO_PROCESS, 0, 10);
            Ok(())
        });
    }
}

/// Starts a child that the kernel kills when this process dies.
pub(crate) fn spawn_tied(mut command: Command) -> io::Result<Child> {
    die_with_spawning_thread(&mut command);
    let (reply, outcome) = mpsc::channel();
    SPAWNER.send((command, reply)).expect("the spawner never ends");
    outcome.recv().expect("the spawner answers every order")
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    fn an_isolated_child_sees_only_its_home() {
        let output = isolated("/usr/bin/env", Path::new("/")).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "HOME=/\n");
    }

    #[test]
    fn a_child_outlives_the_thread_that_asked_for_it() {
        let home = tempfile::tempdir().unwrap();
        let mut command = isolated("/bin/sleep", home.path());
        command.arg("600");
        let log = home.path().join("log");
        let mut process = thread::spawn(move || Process::spawn(command, &log)).join().unwrap().unwrap();
        process.signal(libc::SIGTERM).unwrap();
        let status = wait_for("the child to end", START_TIMEOUT, || process.exit_status()).unwrap();
        assert_eq!(status.signal(), Some(libc::SIGTERM));
    }
}
