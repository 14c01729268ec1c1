use std::net::TcpListener;
use std::time::Duration;

use capx_source::{Remote, RemoteConfig};

use crate::support::git_server::GitServer;
use crate::support::{Scratch, assert_fails, assert_follows, fetch_names, http};

fn serve() -> (Scratch, GitServer, Scratch, RemoteConfig) {
    let (origin, state) = (Scratch::repository(), Scratch::new());
    let server = GitServer::start(origin.root(), "hunter2");
    let config = RemoteConfig {
        token_file: Some(state.write("token", "hunter2\n")),
        ca_file: Some(state.write("ca.pem", &server.ca_pem)),
        ..RemoteConfig::new(&server.url(), "main")
    };
    (origin, server, state, config)
}

#[test]
fn follows_over_https() {
    let (origin, _server, _state, config) = serve();
    assert_follows(&origin, |reference| RemoteConfig { reference: reference.into(), ..config.clone() });
}

#[test]
fn fetches_are_shallow_and_happen_only_on_a_change() {
    let (origin, server, state, config) = serve();
    let old = origin.add("a");
    origin.add("b");
    let mut remote = Remote::new(config, state.root());
    remote.fetch().unwrap();
    let downloads = server.state.lock().unwrap().downloads;
    remote.fetch().unwrap();
    assert_eq!(server.state.lock().unwrap().downloads, downloads);

    origin.add("c");
    assert_eq!(fetch_names(&mut remote), ["a", "b", "c"]);
    let objects = state.git(&["--git-dir=clone.git", "cat-file", "--batch-all-objects", "--batch-check"]);
    assert!(!objects.contains(&old));
    assert_eq!(objects.matches("commit").count(), 2, "the clone was not kept: {objects}");
    assert!(state.git(&["--git-dir=clone.git", "count-objects", "-v"]).contains("in-pack: 7"), "a blob came twice");
}

#[test]
fn the_token_is_read_on_each_fetch() {
    let (origin, server, state, config) = serve();
    origin.add("a");
    let mut remote = Remote::new(config, state.root());
    remote.fetch().unwrap();
    server.state.lock().unwrap().token = "rotated".into();
    assert_fails(remote.fetch(), "refused access");
    state.write("token", "rotated");
    assert_eq!(fetch_names(&mut remote), ["a"]);
    std::fs::remove_file(state.path("token")).unwrap();
    assert_fails(remote.fetch(), "cannot use the token file");
}

#[test]
fn the_certificate_must_be_trusted() {
    let (origin, _server, state, config) = serve();
    origin.add("a");
    let fetch = |ca_file| Remote::new(RemoteConfig { ca_file, ..config.clone() }, state.root()).fetch();
    assert_fails(fetch(None), "is not trusted");
    assert_fails(fetch(Some(state.write("empty.pem", ""))), "cannot use the CA file");
    assert!(fetch(config.ca_file.clone()).is_ok());
}

#[test]
fn credentials_in_the_url_work_and_are_never_shown() {
    let (origin, server, state, config) = serve();
    origin.add("a");
    let config = |url: String| RemoteConfig { url, token_file: None, ..config.clone() };
    let remote = |url| Remote::new(config(url), state.root());
    let with_password = |password| server.url().replace("//", &format!("//git:{password}@"));
    assert_eq!(fetch_names(&mut remote(with_password("hunter2"))), ["a"]);
    assert!(!format!("{:?}", config(with_password("hunter2"))).contains("hunter2"));
    assert!(!std::fs::read_to_string(state.path("clone.git/config")).unwrap().contains("hunter2"));
    assert_fails(remote(server.url()).fetch(), "asks for credentials");
    assert_fails(remote(with_password("hunter2-old")).fetch(), "refused access");
    assert_fails(remote(with_password("hunter2") + "/absent").fetch(), "404");
}

#[test]
fn a_silent_or_absent_server_is_reported() {
    let state = Scratch::new();
    let fetch = |url: String| {
        let config = RemoteConfig { timeout: Duration::from_millis(300), ..RemoteConfig::new(&url, "main") };
        Remote::new(config, state.root()).fetch()
    };
    for scheme in ["https", "http", "ssh"] {
        assert_fails(
            fetch(format!("{scheme}://git@127.0.0.1:{}/a.git", http::silent())),
            "did not answer within 300ms",
        );
    }
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    assert_fails(fetch(format!("https://git:hunter2@{closed}/a.git")), "cannot reach");
}

#[test]
fn history_is_fetched_as_deep_as_it_is_asked_for() {
    let (origin, _server, state, config) = serve();
    let mut remote = Remote::new(config, state.root()).with_history(3);
    let mut commits = Vec::new();
    for names in [["a", "b", "c", "d"], ["e", "f", "g", "h"]] {
        commits.extend(names.map(|name| origin.add(name)));
        let head = remote.fetch().unwrap();
        let found = remote.ancestors(&head).unwrap();
        assert!(found.iter().map(|it| &it.revision.id).eq(commits.iter().rev().take(3)), "{found:?}");
        assert_eq!(found[0].parents, [&*found[1].revision.id]);
        assert_eq!(remote.describe(&found[2].revision).unwrap().parents, [&*commits[commits.len() - 4]]);
        let oldest = remote.list(&found[2].revision, ".", &Default::default()).unwrap().read().unwrap();
        assert_eq!(oldest.into_documents().len(), commits.len() - 2);
    }
}
