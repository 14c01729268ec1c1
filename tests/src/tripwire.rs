//! A proxy to the API server that lets a process make a set number of writes, and never shows it the last answer.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::{fs, thread};

use capx_sandbox::{Process, Program, free_port};
use serde_json::json;

use crate::scenario::Scenario;

#[derive(Default)]
struct Wire {
    writes_left: AtomicI64,
    is_tripped: AtomicBool,
}

pub struct Tripwire {
    wire: Arc<Wire>,
    kubeconfig: PathBuf,
    _plain_http: Process,
}

impl Tripwire {
    /// Requests go on as the scenario's sidecar.
    pub fn start(s: &Scenario) -> Self {
        let upstream = free_port().unwrap();
        let mut command = s.command(Program::Kubectl.path().unwrap());
        command.env("KUBECONFIG", s.sidecar_kubeconfig()).args([
            "proxy",
            "--address=127.0.0.1",
            &format!("--port={upstream}"),
        ]);
        let mut plain_http = Process::spawn(command, &s.home().join("proxy.log")).unwrap();
        plain_http.wait_until_ready(|| TcpStream::connect(("127.0.0.1", upstream)).is_ok()).unwrap();

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let kubeconfig = s.home().join("tripwire.kubeconfig");
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "proxy",
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
            "users": [{"name": "proxy", "user": {}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy", "namespace": s.name}}],
        });
        fs::write(&kubeconfig, config.to_string()).unwrap();
        let wire = Arc::new(Wire::default());
        let shared = wire.clone();
        thread::spawn(move || listener.incoming().flatten().for_each(|client| relay(client, upstream, shared.clone())));
        Self { wire, kubeconfig, _plain_http: plain_http }
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    pub fn allow(&self, writes: i64) {
        self.wire.is_tripped.store(false, Ordering::SeqCst);
        self.wire.writes_left.store(writes, Ordering::SeqCst);
    }

    /// Whether the server has answered the last allowed write.
    pub fn is_tripped(&self) -> bool {
        self.wire.is_tripped.load(Ordering::SeqCst)
    }
}

fn is_write(chunk: &[u8]) -> bool {
    let text = String::from_utf8_lossy(chunk);
    let line = text.lines().next().unwrap_or_default();
    ["PATCH /", "POST /", "PUT /", "DELETE /"].iter().any(|start| line.starts_with(start)) && !line.contains("dryRun")
}

fn relay(client: TcpStream, upstream: u16, wire: Arc<Wire>) {
    let Ok(server) = TcpStream::connect(("127.0.0.1", upstream)) else { return };
    let is_last = Arc::new(AtomicBool::new(false));
    let (sent_last, budget) = (is_last.clone(), wire.clone());
    pump(&client, &server, move |chunk| {
        let left = if is_write(chunk) { budget.writes_left.fetch_sub(1, Ordering::SeqCst) } else { i64::MAX };
        sent_last.fetch_or(left == 1, Ordering::SeqCst);
        left >= 1
    });
    pump(&server, &client, move |_| {
        let is_last = is_last.load(Ordering::SeqCst);
        wire.is_tripped.fetch_or(is_last, Ordering::SeqCst);
        !is_last
    });
}

/// Copies until either side closes, or `passes` refuses a chunk.
fn pump(from: &TcpStream, to: &TcpStream, passes: impl Fn(&[u8]) -> bool + Send + 'static) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if !passes(&buffer[..length]) || to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}
