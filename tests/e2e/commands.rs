//! The plugin's live commands. On bare servers the test plays Cluster API.

use std::path::Path;
use std::thread;

use capx_sandbox::Process;
use capx_tests::*;
use serde_json::Value;

const AMI: &str = "spec.template.spec.ami.id";
const TEMPLATE: &str = "spec.template.spec.infrastructureRef.name";
const SUSPENDED: &str = "capx.dev/suspended";
const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";

/// A repository with one cluster, and a server that has nothing of it or of capx.
fn bare(topic: &str) -> Scenario {
    let s = Scenario::bare(topic, &[Crds::ClusterApi, Crds::Aws]);
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().build());
    s
}

/// The same, with the cluster running as an engine applied it.
fn unmanaged(topic: &str) -> Scenario {
    let s = bare(topic);
    s.kubectl(&["apply", "--server-side", "-f", "."]).succeeds();
    s.finish_rollouts();
    s
}

/// Plays Cluster API, whose objects may be only half there.
fn play(s: &Scenario) {
    let _ = capx_sandbox::finish_rollouts(s.api(), &s.name);
}

fn apply(s: &Scenario, args: &[&str]) -> Run {
    let mut command = s.command(binary("kubectl-capx"));
    command.arg("apply").args(args);
    let applying = thread::spawn(move || Run::of(&mut command));
    eventually("apply to end", PATIENCE, || {
        play(s);
        applying.is_finished()
    });
    applying.join().unwrap()
}

fn status(s: &Scenario) -> Value {
    s.capx(&["status", &s.name, "-o", "json"]).json()["clusters"][0].take()
}

fn sync_to(s: &Scenario, state: &str) {
    s.wait_for_sync();
    eventually(state, PATIENCE, || {
        play(s);
        s.rollout_in(&s.name, state)
    });
}

fn worker_template(s: &Scenario) -> String {
    s.get("MachineDeployment", &s.named("workers")).str(TEMPLATE).unwrap().to_owned()
}

fn change_image(s: &Scenario) {
    s.repo.set("AWSMachineTemplate", &s.named("workers"), AMI, IMAGES[1]);
}

#[test]
fn apply_creates_and_rotates_with_nothing_installed() {
    let s = bare("apply");
    s.repo.write("settings.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}");
    apply(&s, &["-f", "."]).succeeds().says("created ConfigMap").says("Ready");
    let first = worker_template(&s);
    assert_eq!(status(&s)["managedBy"], "apply");

    let writes = s.cluster_writes();
    s.capx(&["apply", "-f", "."]).succeeds();
    assert_eq!(s.cluster_writes(), writes);

    change_image(&s);
    s.capx(&["apply", "-f", ".", "--timeout", "5s"]).exits(1).says("timed out").says("again to carry on");
    apply(&s, &["-f", "."]).succeeds();
    assert_eq!(s.get("AWSMachineTemplate", &worker_template(&s)).str(AMI), Some(IMAGES[1]));
    assert!(s.find("AWSMachineTemplate", &first).is_none());
}

#[test]
fn apply_shows_the_differences_at_first_sight_and_goes_ahead_once_resumed() {
    let agreements: [fn(&Scenario) -> Run; 2] = [
        |s| apply(s, &["-f", ".", "--resume"]),
        |s| {
            s.capx(&["resume", "--all"]).succeeds();
            s.capx(&["apply", "-f", "."]).exits(1);
            s.capx(&["resume", &s.name]).succeeds();
            apply(s, &["-f", "."])
        },
    ];
    for agree in agreements {
        let s = unmanaged("sight");
        change_image(&s);
        s.capx(&["apply", "-f", "."]).exits(1).says("NeedsResume").says(IMAGES[1]).says("--resume");
        assert_eq!(s.cluster_writes(), 0);
        agree(&s).succeeds();
        assert_ne!(worker_template(&s), s.named("workers"));
    }
}

#[test]
fn apply_deletes_the_pool_of_other_paths_only_with_prune() {
    let s = bare("prune");
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().pool("batch", 1).build());
    apply(&s, &["-f", "."]).succeeds();
    for kind in ["MachineDeployment", "AWSMachineTemplate", "KubeadmConfigTemplate"] {
        s.repo.remove(kind, &s.named("batch"));
    }
    apply(&s, &["-f", "cluster.yaml"]).succeeds().says("Apply with --prune");
    assert_eq!(s.list("MachineDeployment").len(), 2);
    apply(&s, &["-f", "cluster.yaml", "--prune"]).succeeds();
    assert_eq!(s.names("MachineDeployment"), [s.named("workers")]);
}

#[test]
fn apply_takes_a_cluster_from_another_source_only_when_told_and_survives_ctrl_c() {
    let s = unmanaged("takeover");
    s.kubectl(&["annotate", "cluster", &s.name, "capx.dev/source=elsewhere"]).succeeds();
    s.capx(&["apply", "-f", "."]).exits(1).says("managed from elsewhere");
    apply(&s, &["-f", ".", "--take-over"]).succeeds();

    change_image(&s);
    let mut command = s.command(binary("kubectl-capx"));
    command.args(["apply", "-f", "."]);
    let mut applying = Process::spawn(command, &s.home().join("apply.log")).unwrap();
    eventually("the rollout to start", PATIENCE, || applying.log().contains(IMAGES[1]));
    applying.signal(libc::SIGINT).unwrap();
    let exit = eventually("apply to end", PATIENCE, || applying.exit_status().unwrap());
    assert!(exit.code() == Some(2) && applying.log().contains("again to carry on"), "{}", applying.log());
    let ending = apply(&s, &["-f", ".", "-o", "json"]).succeeds().json();
    assert_eq!(ending["rollouts"][0]["state"], "Ready");
}

#[test]
fn apply_names_the_file_and_line_of_what_it_refuses() {
    let s = bare("refuse");
    s.repo.set("MachineDeployment", &s.named("workers"), "spec.template.spec.version", "v1.35.0");
    let line = s.repo.read("cluster.yaml").lines().position(|line| line.contains("v1.35.0")).unwrap() + 1;
    s.capx(&["apply", "-f", "."]).exits(1).says(&format!("cluster.yaml:{line}:")).says("Refused");
    s.capx(&["apply", "-f", "missing"]).exits(2).says("missing");
    assert_eq!(s.cluster_writes(), 0);
}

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
    s.capx(&["suspend", &s.name]).succeeds();
    eventually("the second table", PATIENCE, || watch.log().contains("Suspended"));
    assert_eq!(watch.log().matches("NAME").count(), 2);
    assert!(!watch.log().contains('\x1b'));
}

#[test]
fn a_suspension_survives_syncs_and_resume_shows_what_follows() {
    let s = bare("suspend");
    s.repo.commit("Add a cluster");
    let _sidecar = s.sidecar(&[]);
    sync_to(&s, "Ready");
    let first = worker_template(&s);

    s.capx(&["suspend", "--all"]).succeeds().says("is suspended");
    change_image(&s);
    s.repo.commit("Change the image");
    sync_to(&s, "Suspended");
    s.capx(&["status", &s.name]).exits(1).says("waits for `kubectl capx resume`").says(IMAGES[1]);
    s.capx(&["recreate", "bastion", &s.name]).exits(1).says("is suspended");
    s.capx(&["resume", &s.name, "--dry-run"]).succeeds().says("replace 1 machine").says(IMAGES[1]);
    assert!(s.get("ClusterRollout", &s.name).annotation(SUSPENDED).is_some());
    assert_eq!(worker_template(&s), first);

    s.capx(&["resume", "--all"]).succeeds();
    eventually("the rollout", PATIENCE, || worker_template(&s) != first);
    assert_eq!(s.get("ClusterRollout", &s.name).annotation("capx.dev/resumed"), None);
    s.capx(&["suspend", &s.name]).succeeds().says("Cluster API keeps rolling MachineDeployment").says("--pause");
}

#[test]
fn resume_all_agrees_to_no_replacement() {
    let s = unmanaged("agree");
    change_image(&s);
    s.repo.commit("Add a cluster that differs");
    let _sidecar = s.sidecar(&[]);
    sync_to(&s, "NeedsResume");
    s.capx(&["resume", "--all"]).succeeds().says(&format!("kubectl capx resume {}", s.name));
    assert_eq!(s.get("ClusterRollout", &s.name).annotation("capx.dev/resumed"), None);
    s.capx(&["resume", &s.name]).succeeds();
    sync_to(&s, "Ready");
    assert_ne!(worker_template(&s), s.named("workers"));
}

#[test]
fn resume_unpauses_only_what_suspend_paused() {
    let s = unmanaged("pause");
    let is_paused = || s.get("Cluster", &s.name).bool("spec.paused") == Some(true);
    s.capx(&["suspend", &s.name, "--pause"]).succeeds();
    s.capx(&["suspend", &s.name]).succeeds();
    assert!(is_paused());
    s.capx(&["apply", "-f", "."]).exits(1).says("Suspended");
    s.capx(&["resume", &s.name]).succeeds();
    assert!(!is_paused());

    s.api().patch("Cluster", &s.name, &s.name, json!({"spec": {"paused": true}})).unwrap();
    s.capx(&["suspend", &s.name, "--pause"]).succeeds();
    s.capx(&["resume", &s.name]).succeeds().says("stays paused");
    assert!(is_paused());
    assert_eq!(s.get("Cluster", &s.name).annotation(SUSPENDED), None);
    s.capx(&["rebalance", &s.name]).exits(1).says("is paused");
}

#[test]
fn gc_deletes_an_unused_class_with_its_templates_and_nothing_in_use() {
    let s = bare("gc");
    s.repo.write_objects("class.yaml", &cluster_class(&s.name));
    for mut object in parse_yaml(&s.capx(&["render", "-f", "."]).succeeds().stdout).unwrap() {
        if object.kind() == "ClusterClass" {
            object.set_annotation("capx.dev/spec-hash", "0");
        }
        // Cluster API gives an owner to all that has been in use; a new copy without one is spared.
        let owner = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": "0"}]);
        object.set("metadata.ownerReferences", owner);
        s.api().create(&object).unwrap();
    }
    s.finish_rollouts();
    s.capx(&["gc", "--dry-run"]).succeeds().says("would delete ClusterClass");
    assert_eq!(s.cluster_writes(), 0);

    s.capx(&["gc", "-A", "-n", "default"]).succeeds().says("deleted ClusterClass");
    // The garbage collector, which a bare server lacks, ends the deletion of a class.
    s.api().force_delete("ClusterClass", &s.name, "standard").unwrap();
    s.capx(&["gc"]).succeeds();
    let left = s.names("AWSMachineTemplate");
    assert!(left.len() == 2 && left.iter().all(|name| name.starts_with(&s.name)), "{left:?}");
    s.capx(&["gc"]).succeeds().says("No copy is unused");
}

#[test]
fn adopt_protects_the_cluster_and_what_it_stands_on_and_tells_what_would_roll() {
    let s = unmanaged("adopt");
    let secret = |name: &str| Object(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}));
    let namespace = Object(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": s.name}}));
    s.repo.write_objects("others.yaml", &[namespace, secret(&s.named("ca")), secret("unrelated")]);
    s.kubectl(&["apply", "--server-side", "-f", "others.yaml"]).succeeds();

    s.capx(&["adopt", "-f", ".", "--dry-run"]).succeeds().says("would protect Cluster").says("nothing would roll");
    assert_eq!(s.cluster_writes(), 0);
    change_image(&s);
    s.capx(&["adopt", "-f", "."]).exits(1).says("would roll").says(IMAGES[1]);
    for stated in s.repo.objects() {
        let protection = s.get(stated.kind(), stated.name()).annotation(PRUNE).map(str::to_owned);
        assert_eq!(protection.is_some(), stated.name() != "unrelated", "{}", stated.key());
    }
    assert_eq!(worker_template(&s), s.named("workers"));
}

/// Applies `manifests` as a plain engine, which must change no spec, and takes capx's marks off.
fn hand_back(s: &Scenario, manifests: &str) {
    let objects = parse_yaml(manifests).unwrap();
    assert!(!manifests.contains("capx.dev/"), "{manifests}");
    for object in &objects {
        let before = s.get(object.kind(), object.name());
        assert_eq!(s.api().apply("engine", object).unwrap().get("spec"), before.get("spec"));
    }
    s.capx(&["release", &s.name, "--finish"]).succeeds();
    for object in &objects {
        let metadata = s.get(object.kind(), object.name()).0["metadata"].take();
        assert!(!metadata["annotations"].to_string().contains("capx.dev/"), "{metadata}");
        assert!(metadata["managedFields"].as_array().unwrap().iter().all(|entry| entry["manager"] != "capx"));
    }
    assert_eq!(status(s)["managedBy"], "none");
}

#[test]
fn release_hands_back_what_is_live_and_never_in_mid_rollout() {
    let s = bare("release");
    s.repo.edit("Cluster", &s.name, |cluster| cluster.set_annotation("capx.dev/version", VERSION));
    s.repo.edit("MachineDeployment", &s.named("workers"), |pool| drop(pool.remove("spec.template.spec.version")));
    s.repo.commit("Add a cluster");
    let sidecar = s.sidecar(&[]);
    sync_to(&s, "Ready");
    change_image(&s);
    s.repo.commit("Change the image");
    s.wait_for_state("Progressing");
    assert_eq!(s.capx(&["release", &s.name]).exits(1).says("mid-rollout").stdout, "");
    assert_eq!(s.get("Cluster", &s.name).annotation(SUSPENDED), None);

    sync_to(&s, "Ready");
    let manifests = s.capx(&["release", &s.name]).succeeds().stdout;
    let objects = parse_yaml(&manifests).unwrap();
    assert_eq!(objects.len(), s.repo.objects().len());
    let pool = objects.iter().find(|object| object.kind() == "MachineDeployment").unwrap();
    assert_eq!(pool.str("spec.template.spec.version"), Some(VERSION));
    assert!(s.get("Cluster", &s.name).annotation(SUSPENDED).is_some());
    s.capx(&["release", &s.name, "--finish"]).exits(1).says("is still there");

    sidecar.kill();
    s.api().delete("ClusterRollout", &s.name, &s.name).unwrap();
    hand_back(&s, &manifests);
    s.capx(&["status"]).succeeds();
}

#[test]
fn a_released_class_cluster_keeps_its_copy_of_the_class_and_its_machines() {
    let s = Scenario::new("back");
    s.copy_example("clusterclass");
    s.capx(&["apply", "-f", "."]).succeeds();
    let machines = s.machines().len();
    s.capx(&["release", &s.name]).exits(2).says("-f");

    let manifests = s.capx(&["release", &s.name, "-f", "."]).succeeds().stdout;
    let class = s.get("Cluster", &s.name).str("spec.topology.classRef.name").unwrap().to_owned();
    let objects = parse_yaml(&manifests).unwrap();
    assert_eq!(objects.len(), s.repo.objects().len());
    assert!(class != "standard" && objects.iter().any(|it| it.kind() == "ClusterClass" && it.name() == class));
    hand_back(&s, &manifests);
    s.wait_until_settled();
    assert_eq!(s.machines().len(), machines);
}

#[test]
fn install_prints_what_deploy_holds_and_the_server_accepts() {
    let s = Scenario::bare("install", &[]);
    let deploy = Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy");
    let sorted = |yaml: &str| {
        let mut objects = parse_yaml(yaml).unwrap();
        objects.sort_by_key(Object::key);
        objects
    };
    let build = |dir: &Path| sorted(&Run::of(s.command("kustomize").arg("build").arg(dir)).succeeds().stdout);
    let printed = sorted(&s.capx(&["install", "--image", "capx:v0.1.0"]).succeeds().stdout);
    assert_eq!(printed, build(&deploy), "deploy/crds.yaml must be a copy of crates/controller/crds");
    assert_eq!(sorted(&s.capx(&["install", "--crds"]).succeeds().stdout).len(), 2);

    // A warning of the namespace's policy fails the apply.
    s.kubectl(&["label", "namespace", &s.name, "pod-security.kubernetes.io/warn=restricted"]).succeeds();
    let flags = ["install", "-n", &s.name, "--repo", "https://git.example/fleet", "--path", "eu", "--pass-through"];
    s.repo.write("install.yaml", s.capx(&flags).succeeds().stdout);
    s.kubectl(&["apply", "--server-side", "--warnings-as-errors", "-f", "install.yaml"]).succeeds();
    let container = s.get("Deployment", "capx").items("spec.template.spec.containers")[0].clone();
    let args = container["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
    Run::of(s.command(binary("capx-sidecar")).args(args).arg("--version")).succeeds();

    let account = format!("--as=system:serviceaccount:{}:capx", s.name);
    let may = |verb: &str, resource: &str| s.kubectl(&["auth", "can-i", verb, resource, &account]).code == Some(0);
    eventually("the roles to hold", PATIENCE, || {
        may("patch", "secrets") && may("update", "leases.coordination.k8s.io")
    });
    assert!(!may("delete", "secrets") && !may("list", "secrets"));

    let patch = deploy.join("sidecar-container.yaml");
    s.kubectl(&["create", "deployment", "host", "--image=host"]).succeeds();
    s.kubectl(&["patch", "deployment", "host", "--patch-file", patch.to_str().unwrap()]).succeeds();
    let patched = s.get("Deployment", "host");
    let containers = patched.items("spec.template.spec.containers");
    let beside = containers.iter().find(|it| it["name"] == "capx").unwrap();
    assert_eq!(containers.len(), 2);
    for field in ["command", "securityContext", "volumeMounts", "livenessProbe"] {
        assert_eq!(beside[field], container[field], "{field}");
    }
}
