//! A running `capx-sidecar`.

use std::path::Path;
use std::process::{Command, ExitStatus};

use capx_sandbox::Process;

use crate::eventually::{PATIENCE, eventually};

/// Dropping it kills the process. A failing scenario shows its log.
pub struct Sidecar {
    process: Process,
    address: String,
}

impl Sidecar {
    pub(crate) fn spawn(command: Command, log: &Path) -> Self {
        let address = command.get_args().skip_while(|arg| *arg != "--listen").nth(1).unwrap_or_default();
        let address = address.to_string_lossy().into_owned();
        Self { process: Process::spawn(command, log).unwrap(), address }
    }

    /// The host and port of its HTTP endpoints.
    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn log(&self) -> String {
        self.process.log()
    }

    pub fn is_running(&mut self) -> bool {
        self.process.exit_status().unwrap().is_none()
    }

    /// Waits until /readyz says 200, and fails at once if the process ends.
    #[track_caller]
    pub fn wait_until_ready(&mut self) {
        let address = &self.address;
        let is_ready = || matches!(http(address, "GET", "/readyz", &[], ""), Some((200, _)));
        self.process.wait_until_ready(is_ready).unwrap();
    }

    /// The status and body of a GET, or `None` if nothing listens.
    pub fn get(&self, path: &str) -> Option<(u16, String)> {
        http(&self.address, "GET", path, &[], "")
    }

    pub fn post(&self, path: &str, headers: &[(&str, &str)], body: &str) -> Option<(u16, String)> {
        http(&self.address, "POST", path, headers, body)
    }

    /// Sends any signal, such as `libc::SIGSTOP`.
    pub fn signal(&mut self, signal: i32) {
        self.process.signal(signal).unwrap();
    }

    /// SIGKILL. The process is gone when this returns.
    pub fn kill(self) {}

    /// SIGTERM, and how the process then ended.
    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(libc::SIGTERM);
        self.wait()
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually("the sidecar to end", PATIENCE, || self.process.exit_status().unwrap())
    }
}

fn http(address: &str, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Option<(u16, String)> {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).timeout_global(Some(PATIENCE));
    let request = ureq::http::Request::builder().method(method).uri(format!("http://{address}{path}"));
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let mut response = config.build().new_agent().run(request.body(body).unwrap()).ok()?;
    Some((response.status().as_u16(), String::from_utf8_lossy(&response.body_mut().read_to_vec().ok()?).into_owned()))
}
