use super::*;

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
    s.capx(&["gc"]).succeeds().says("no unused copies");
}
