//! Runs a build program within a time and an output limit.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use capx_manifest::limits::FILE_BYTES;

use crate::tree::read_limited;
use crate::{Error, Options, redact};

const POLL_INTERVAL: Duration = Duration::from_millis(5);
const MESSAGE_CHARS: usize = 1000;
const STDERR_BYTES: u64 = 1 << 20;

pub(super) struct Build<'a> {
    /// The directory being built, as the user knows it.
    pub shown: &'a Path,
    /// A temporary directory that means nothing to the user, and is left out of messages.
    pub scratch: Option<&'a Path>,
    pub options: &'a Options,
}

impl Build<'_> {
    /// The program's output, or `None` if it is not installed.
    pub fn run(&self, program: &'static str, configure: impl Fn(&mut Command)) -> Result<Option<Vec<u8>>, Error> {
        let io_error = Error::io(self.shown);
        // Files cannot fill up as pipes do, nor be held open by a process that the program leaves behind.
        let (mut stdout, mut stderr) =
            (tempfile::tempfile().map_err(&io_error)?, tempfile::tempfile().map_err(&io_error)?);
        let mut command = Command::new(program);
        command.stdin(Stdio::null()).env("GIT_TERMINAL_PROMPT", "0");
        command.stdout(stdout.try_clone().map_err(&io_error)?).stderr(stderr.try_clone().map_err(&io_error)?);
        command.envs(self.options.search_path.iter().map(|path| ("PATH", path)));
        configure(&mut command);
        let failed = |message| Error::Build { path: self.shown.into(), program, message };
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(failed(error.to_string())),
        };
        let status = self.wait(program, &mut child, [&stdout, &stderr]).inspect_err(|_| {
            _ = child.kill();
            _ = child.wait();
        })?;
        if !status.success() {
            return Err(failed(self.message(&mut stderr).map_err(&io_error)?.unwrap_or_else(|| status.to_string())));
        }
        stdout.rewind().map_err(&io_error)?;
        read_limited(stdout, 0, self.shown).map(Some)
    }

    fn wait(&self, program: &'static str, child: &mut Child, outputs: [&File; 2]) -> Result<ExitStatus, Error> {
        let (started, timeout) = (Instant::now(), self.options.build_timeout);
        loop {
            if let Some(status) = child.try_wait().map_err(Error::io(self.shown))? {
                return Ok(status);
            }
            if started.elapsed() > timeout {
                return Err(Error::BuildTimeout { path: self.shown.into(), program, timeout });
            }
            if outputs.iter().any(|file| file.metadata().is_ok_and(|metadata| metadata.len() > FILE_BYTES as u64)) {
                return Err(Error::too_large(self.shown));
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn message(&self, stderr: &mut File) -> io::Result<Option<String>> {
        let mut bytes = Vec::new();
        stderr.rewind()?;
        stderr.take(STDERR_BYTES).read_to_end(&mut bytes)?;
        let mut text = String::from_utf8_lossy(&bytes).into_owned();
        if let Some(scratch) = self.scratch.map(Path::to_string_lossy) {
            text = text.replace(&format!("{scratch}/"), "").replace(&*scratch, ".");
        }
        let lines =
            text.lines().map(str::trim).filter(|line| !line.starts_with("# Warning") && !line.contains("--debug"));
        let text = redact::urls_in(lines.collect::<Vec<_>>().join(" ").trim());
        let text = text.strip_prefix("Error: ").or(text.strip_prefix("error: ")).unwrap_or(&text);
        // kustomize goes on to print the whole object or patch, which may be a Secret.
        let end =
            ["map[", "{\"", "apiVersion:", "[patch:", "with config:"].iter().filter_map(|dump| text.find(dump)).min();
        let text: String = text[..end.unwrap_or(text.len())].trim_end().chars().take(MESSAGE_CHARS).collect();
        Ok((!text.is_empty()).then_some(text))
    }
}
