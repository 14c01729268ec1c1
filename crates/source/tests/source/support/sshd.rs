//! OpenSSH's server with keys of its own, started for each connection as inetd would.

use std::fs;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{Scratch, http, on_path, run};

/// A library that answers a lookup of the account `sshd` with the account `nobody`.
const NOBODY_AS_SSHD: &str = r#"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pwd.h>
#include <string.h>

struct passwd *getpwnam(const char *name) {
    struct passwd *(*next)(const char *) = dlsym(RTLD_NEXT, "getpwnam");
    return next(strcmp(name, "sshd") == 0 ? "nobody" : name);
}
"#;

pub struct Sshd {
    pub port: u16,
    pub user: String,
    pub files: Scratch,
}

impl Sshd {
    pub fn start() -> Self {
        let sshd = on_path("sshd").unwrap_or(PathBuf::from("/usr/sbin/sshd"));
        assert!(sshd.is_file(), "these tests need OpenSSH's sshd, which `make test` provides");
        let files = Scratch::new();
        for (name, algorithm) in
            [("host", "ed25519"), ("host_ecdsa", "ecdsa"), ("client", "ed25519"), ("stranger", "ed25519")]
        {
            run(Command::new("ssh-keygen")
                .args(["-q", "-N", "", "-C", "", "-t", algorithm, "-f"])
                .arg(files.path(name)));
        }
        // sshd's own PATH need not have Git.
        let path = std::env::var("PATH").unwrap();
        let root = files.root().display();
        let settings = format!(
            "HostKey {root}/host\nHostKey {root}/host_ecdsa\nAuthorizedKeysFile {root}/client.pub\nStrictModes no\n\
             PasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\nSetEnv \"PATH={path}\"\n"
        );
        let config = files.write("sshd_config", settings);
        let environment = privilege_separation(&files);
        run(Command::new(&sshd).envs(environment.clone()).arg("-t").arg("-f").arg(&config));
        let port = http::listen(move |stream| {
            let socket = || OwnedFd::from(stream.try_clone().unwrap());
            let mut command = Command::new(&sshd);
            command.envs(environment.clone()).arg("-i").arg("-f").arg(&config);
            command.stdin(socket()).stdout(socket()).stderr(Stdio::null());
            command.status().unwrap();
        });
        Self { port, user: run(Command::new("id").arg("-un")), files }
    }

    /// A known_hosts line that gives this server the named key.
    pub fn known_as(&self, key: &str) -> String {
        format!("[127.0.0.1]:{} {}", self.port, fs::read_to_string(self.files.path(&format!("{key}.pub"))).unwrap())
    }
}

/// Run as root, sshd drops its rights to an account `sshd` in an empty directory. Only a system's package and service
/// create those, so this makes up for them. It gives the variable to start sshd with, if one is needed.
fn privilege_separation(files: &Scratch) -> Option<(&'static str, PathBuf)> {
    if run(Command::new("id").arg("-u")) != "0" {
        return None;
    }
    // Debian's build wants the first, and conda-forge's the second.
    for directory in ["/run/sshd", "/var/empty"] {
        _ = fs::create_dir(directory);
    }
    if Command::new("id").arg("sshd").output().unwrap().status.success() {
        return None;
    }
    let library = files.path("account.so");
    run(Command::new("cc")
        .args(["-shared", "-fPIC", "-o"])
        .arg(&library)
        .arg(files.write("account.c", NOBODY_AS_SSHD))
        .arg("-ldl"));
    Some(("LD_PRELOAD", library))
}
