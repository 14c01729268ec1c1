use capx_sandbox::Process;

use super::*;

#[test]
fn status_reads_unmanaged_clusters_with_a_fixed_number_of_requests() {
    let s = unmanaged("status");
    let lists = || s.requests().iter().filter(|request| request.verb == "list").count();
    s.capx(&["status"]).succeeds().says("Ready").says("(unmanaged)").says("1/1");
    let for_one = lists();
    for name in ["second", "third"] {
        PlainCluster::new(&s.name, name).build().iter().for_each(|object| drop(s.api().create(object).unwrap()));
    }
    s.finish_rollouts();
    s.capx(&["status", "-A"]).succeeds().says("3 clusters: 3 Ready");
    assert_eq!(lists(), 2 * for_one);

    let upgrade = json!({"spec": {"template": {"spec": {"version": "v1.33.5"}}}});
    s.api().patch("MachineDeployment", &s.name, &s.named("workers"), upgrade).unwrap();
    s.capx(&["status", &s.name]).exits(1).says("Progressing").says("version: v1.33.4 → v1.33.5");
    s.capx(&["status", "second"]).succeeds();
    s.capx(&["status", "fourth"]).exits(2).says("no Cluster fourth");
    s.capx(&["status", "-n", "default"]).succeeds().says("no Cluster in namespace default");
    s.capx(&["status", "--as", "nobody"]).exits(2).says("cannot list resource \"clusters\"");
    assert!(!s.requests().iter().any(|request| request.is_write() || request.dry_run));
}

#[test]
fn one_cluster_read_by_itself_is_what_it_is_in_the_fleet() {
    let s = unmanaged("alone");
    let other = PlainCluster::new(&s.name, "other").control_plane_replicas(3).bastion().pool("more", 4);
    other.build().iter().for_each(|object| drop(s.api().create(object).unwrap()));
    s.finish_rollouts();
    // One pool has the label that Cluster API's webhook gives, and the others lack it.
    s.kubectl(&["label", "machinedeployment", "other-more", "cluster.x-k8s.io/cluster-name=other"]).succeeds();
    let edit = json!({"spec": {"template": {"spec": {"preKubeadmCommands": ["edited"]}}}});
    for template in s.names("KubeadmConfigTemplate") {
        s.api().patch("KubeadmConfigTemplate", &s.name, &template, edit.clone()).unwrap();
    }
    let fleet = s.capx(&["status", "-o", "json"]).json()["clusters"].take();
    assert_eq!(fleet[1]["pools"].as_array().unwrap().len(), 2);
    assert!(fleet[1]["notices"].to_string().contains("4 machines were built before"));
    assert_eq!(status(&s), fleet[0]);
    assert_eq!(s.capx(&["status", "other", "-A", "-o", "json"]).json()["clusters"], json!([fleet[1]]));
    s.capx(&["status", "other,metadata.name=other"]).exits(2).says("there is no Cluster");
}

#[test]
fn status_needs_no_controller_to_show_a_rollout_an_orphan_or_a_source_error() {
    let s = bare("unseen");
    s.sidecar_kubeconfig();
    let wrapped = s.capx(&["wrap", "-f", ".", "-n", &s.name]).succeeds().stdout;
    s.api().create(&parse_yaml(&wrapped).unwrap()[0]).unwrap();
    s.capx(&["status", &s.name]).exits(1).says("no controller has seen").says("create MachineDeployment");
    s.api().delete("ClusterRollout", &s.name, &s.name).unwrap();

    let source = json!({
        "apiVersion": "capx.dev/v1alpha1", "kind": "RolloutSource", "metadata": {"namespace": "default", "name": "git"},
        "status": {"source": "git", "error": "cluster.yaml:3: broken"},
    });
    s.api().create(&Object(source)).unwrap();
    s.capx(&["status"]).exits(1).says("cluster.yaml:3");
    s.capx(&["status", &s.name]).exits(1).says("cluster.yaml:3");

    s.kubectl(&["apply", "-f", "."]).succeeds();
    s.finish_rollouts();
    s.capx(&["status"]).succeeds();
    s.kubectl(&["annotate", "cluster", &s.name, "capx.dev/source=other"]).succeeds();
    assert_eq!(status(&s)["state"], "Orphaned");

    // Who may not list ClusterRollouts cannot tell an orphan.
    let resources = "--resource=*.cluster.x-k8s.io,*.controlplane.cluster.x-k8s.io";
    s.kubectl(&["create", "role", "reader", "--verb=list", resources]).succeeds();
    s.kubectl(&["create", "rolebinding", "reader", "--role=reader", "--user=reader"]).succeeds();
    let as_reader = || s.capx(&["status", "--as", "reader"]).check(|run| run.code == Some(0));
    eventually("the role to hold", PATIENCE, as_reader).says("may be incomplete");
}

#[test]
fn a_watch_in_a_pipe_prints_each_change() {
    let s = unmanaged("watch");
    let mut command = s.command(binary("kubectl-capx"));
    command.args(["status", "-w"]);
    let watch = Process::spawn(command, &s.home().join("watch.log")).unwrap();
    eventually("the first table", PATIENCE, || watch.log().contains("Ready"));
    let lists = || s.requests().iter().filter(|request| request.verb == "list").count();
    let before = lists();
    s.kubectl(&["annotate", "cluster", &s.name, "capx.dev/suspended=by hand"]).succeeds();
    eventually("the second table", PATIENCE, || watch.log().matches("Suspended").count() > 1);
    assert_eq!(watch.log().matches("NAME").count(), 2);
    assert!(!watch.log().contains('\x1b'));
    assert_eq!(lists(), before);
}
