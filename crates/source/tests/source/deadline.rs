//! Servers that never fall silent, and never finish.

use std::time::Duration;

use capx_source::{Archive, Remote, RemoteConfig};
use sha2::{Digest, Sha256};

use crate::support::git_server::GitServer;
use crate::support::relay::Relay;
use crate::support::sshd::Sshd;
use crate::support::{Scratch, assert_fails, fetch_names, http};

const TIMEOUT: Duration = Duration::from_millis(700);

/// Text that does not compress away.
fn noise(lines: usize) -> String {
    (0..lines).map(|line| hex::encode(Sha256::digest(line.to_string())) + "\n").collect()
}

/// Its refs take about 30 kB to advertise, and its pack about 70 kB.
fn large_repository() -> Scratch {
    let origin = Scratch::repository();
    origin.write("noise.txt", noise(2000));
    let id = origin.add("a");
    origin.write(".git/packed-refs", String::from_iter((1000..1500).map(|tag| format!("{id} refs/tags/v{tag}\n"))));
    origin
}

/// The trickle starts in the handshake or the first headers, later in them, in the refs, and at both ends of the pack.
fn assert_keeps_the_deadline(relay: &Relay, config: &RemoteConfig) {
    let healthy = |state: &Scratch| {
        let (names, sent) = relay.watch(None, || fetch_names(&mut Remote::new(config.clone(), state.root())));
        assert_eq!(names, ["a"]);
        sent
    };
    let (whole, state) = (healthy(&Scratch::new()), Scratch::new());
    assert!(whole > 90_000, "{whole}");
    for slow_from in [0, 1200, 15_000, 45_000, whole - 2000] {
        let mut remote = Remote::new(RemoteConfig { timeout: TIMEOUT, ..config.clone() }, state.root());
        assert_fails(relay.watch(Some(slow_from), || remote.fetch()).0, "did not answer within 700ms");
    }
    healthy(&state);
}

#[test]
fn a_trickle_over_http_or_https_ends_at_the_deadline() {
    let (origin, files) = (large_repository(), Scratch::new());
    let server = GitServer::start(origin.root(), "hunter2");
    for (scheme, port) in [("http", server.plain_port), ("https", server.port)] {
        let relay = Relay::before(port);
        let config = RemoteConfig {
            token_file: Some(files.write("token", "hunter2")),
            ca_file: Some(files.write("ca.pem", &server.ca_pem)),
            ..RemoteConfig::new(&format!("{scheme}://127.0.0.1:{}/.git", relay.port), "main")
        };
        assert_keeps_the_deadline(&relay, &config);
    }
}

#[test]
fn a_trickle_over_ssh_ends_at_the_deadline() {
    let (sshd, origin) = (Sshd::start(), large_repository());
    let relay = Relay::before(sshd.port);
    let known_hosts = sshd.known_as("host").replace(&format!(":{}", sshd.port), &format!(":{}", relay.port));
    let url = format!("ssh://{}@127.0.0.1:{}{}", sshd.user, relay.port, origin.root().display());
    let config = RemoteConfig {
        ssh_key_file: Some(sshd.files.path("client")),
        known_hosts_file: Some(sshd.files.write("known_hosts", known_hosts)),
        ..RemoteConfig::new(&url, "main")
    };
    assert_keeps_the_deadline(&relay, &config);
}

#[test]
fn a_timeout_keeps_the_clone() {
    let (origin, state) = (large_repository(), Scratch::new());
    let relay = Relay::before(GitServer::start(origin.root(), "hunter2").plain_port);
    let url = format!("http://git:hunter2@127.0.0.1:{}/.git", relay.port);
    let kept = Remote::new(RemoteConfig::new(&url, "main"), state.root()).fetch().unwrap();
    origin.write("noise.txt", noise(4000));
    origin.add("b");
    let pinned = origin.add("c");
    origin.git(&["config", "uploadpack.allowAnySHA1InWant", "true"]);
    // A commit is asked for only after a first look at the refs.
    for (reference, slow_from) in [("main", 45_000), (pinned.as_str(), 75_000)] {
        let config = RemoteConfig { timeout: TIMEOUT, ..RemoteConfig::new(&url, reference) };
        let mut remote = Remote::new(config, state.root());
        assert_fails(relay.watch(Some(slow_from), || remote.fetch()).0, "did not answer within 700ms");
        assert!(remote.describe(&kept).is_some(), "{reference}");
    }
}

#[test]
fn a_trickled_artifact_ends_at_the_deadline() {
    let archive = Archive::pack([("noise.txt", noise(2000))]).unwrap();
    let response = http::response("200 OK", &format!("Padding: {}\r\n", "x".repeat(2000)), &archive.bytes);
    let plain = Relay::before(http::listen(move |stream| _ = http::serve(stream, |_| response.clone())));
    let secure = Relay::before(GitServer::start(Scratch::new().root(), "token").port);
    let download = |scheme: &str, relay: &Relay, slow_from, timeout| {
        let url = format!("{scheme}://127.0.0.1:{}/a.tar.gz", relay.port);
        relay.watch(slow_from, || Archive::download(&url, &archive.digest, timeout)).0
    };
    for (scheme, relay, slow_from) in [("https", &secure, 0), ("http", &plain, 0), ("http", &plain, 10_000)] {
        assert_fails(download(scheme, relay, Some(slow_from), TIMEOUT), "was not downloaded within 700ms");
    }
    assert_eq!(download("http", &plain, None, Duration::from_secs(60)).unwrap(), archive);
}
