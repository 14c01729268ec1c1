//! What an operator is told of real rollouts: by a real Gitea, by webhooks, by `status` and by `history`.

use capx_tests::*;
use ring::hmac;

const TYPE: &str = "spec.template.spec.instanceType";

#[test]
fn a_push_is_followed_to_success_and_a_bad_one_to_failure_and_its_revert() {
    let s = Scenario::new("told");
    let (workers, gitea) = (s.named("workers"), Gitea::start(&s.home().join("gitea")).unwrap());
    let push = |message: &str| {
        let commit = s.repo.commit(message);
        s.repo.git(&["push", "--quiet", &gitea.push_url(), Repo::BRANCH]);
        commit
    };
    let states = |commit: &str| {
        let mut states = Vec::from_iter(gitea.statuses(commit).unwrap().into_iter().map(|(state, _)| state));
        states.dedup();
        states
    };
    let ends = |commit: &str, state: &str| {
        eventually(state, PATIENCE, || Some(states(commit)).filter(|it| it.last().is_some_and(|it| it == state)))
    };
    let wait = |commit: &str| s.capx(&["status", &s.name, "--wait", "--revision", commit, "--timeout", "7m"]);

    let (events, slack, address) =
        (Host::accepting(), Host::accepting(), format!("127.0.0.1:{}", free_port().unwrap()));
    let files = [
        ("--token-file", s.file("token", &gitea.token)),
        ("--webhook-secret-file", s.file("hook", "incoming")),
        ("--notify-url-file", s.file("events", &format!("{}/events\r\n", events.url))),
        ("--notify-secret-file", s.file("key", "outgoing\n")),
        ("--slack-url-file", s.file("slack", &format!("\u{feff}{}/services/unguessable", slack.url))),
    ];
    let url = gitea.url();
    let mut flags = vec!["--repo", &url, "--listen", &address, "--interval", "24h", "--commit-status", "gitea"];
    flags.extend(files.iter().flat_map(|(flag, file)| [*flag, file]));
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().build());
    let first = push("Add a cluster");
    gitea.call_on_push(&format!("http://{address}/webhook"), "incoming").unwrap();
    let sidecar = s.sidecar(&flags);
    assert_eq!(ends(&first, "success"), ["pending", "success"]);

    s.repo.set("AWSMachineTemplate", &workers, "spec.template.spec.ami.id", IMAGES[1]);
    let good = push("Use <!channel> & a *new* image");
    wait(&good).succeeds().says("Rolled out: 1 of 1 cluster done");
    assert_eq!(Vec::from_iter(s.machines_of(&workers).into_iter().map(|it| it.image)), IMAGES[..2]);
    assert_eq!(ends(&good, "success"), ["pending", "success"]);
    eventually("both ends", PATIENCE, || events.calls().len() == 4 && slack.calls().len() == 4);
    let is_stored =
        || s.get("ClusterRollout", &s.name).annotation("capx.dev/told-slack").unwrap().contains("Finished2");
    eventually("the last message to be stored", PATIENCE, is_stored);
    let (log, posted) = (sidecar.log(), gitea.statuses(&good).unwrap());
    sidecar.kill();
    let sidecar = s.sidecar(&flags);

    s.repo.set("AWSMachineTemplate", &workers, TYPE, NEVER_BOOTS);
    s.repo.edit("Cluster", &s.name, |it| it.set_annotation("capx.dev/stall-after", "25s"));
    let bad = push("Use a type that never boots");
    wait(&bad).exits(1).says("Stalled").says(&format!("git revert {}\n", &bad[..7]));
    assert_eq!(ends(&bad, "failure"), ["pending", "failure"]);
    let series =
        format!(r#"capx_cluster_state{{cluster_namespace="{0}",cluster_name="{0}",state="Stalled"}} 1"#, s.name);
    assert!(sidecar.get("/metrics").unwrap().1.contains(&series));
    s.repo.edit("AWSCluster", &s.name, |it| it.set_label("team", "blue"));
    let label = push("Add a label");
    s.wait_for(&s.name, "Stalled", &label);
    s.capx(&["status", &s.name])
        .says(&format!("git revert {}\n", &bad[..7]))
        .says("Later commit")
        .says("new, no Node yet");
    wait(&good).succeeds();

    s.repo.git(&["revert", "--no-commit", &bad]);
    let revert = push("Take the type back");
    wait(&revert).succeeds();
    wait(&bad).exits(1).says("Reverted");
    ends(&revert, "success");
    assert_eq!((states(&bad).pop().unwrap(), gitea.statuses(&good).unwrap()), ("failure".into(), posted));

    let history = s.capx(&["history", "-o", "json", "--since", "1h"]).succeeds().json();
    let listed = history["rollouts"].as_array().unwrap().iter().rev();
    let listed = listed.map(|it| json!([it["commits"][0]["id"], it["outcome"], it["machinesReplaced"]]));
    let expected =
        json!([[first, "finished", 0], [good, "finished", 1], [bad, "reverted", 0], [revert, "finished", 1]]);
    assert_eq!(json!(Vec::from_iter(listed)), expected);
    s.capx(&["history", &s.name]).says(&format!("{} → {}", IMAGES[0], IMAGES[1])).says("by Operator");
    s.kubectl(&["get", "events.events.k8s.io", "-o", "yaml"])
        .says(&format!("[commit {}] replace 1 machine", &good[..7]));

    let reasons = "Started Finished Started Finished Started Stalled Reverted Started Finished";
    eventually("the last end", PATIENCE, || events.calls().len() >= 9 && slack.calls().len() >= 9);
    assert_eq!(events.heard("reason").join(" "), reasons);
    for call in events.calls() {
        let tag = hex::decode(call.headers["x-signature"].strip_prefix("sha256=").unwrap()).unwrap();
        hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, b"outgoing"), call.body.as_bytes(), &tag).unwrap();
        assert_eq!(call.json()["involvedObject"]["name"], s.name);
        assert_eq!(call.json()["severity"] == "error", call.json()["reason"] == "Stalled");
    }
    assert!(slack.heard("text")[2].contains("Use &lt;!channel&gt; &amp; a *new* image"), "{:?}", slack.heard("text"));
    assert!([&*gitea.token, "unguessable", "outgoing"].iter().all(|it| !(log.clone() + &sidecar.log()).contains(it)));
}
