//! Faults of the API server and of the process. Those of Git are in `sidecar`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use capx_tests::*;

const IMAGE: &str = "spec.template.spec.ami.id";

/// Plays the controllers until capx is content.
#[track_caller]
fn converge(s: &Scenario) {
    s.wait_for_sync();
    eventually("Ready", PATIENCE, || {
        if s.find("MachineDeployment", &s.named("workers")).is_some() {
            s.finish_rollouts();
        }
        s.rollout_in(&s.name, "Ready")
    });
}

fn managed(topic: &str) -> (Scenario, Sidecar) {
    let s = Scenario::bare(topic, &[Crds::ClusterApi, Crds::Aws]);
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().build());
    s.repo.commit("Add a cluster");
    let sidecar = s.sidecar(&[]);
    converge(&s);
    (s, sidecar)
}

fn commit_image(s: &Scenario, image: &str) {
    s.repo.set("AWSMachineTemplate", &s.named("workers"), IMAGE, image);
    s.repo.commit("Change the workers' image");
}

/// A holder's generation counts the changes of its spec, and so bounds its rollouts.
#[track_caller]
fn assert_rolled(s: &Scenario, image: &str, times: i64) {
    let (plane, pool) =
        (s.get("KubeadmControlPlane", &s.named("control-plane")), s.get("MachineDeployment", &s.named("workers")));
    let template = s.get("AWSMachineTemplate", pool.str("spec.template.spec.infrastructureRef.name").unwrap());
    let seen = (template.str(IMAGE), pool.int("metadata.generation"), plane.int("metadata.generation"));
    assert_eq!(seen, (Some(image), Some(1 + times), Some(1)));
}

#[test]
fn sigkill_at_random_writes_replaces_each_machine_once() {
    let s = Scenario::new("sigkill");
    let (plane, workers) = (s.named("control-plane"), s.named("workers"));
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().build());
    let tripwire = Tripwire::start(&s);
    // The scenario's name is random, and a failure shows it.
    let mut dice = s.name.bytes().rev().take(5).cycle().map(|byte| i64::from(byte % 4) + 1);
    let mut stagger_to = |machines: usize| {
        s.repo.commit("Commit");
        let is_done = || s.machines().len() >= machines && s.rollout_in(&s.name, "Ready").is_ok();
        while !is_done() {
            tripwire.allow(dice.next().unwrap());
            let _sidecar = s.sidecar(&["--kubeconfig", tripwire.kubeconfig().to_str().unwrap()]);
            eventually("the last allowed write", PATIENCE, || tripwire.is_tripped() || is_done());
        }
    };
    stagger_to(2);
    [&plane, &workers].iter().for_each(|name| s.repo.set("AWSMachineTemplate", name, IMAGE, IMAGES[1]));
    s.as_planned(Effect::replaces(&[(&plane, 1), (&workers, 1)]), || stagger_to(4));
    let built: Vec<_> = s.machines()[2..].iter().map(|it| (it.owner.clone(), it.image.clone())).collect();
    assert_eq!(built, [plane, workers].map(|owner| (owner, IMAGES[1].to_owned())));
}

#[test]
fn a_restart_of_the_api_server_and_the_watches_that_it_expires() {
    let (mut s, mut sidecar) = managed("restart");
    let lists = |s: &Scenario| {
        s.requests().iter().filter(|it| it.verb == "list" && it.resource == "machinedeployments").count()
    };
    s.bare_server().stop();
    commit_image(&s, IMAGES[1]);
    eventually("the sidecar to notice", PATIENCE, || sidecar.log().contains("cannot"));
    s.bare_server().resume().unwrap();
    converge(&s);
    assert_rolled(&s, IMAGES[1], 1);

    // Frozen, it misses an edit and a restart, after which the server no longer has the history to resume from.
    sidecar.signal(libc::SIGSTOP);
    s.bare_server().stop();
    s.bare_server().resume().unwrap();
    s.api().patch("MachineDeployment", &s.name, &s.named("workers"), json!({"spec": {"replicas": 7}})).unwrap();
    s.bare_server().stop();
    s.bare_server().resume().unwrap();
    let before = lists(&s);
    sidecar.signal(libc::SIGCONT);
    eventually("the drift to be reverted", PATIENCE, || {
        s.get("MachineDeployment", &s.named("workers")).int("spec.replicas") == Some(1)
    });
    assert!(lists(&s) > before, "the watch did not expire");
    assert_rolled(&s, IMAGES[1], 3);
}

#[test]
fn conflicts_with_another_writer() {
    let (s, _sidecar) = managed("conflict");
    let (workers, stop) = (s.named("workers"), AtomicBool::new(false));
    let conflicts = || s.requests().iter().filter(|request| request.code == 409).count();
    let mut rounds = 0;
    thread::scope(|scope| {
        scope.spawn(|| {
            for count in (0..200_000).take_while(|_| !stop.load(Ordering::Relaxed)) {
                s.api()
                    .patch_status(&s.get("MachineDeployment", &workers), json!({"selector": format!("n={count}")}))
                    .unwrap();
            }
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            while conflicts() == 0 {
                rounds += 1;
                assert!(rounds < 20, "there was no conflict");
                commit_image(&s, IMAGES[rounds as usize % 2]);
                s.wait_for_sync();
                let generation = || s.get("MachineDeployment", &workers).int("metadata.generation");
                eventually("the write or a conflict", PATIENCE, || conflicts() > 0 || generation() == Some(1 + rounds));
            }
        }));
        stop.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
    converge(&s);
    assert_rolled(&s, IMAGES[rounds as usize % 2], rounds);
}

#[test]
fn a_webhook_that_is_down() {
    let (s, _sidecar) = managed("webhook");
    let hook = json!({
        "name": "down.example.com",
        "clientConfig": {"url": format!("https://127.0.0.1:{}/", free_port().unwrap())},
        "rules": [{"apiGroups": ["cluster.x-k8s.io"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["machinedeployments"]}],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    let kind = "ValidatingWebhookConfiguration";
    let configuration = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "down"}, "webhooks": [hook]});
    s.api().create(&configuration.into()).unwrap();
    let probe = || s.kubectl(&["label", "--dry-run=server", "machinedeployment", &s.named("workers"), "probe=yes"]);
    eventually("the webhook to be called", PATIENCE, || probe().contains("failed calling webhook"));
    let writes = s.cluster_writes();
    commit_image(&s, IMAGES[1]);
    eventually("the report", PATIENCE, || s.wait_for_state("Progressing").contains("failed calling webhook"));
    assert_eq!(s.cluster_writes(), writes);

    s.api().delete(kind, "", "down").unwrap();
    converge(&s);
    assert_rolled(&s, IMAGES[1], 1);
}

#[test]
fn a_provider_that_is_installed_late() {
    let mut s = Scenario::bare("late", &[Crds::ClusterApi]);
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().build());
    s.repo.commit("Add a cluster");
    let _sidecar = s.sidecar(&[]);
    assert!(s.wait_for_state("Refused").contains("does not serve AWS"));
    assert_eq!(s.cluster_writes(), 0);
    s.bare_server().install(Crds::Aws).unwrap();
    converge(&s);
    assert_rolled(&s, IMAGES[0], 0);
}

#[test]
fn one_refused_cluster_blocks_no_other_and_gets_no_part_of_its_commit() {
    let (s, _sidecar) = managed("whole");
    let other = s.named("other");
    s.repo.write_objects("other.yaml", &PlainCluster::new(&s.name, &other).build());
    s.repo.set("AWSMachineTemplate", &s.named("workers"), IMAGE, IMAGES[1]);
    s.repo.set("MachineDeployment", &s.named("workers"), "spec.replicsa", 3);
    s.repo.edit("AWSCluster", &s.name, |cluster| cluster.set_label("harmless", "one"));
    s.repo.commit("A typo, and another cluster");
    assert!(s.wait_for_state("Refused").contains("replicsa"));
    eventually("the other cluster", PATIENCE, || s.find("Cluster", &other));
    assert_eq!(s.get("AWSCluster", &s.name).label("harmless"), None);
    assert_rolled(&s, IMAGES[0], 0);
}
