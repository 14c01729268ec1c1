//! Which commits a rollout names, and what else the sidecar keeps for people to read.

use super::*;

fn subjects(s: &Scenario, cluster: &str) -> Vec<String> {
    s.capx(&["status", cluster, "--wait", "--revision", &s.repo.head(), "--timeout", "7m"]).succeeds();
    let commits = s.capx(&["status", cluster, "-o", "json"]).json()["clusters"][0]["commits"].take();
    commits.as_array().unwrap().iter().map(|commit| commit["subject"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_cluster_names_its_own_commits_however_they_arrive() {
    let s = fleet("commits", &["one", "two", "three"]);
    s.repo.edit("Cluster", "three", |it| it.set_annotation("capx.dev/wave", "1"));
    let first = s.repo.commit("Order the waves");
    let mut sidecar = s.sidecar(&[]);
    assert_eq!(subjects(&s, "one"), [""; 0]);
    s.capx(&["status", "one"]).says(&format!("Source revision {}", &first[..7]));
    commit_label(&s, "three", "alone");
    assert_eq!(subjects(&s, "three"), ["alone"]);

    sidecar.signal(libc::SIGSTOP);
    let earlier = commit_label(&s, "one", "earlier");
    commit_label(&s, "two", "between");
    commit_label(&s, "one", "later");
    s.repo.commit("Change nothing");
    sidecar.signal(libc::SIGCONT);
    let all = || ["one", "two", "three"].map(|cluster| subjects(&s, cluster).join(" "));
    assert_eq!(all(), ["later earlier", "between", "alone"]);
    s.capx(&["status", "--wait", "--revision", &earlier]).succeeds();
    s.capx(&["status", "--wait", "--revision", "abcdef0", "--timeout", "1s"]).exits(1).says("has not arrived");
    s.capx(&["status", "--wait", "--revision", &earlier, "-n", "default"]).exits(2).says("no Cluster");

    sidecar.kill();
    s.repo.git(&["switch", "--quiet", "--create", "topic", "HEAD~1"]);
    let merged = commit_label(&s, "two", "merged");
    s.repo.git(&["switch", "--quiet", Repo::BRANCH]);
    s.repo.git(&["merge", "--quiet", "--no-ff", "--no-edit", "topic"]);
    let _sidecar = s.sidecar(&[]);
    assert_eq!(all(), ["later earlier", "merged", "alone"]);
    assert_eq!(revision_of(&s, "two"), merged);

    s.capx(&["suspend", "two"]).succeeds();
    commit_label(&s, "two", "held");
    s.wait_for("two", "Suspended", "underway");
    s.capx(&["resume", "two"]).succeeds();
    assert_eq!(subjects(&s, "two"), ["held"]);
    s.capx(&["history", "two"]).succeeds().says(&format!("resumed by {}", s.name));
    s.capx(&["history", "four"]).exits(2).says("no ClusterRollout four");
    s.capx(&["history", "--since", "7"]).exits(2).says("with its unit");
}

#[test]
fn the_record_comes_back_an_orphan_is_counted_and_no_name_forges_a_line() {
    let s = fleet("record", &["one", "two"]);
    let sidecar = s.sidecar(&[]);
    s.wait_until_ready();
    let record = s.list("RolloutSource").remove(0);
    s.api().delete("RolloutSource", &s.name, record.name()).unwrap();
    let again = eventually("the record", PATIENCE, || s.find("RolloutSource", record.name()));
    assert!(again.uid() != record.uid() && again.get("status") == record.get("status"));

    s.repo.remove_file("two.yaml");
    s.repo.write_objects("map.yaml", &[config_map("a\n2026-01-01T00:00:00Z ERROR forged", "b")]);
    s.repo.commit("Leave");
    eventually("the orphan", PATIENCE, || metric(&sidecar, "capx_orphaned_clusters") == 1.0);
    let series = format!(r#"capx_cluster_orphaned{{cluster_namespace="{}",cluster_name="two"}}"#, s.name);
    assert_eq!(metric(&sidecar, &series), 1.0);
    let (_, metrics) = sidecar.get("/metrics").unwrap();
    let words = include_str!("../../../deploy/alerts.yaml").split(|it: char| !it.is_ascii_lowercase() && it != '_');
    for name in words.filter(|word| word.starts_with("capx_")) {
        assert!(metrics.lines().any(|line| line.starts_with(name)), "an alert uses {name}");
    }
    eventually("the warning", PATIENCE, || sidecar.log().contains("forged"));
    assert!(sidecar.log().lines().all(|line| !line.starts_with("2026-01-01")), "{}", sidecar.log());
    s.api().delete("Cluster", &s.name, "two").unwrap();
    eventually("no orphan", PATIENCE, || metric(&sidecar, "capx_orphaned_clusters") == 0.0);
}

#[test]
fn a_new_program_reports_under_the_released_crd() {
    let s = Scenario::bare("oldcrd", &[Crds::ClusterApi, Crds::Aws]);
    s.sidecar_kubeconfig();
    let fields = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties";
    let removals = ["history", "runningMinor"].map(|it| json!({"op": "remove", "path": format!("{fields}/{it}")}));
    s.kubectl(&["patch", "crd", "clusterrollouts.capx.dev", "--type=json", "-p", &json!(removals).to_string()])
        .succeeds();
    s.repo.write_objects("one.yaml", &idle_cluster(&s.name, "one"));
    let commit = s.repo.commit("Add a cluster");
    let sidecar = s.sidecar(&[]);
    s.capx(&["status", "--wait", "--revision", &commit, "--timeout", "7m"]).succeeds();
    assert!(s.get("ClusterRollout", "one").get("status.clusterUID").is_some());
    assert!(sidecar.log().contains("CRD is older"));
}
