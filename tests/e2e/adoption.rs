use capx_tests::*;

const TYPE: &str = "spec.template.spec.instanceType";

/// A cluster that plain kubectl has brought up, and that Git holds.
fn running(topic: &str, apply: &[&str], edit: impl FnOnce(&Scenario)) -> Scenario {
    let s = Scenario::new(topic);
    s.repo.write_objects("cluster.yaml", &s.plain_cluster().bastion().build());
    edit(&s);
    s.repo.commit("Add a cluster");
    s.kubectl(&[&["apply", "-f", "cluster.yaml"], apply].concat()).succeeds();
    s.wait_until_settled();
    s
}

#[test]
fn adoption_replaces_nothing_and_neither_does_a_reverted_bad_edit() {
    let s = running("adopt", &[], |s| {
        s.repo.edit("MachineDeployment", &s.named("workers"), |pool| pool.set_label("doomed", "one"));
        s.repo.set("MachineDeployment", &s.named("workers"), "spec.template.spec.minReadySeconds", 1);
        s.repo.set("AWSCluster", &s.name, "spec.additionalTags.doomed", "one");
    });
    let (plane, workers) = (s.named("control-plane"), s.named("workers"));
    let originals = s.names("Machine");
    s.capx(&["status", &s.name]).succeeds();
    s.capx(&["plan", "-f", "."]).succeeds();
    let _sidecar = s.sidecar(&[]);
    s.wait_until_ready();
    assert_eq!(s.names("AWSMachineTemplate"), [plane.as_str(), &workers]);

    s.repo.edit("MachineDeployment", &workers, |pool| {
        pool.remove("metadata.labels");
        pool.remove("spec.template.spec.minReadySeconds");
    });
    s.repo.edit("AWSCluster", &s.name, |cluster| drop(cluster.remove("spec.additionalTags")));
    s.commit_as_planned("Remove lines that kubectl applied", Effect::nothing());
    let (pool, infrastructure) = (s.get("MachineDeployment", &workers), s.get("AWSCluster", &s.name));
    assert_eq!((pool.label("doomed"), pool.get("spec.template.spec.minReadySeconds")), (None, None));
    assert_eq!(infrastructure.get("spec.additionalTags"), None);
    assert!(infrastructure.get("spec.network.vpc.id").is_some(), "the provider's fields must stay");

    for holder in [&workers, &plane] {
        s.repo.set("AWSMachineTemplate", holder, TYPE, NEVER_BOOTS);
        s.repo.commit("A machine that never boots");
        eventually("the broken machine", PATIENCE, || s.machines_of(holder).len() == 2);
        s.repo.revert();
        s.wait_until_ready();
        assert_eq!(s.names("Machine"), originals);
    }
    assert_eq!((s.machines().len(), s.bastions().len()), (4, 1));
    eventually("the bad copies to go", PATIENCE, || s.names("AWSMachineTemplate") == [plane.as_str(), &workers]);

    s.api().delete("AWSMachineTemplate", &s.name, &workers).unwrap();
    eventually("the template to come back under its name", PATIENCE, || s.find("AWSMachineTemplate", &workers));
    s.wait_until_ready();
    assert_eq!(s.names("Machine"), originals);
}

#[test]
fn at_first_sight_capx_waits_for_resume_and_reports_an_earlier_in_place_edit() {
    let s = running("sight", &["--server-side"], |_| {});
    let workers = s.named("workers");
    s.repo.set("KubeadmConfigTemplate", &workers, "spec.template.spec.preKubeadmCommands", json!(["echo edited"]));
    s.kubectl(&["apply", "--server-side", "-f", "cluster.yaml"]).succeeds();
    s.capx(&["status", &s.name]).exits(1).says("built before an in-place edit").says("preKubeadmCommands");

    s.repo.set("AWSMachineTemplate", &workers, "spec.template.spec.ami.id", IMAGES[1]);
    s.repo.commit("Git is ahead of the cluster");
    let _sidecar = s.sidecar(&[]);
    let message = s.wait_for_state("NeedsResume");
    assert!(message.contains(&format!("{} → {}", IMAGES[0], IMAGES[1])), "{message}");
    s.capx(&["status", &s.name]).exits(1).says(IMAGES[1]).says("resume");
    assert_eq!(s.cluster_writes(), 0);

    s.as_planned(Effect::replaces(&[(&workers, 1)]), || {
        s.capx(&["resume", &s.name]).succeeds().says(IMAGES[1]);
        s.wait_for_state("Ready");
    });
    let built: Vec<_> = s.machines_of(&workers).into_iter().map(|machine| (machine.image, machine.commands)).collect();
    assert_eq!(built[1..], [(IMAGES[1].to_owned(), vec!["echo edited".to_owned()])]);
    assert_eq!((s.machines().len(), s.bastions().len()), (3, 1));
}
