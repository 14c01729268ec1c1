//! OpenSSH's server with keys of its own, started for each connection as inetd would.

use std::fs;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{Scratch, http, on_path, run};

pub struct Sshd {
    pub port: u16,
    pub user: String,
    pub files: Scratch,
}

impl Sshd {
    pub fn start() -> Self {
        let sshd = on_path("sshd").unwrap_or(PathBuf::from("/usr/sbin/sshd"));
        assert!(sshd.is_file(), "these tests need OpenSSH's sshd");
        let files = Scratch::new();
        for (name, algorithm) in
            [("host", "ed25519"), ("host_ecdsa", "ecdsa"), ("client", "ed25519"), ("stranger", "ed25519")]
        {
            run(Command::new("ssh-keygen")
                .args(["-q", "-N", "", "-C", "", "-t", algorithm, "-f"])
                .arg(files.path(name)));
        }
        let root = files.root().display();
        let settings = format!(
            "HostKey {root}/host\nHostKey {root}/host_ecdsa\nAuthorizedKeysFile {root}/client.pub\nStrictModes no\n\
             PasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\n"
        );
        let config = files.write("sshd_config", settings);
        // Debian's sshd wants this when it runs as root, and only its service creates it.
        _ = fs::create_dir("/run/sshd");
        run(Command::new(&sshd).arg("-t").arg("-f").arg(&config));
        let port = http::listen(move |stream| {
            let socket = || OwnedFd::from(stream.try_clone().unwrap());
            let mut command = Command::new(&sshd);
            command.arg("-i").arg("-f").arg(&config).stdin(socket()).stdout(socket()).stderr(Stdio::null());
            command.status().unwrap();
        });
        Self { port, user: run(Command::new("id").arg("-un")), files }
    }

    /// A known_hosts line that gives this server the named key.
    pub fn known_as(&self, key: &str) -> String {
        format!("[127.0.0.1]:{} {}", self.port, fs::read_to_string(self.files.path(&format!("{key}.pub"))).unwrap())
    }
}
