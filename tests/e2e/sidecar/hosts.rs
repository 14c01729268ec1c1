//! Commit statuses and webhooks, against stand-ins that answer as GitHub's, GitLab's and Slack's documentation says.

use super::*;

fn reporting(s: &Scenario, forge: &str, host: &Host, extra: &[&str]) -> Sidecar {
    let (repository, token) = (format!("{}/org/team/fleet.git", host.url), s.file("token", "t0ken\n"));
    let repository = if forge == "gitlab" { repository } else { repository.replace("/team", "") };
    let flags = ["--commit-status", forge, "--commit-status-repo", &repository, "--commit-status-token-file", &token];
    s.sidecar(&[&flags, extra, &["--source-name", "fleet"]].concat())
}

fn states(host: &Host, commit: &str) -> Vec<String> {
    let own = host.calls().into_iter().filter(|call| call.path.ends_with(commit));
    own.map(|call| call.json()["state"].as_str().unwrap().to_owned()).collect()
}

fn ends(host: &Host, commit: &str, state: &str) {
    eventually(state, PATIENCE, || states(host, commit).last().is_some_and(|last| last == state));
}

#[test]
fn gitlab_gets_each_state_once_and_a_broken_commit_fails() {
    let s = fleet("gitlab", &["one"]);
    let (host, events) = (Host::start(|_| Some(("201 Created", "{}"))), Host::accepting());
    let url = s.file("events", &events.url);
    let sidecar = reporting(&s, "gitlab", &host, &["--notify-url-file", &url]);
    let first = s.repo.head();
    ends(&host, &first, "success");
    let call = host.calls().remove(0);
    assert_eq!(call.path, format!("/api/v4/projects/org%2Fteam%2Ffleet/statuses/{first}"));
    assert_eq!((&*call.headers["private-token"], &call.json()["context"]), ("t0ken", &json!("capx/fleet")));

    s.capx(&["suspend", "one"]).succeeds();
    let held = commit_label(&s, "one", "held");
    record_with(&s, "revision", &held);
    let is_stored = || {
        s.get("RolloutSource", "fleet").0["metadata"]["annotations"]["capx.dev/told-commit-status"]
            .to_string()
            .contains(&held)
    };
    eventually("the pending status", PATIENCE, is_stored);
    sidecar.kill();
    let _sidecar = reporting(&s, "gitlab", &host, &["--notify-url-file", &url]);
    let next = s.repo.commit("Change nothing");
    ends(&host, &next, "pending");
    s.capx(&["resume", "one"]).succeeds();
    for commit in [&held, &next] {
        ends(&host, commit, "success");
        assert_eq!(states(&host, commit), ["pending", "success"]);
    }

    s.repo.write("one.yaml", "kind: [broken");
    let broken = s.repo.commit("Break a file");
    ends(&host, &broken, "failed");
    s.capx(&["status", "--wait", "--revision", &broken]).exits(1).says("one.yaml");
    eventually("the refusal", PATIENCE, || events.heard("reason").contains(&"Refused".into()));
    assert_eq!(events.calls().pop().unwrap().json()["metadata"]["capx.dev/revision"], broken);
}

#[test]
fn hosts_that_throttle_or_hang_delay_no_commit() {
    let s = fleet("github", &["one"]);
    let throttled = |calls: &[Call]| {
        Some(if calls.len() == 1 { ("403 Forbidden\r\nRetry-After: 9", "{}") } else { ("201 Created", "{}") })
    };
    let (github, slack) = (Host::start(throttled), Host::start(|_| None));
    let url = s.file("slack", &format!("{}/services/unguessable", slack.url));
    let sidecar = reporting(&s, "github", &github, &["--slack-url-file", &url]);
    eventually("both to be called", PATIENCE, || !github.calls().is_empty() && !slack.calls().is_empty());
    let commit = commit_label(&s, "one", "meanwhile");
    wait_for_label(&s, "one", "meanwhile");
    ends(&github, &commit, "success");

    let calls = github.calls();
    assert!(calls[1].at.duration_since(calls[0].at).as_secs() >= 9);
    assert_eq!(calls[1].path, format!("/api/v3/repos/org/fleet/statuses/{commit}"));
    assert_eq!((&*calls[1].headers["authorization"], &*calls[1].headers["user-agent"]), ("Bearer t0ken", "capx"));
    eventually("Slack to time out", PATIENCE, || sidecar.log().contains("--slack-url-file"));
    assert!(
        sidecar.log().contains("throttling")
            && !sidecar.log().contains("unguessable")
            && !sidecar.log().contains("t0ken")
    );
}

#[test]
fn a_slip_in_the_flags_is_named_at_the_start() {
    let s = fleet("slips", &["one"]);
    let start = |flags: &[&str]| Run::of(&mut s.sidecar_command(flags)).exits(2);
    start(&["--repo", &s.repo.url(), "--commit-status", "GitHub"]).says("--commit-status-repo");
    start(&["--repo", "http://127.0.0.1:9/org/fleet", "--commit-status", "gitea"]).says("needs a token");
    let sidecar = s.sidecar(&["--slack-url-file", "http://127.0.0.1:9/services/unguessable"]);
    eventually("the warning", PATIENCE, || sidecar.log().contains("put that in a file"));
    assert!(!sidecar.log().contains("unguessable"));
}
