use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use super::*;

#[test]
fn a_tag_or_a_commit_pins_the_source() {
    let s = fleet("pinned", &["a"]);
    let first = s.repo.head();
    let tagged = commit_label(&s, "a", "tagged");
    s.repo.git(&["tag", "--annotate", "--message=Release", "v1"]);
    commit_label(&s, "a", "unreleased");
    for (reference, commit) in [("v1", &tagged), (&first[..12], &first)] {
        let _sidecar = s.sidecar(&["--ref", reference]);
        record_with(&s, "revision", commit);
        assert_eq!(&revision_of(&s, "a"), commit);
    }
    assert_eq!(s.list("RolloutSource").len(), 1);
}

#[test]
fn a_webhook_with_the_secret_starts_a_fetch() {
    // GitHub's published example.
    const SECRET: &str = "It's a Secret to Everybody";
    const BODY: &str = "Hello, World!";
    const SIGNED: &str = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    let s = fleet("webhook", &["a"]);
    let file = s.home().join("secret");
    let mut sidecar = s.sidecar(&["--interval", "24h", "--webhook-secret-file", file.to_str().unwrap()]);
    sidecar.wait_until_ready();
    s.wait_for_sync();
    let post = |headers: &[(&str, &str)], body: &str| sidecar.post("/webhook", headers, body).unwrap().0;
    let hosts = [("X-Hub-Signature-256", SIGNED), ("X-Gitea-Signature", &SIGNED[7..]), ("X-Gitlab-Token", SECRET)];
    assert_eq!(post(&[("X-Gitlab-Token", "")], BODY), 404);

    fs::write(&file, format!("{SECRET}\n")).unwrap();
    for header in hosts {
        commit_label(&s, "a", header.0);
        assert_eq!(post(&[header], BODY), 202);
        s.wait_for_sync();
    }
    assert_eq!([post(&[], BODY), post(&hosts[..1], "another body"), post(&[(hosts[1].0, "")], BODY)], [401; 3]);
    assert_eq!(post(&hosts[2..], &"x".repeat((25 << 20) + 1)), 413);

    fs::write(&file, "rotated").unwrap();
    assert_eq!(hosts.map(|header| post(&[header], BODY)), [401; 3]);
    assert_eq!(post(&[("X-Gitlab-Token", "rotated")], BODY), 202);
}

#[test]
fn credentials_reach_neither_the_json_log_nor_the_cluster() {
    let s = Scenario::new("secrets");
    let server = ArtifactServer::start(s.api()).unwrap();
    Flux::install_source_crds(s.server()).unwrap();
    let source = server.publish("GitRepository", &s.name, "any", "any", Vec::new()).unwrap();
    // It answers, but it is no Git server.
    let url = source.str("status.artifact.url").unwrap().replace("http://", "http://robot:hunter2@");
    let mut sidecar = s.sidecar(&["--repo", &url, "--log-format", "json"]);
    let record = record_with(&s, "error", "127.0.0.1");
    sidecar.wait_until_ready();
    assert_eq!(sidecar.post("/webhook", &[], "").unwrap().0, 404);
    assert_eq!(sidecar.terminate().code(), Some(0));

    let log = sidecar.log();
    let lines: Vec<serde_json::Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["level"] == "ERROR" && line["message"] == record.0["status"]["error"]));
    assert!(!log.contains("hunter2") && !record.0.to_string().contains("hunter2"));
}

#[test]
fn an_unreachable_repository_a_corrupt_clone_and_a_force_push() {
    let s = fleet("git", &["a"]);
    let (first, state) = (s.repo.head(), s.home().join("state"));
    let flags = ["--state-dir", state.to_str().unwrap()];
    let sidecar = s.sidecar(&flags);
    s.wait_for_sync();

    let away = s.home().join("away");
    fs::rename(s.repo.path(), &away).unwrap();
    assert_eq!(record_with(&s, "error", "cannot").str("status.revision"), Some(&*first));
    assert_eq!(s.names("ClusterRollout"), ["a"]);
    fs::rename(&away, s.repo.path()).unwrap();
    let second = commit_label(&s, "a", "two");
    assert_eq!(record_with(&s, "revision", &second).get("status.error"), None);

    s.repo.git(&["reset", "--hard", &first]);
    commit_label(&s, "a", "forced");
    wait_for_label(&s, "a", "forced");

    sidecar.kill();
    let packs: Vec<_> =
        fs::read_dir(state.join("clone.git/objects/pack")).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!packs.is_empty());
    for pack in packs {
        fs::remove_file(&pack).unwrap();
        fs::write(pack, "garbage").unwrap();
    }
    let _sidecar = s.sidecar(&flags);
    commit_label(&s, "a", "afresh");
    wait_for_label(&s, "a", "afresh");
}

#[test]
fn idle_connections_and_a_file_in_the_clones_place_block_nothing() {
    let s = fleet("edges", &["a"]);
    s.file("clone.git", "not a repository");
    let mut sidecar = s.sidecar(&["--state-dir", s.home().to_str().unwrap()]);
    sidecar.wait_until_ready();
    s.wait_for_sync();

    let idle = Vec::from_iter((0..300).map(|_| TcpStream::connect(sidecar.address()).unwrap()));
    assert_eq!(sidecar.get("/healthz").unwrap().0, 200);
    assert!(fs::read_dir(format!("/proc/{}/fd", sidecar.id())).unwrap().count() < 250);
    commit_label(&s, "a", "crowded");
    s.wait_for_sync();
    for mut connection in idle {
        connection.set_read_timeout(Some(PATIENCE)).unwrap();
        std::io::copy(&mut connection, &mut std::io::sink()).unwrap();
    }
}

#[test]
fn a_server_that_trickles_is_given_up_on_until_it_recovers() {
    let s = fleet("trickle", &["a"]);
    let (listener, is_slow) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicBool::new(true)));
    let url = format!("git://{}{}", listener.local_addr().unwrap(), s.repo.path().display());
    let (trickles, repository) = (is_slow.clone(), s.repo.path().to_owned());
    // One connection at a time, so a fetch that stayed connected would keep all later ones out.
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            if trickles.load(Ordering::Relaxed) {
                // The length of the longest line of Git's protocol, and then the line.
                let mut bytes = "fff0".bytes().chain(std::iter::repeat(b'0'));
                _ = bytes
                    .try_for_each(|byte| stream.write_all(&[byte]).map(|()| thread::sleep(Duration::from_millis(50))));
            } else {
                let socket = || OwnedFd::from(stream.try_clone().unwrap());
                let mut daemon = Command::new("git");
                daemon.args(["daemon", "--inetd", "--export-all"]).arg(&repository);
                daemon.stdin(socket()).stdout(socket()).status().unwrap();
            }
        }
    });
    let sidecar = s.sidecar(&["--repo", &url, "--git-timeout", "2s", "--interval", "200ms"]);
    record_with(&s, "error", "did not answer within 2s");
    eventually("three attempts", PATIENCE, || metric(&sidecar, "capx_sync_errors_total") >= 3.0);

    is_slow.store(false, Ordering::Relaxed);
    assert_eq!(record_with(&s, "revision", &s.repo.head()).get("status.error"), None);
    eventually("no thread to wait for a deadline", PATIENCE, || {
        let mut threads = fs::read_dir(format!("/proc/{}/task", sidecar.id())).unwrap().flatten();
        !threads.any(|it| fs::read_to_string(it.path().join("comm")).is_ok_and(|name| name.starts_with("git-")))
    });
}
