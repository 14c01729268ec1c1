use std::process::Command;

use capx_source::{Remote, RemoteConfig};

use crate::support::sshd::Sshd;
use crate::support::{Scratch, assert_fails, assert_follows, fetch_names, run};

fn config(sshd: &Sshd, origin: &Scratch, reference: &str) -> RemoteConfig {
    RemoteConfig {
        ssh_key_file: Some(sshd.files.path("client")),
        known_hosts_file: Some(sshd.files.write("known_hosts", sshd.known_as("host"))),
        ..RemoteConfig::new(
            &format!("ssh://{}@127.0.0.1:{}{}", sshd.user, sshd.port, origin.root().display()),
            reference,
        )
    }
}

#[test]
fn follows_over_ssh() {
    let (sshd, origin) = (Sshd::start(), Scratch::repository());
    assert_follows(&origin, |reference| config(&sshd, &origin, reference));
}

#[test]
fn known_hosts_is_enforced_and_read_on_each_fetch() {
    let (sshd, origin, state) = (Sshd::start(), Scratch::repository(), Scratch::new());
    origin.add("a");
    let mut remote = Remote::new(config(&sshd, &origin, "main"), state.root());
    let right = sshd.known_as("host");
    let other_port = right.replace(&format!(":{}", sshd.port), ":1");
    for refused in [String::new(), sshd.known_as("stranger"), other_port, format!("{right}@revoked {right}")] {
        sshd.files.write("known_hosts", refused);
        assert_fails(remote.fetch(), "not in known_hosts");
    }
    sshd.files.write("known_hosts", format!("# ours\r\n@cert-authority {right}{}", sshd.known_as("host_ecdsa")));
    assert_eq!(fetch_names(&mut remote), ["a"]);
    run(Command::new("ssh-keygen").args(["-H", "-f"]).arg(sshd.files.write("known_hosts", right)));
    assert_eq!(fetch_names(&mut remote), ["a"]);
}

#[test]
fn a_wrong_or_missing_key_is_reported() {
    let (sshd, origin, state) = (Sshd::start(), Scratch::repository(), Scratch::new());
    origin.add("a");
    sshd.files.write("not-a-key", "hunter2");
    for (key, words) in
        [("stranger", "refused access"), ("not-a-key", "refused access"), ("absent", "cannot use the SSH key file")]
    {
        let config = RemoteConfig { ssh_key_file: Some(sshd.files.path(key)), ..config(&sshd, &origin, "main") };
        assert_fails(Remote::new(config, state.root()).fetch(), words);
    }
}
