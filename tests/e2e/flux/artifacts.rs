//! Reading a source's artifacts, and serving capx's own.

use super::*;

#[test]
fn the_sidecar_applies_both_kinds_of_source_and_checks_their_digests() {
    let s = Scenario::new("fluxsource");
    let sources = Sources::start(&s);
    s.repo.write_objects("clusters/cluster.yaml", &idle_cluster(&s));
    s.repo.write("elsewhere.yaml", "kind: [broken");
    for kind in ["GitRepository", "OCIRepository"] {
        let source = format!("{kind}/{}/{SOURCE}", s.name);
        let flags = ["--flux-source", &source, "--path", "clusters", "--source-name", "flux", "--interval", "24h"];
        let _sidecar = s.spawn_sidecar(s.sidecar_command(&flags));
        wait_for_error(&s, &format!("there is no {source}"));

        s.repo.edit("Cluster", &s.name, |cluster| cluster.set_label("source", kind));
        let revision = sources.commit(kind, kind);
        s.wait_for_sync();
        assert_eq!(s.get("ClusterRollout", &s.name).annotation("capx.dev/revision"), Some(&*revision));

        let forged = json!({"artifact": {"revision": "forged", "digest": format!("sha256:{}", "0".repeat(64))}});
        s.api().patch_status(&s.get(kind, SOURCE), forged).unwrap();
        wait_for_error(&s, "digest");
        assert_eq!(s.get("RolloutSource", "flux").str("status.revision"), Some(&*revision));
    }
}

#[test]
fn the_last_good_artifact_is_served_through_errors_and_restarts() {
    let s = Scenario::new("fluxpublish");
    let (sources, address) = (Sources::start(&s), free_address());
    s.repo.write_objects("cluster.yaml", &idle_cluster(&s));
    sources.commit("GitRepository", "Add a cluster");
    let sidecar = publisher(&s, &address, &[]);
    let (first, path) = (published(&s, "revision"), format!("/{}", published(&s, "path")));
    let archive = sidecar.get(&path).unwrap();
    assert_eq!((archive.0, sidecar.get("/artifacts/published").unwrap().0), (200, 404));
    assert!(s.list("ClusterRollout").is_empty());

    s.repo.write("cluster.yaml", format!("# A comment.\n{}", s.repo.read("cluster.yaml")));
    sources.commit("GitRepository", "Add a comment");
    assert_eq!(published(&s, "revision"), first);

    s.repo.remove_file("cluster.yaml");
    s.repo.write("README.md", "Nothing is left.");
    sources.commit("GitRepository", "Remove everything");
    wait_for_error(&s, "Flux would prune everything");
    sidecar.kill();
    let mut sidecar = publisher(&s, &address, &[]);
    sidecar.wait_until_ready();
    assert_eq!(sidecar.get(&path).unwrap(), archive);

    s.repo.revert();
    sources.commit("GitRepository", "Bring it back");
    s.wait_for_sync();
    s.api().delete("ExternalArtifact", &s.name, WRAPPED).unwrap();
    let is_back = |artifact: Object| artifact.str("status.artifact.revision") == Some(&first);
    eventually("the same artifact", PATIENCE, || s.find("ExternalArtifact", WRAPPED).is_some_and(is_back));
}

#[test]
fn the_shipped_component_makes_the_sidecar_publish_what_the_shipped_kustomization_applies() {
    let s = Scenario::new("fluxdeploy");
    let deploy = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy");
    Run::of(s.command("cp").args(["-R", deploy, "."])).succeeds();
    s.repo.write("kustomization.yaml", "resources: [deploy]\ncomponents: [deploy/flux]\n");
    let built = parse_yaml(&s.kubectl(&["kustomize", "."]).succeeds().stdout).unwrap();
    let deployment = built.iter().find(|object| object.kind() == "Deployment").unwrap();
    let settings = deployment.items("spec.template.spec.containers")[0]["env"].as_array().unwrap();

    let mut command = s.sidecar_command(&[]);
    for setting in settings {
        let [name, value] = ["name", "value"].map(|field| setting[field].as_str().unwrap());
        command.env(name, value.replace("flux-system", &s.name));
    }
    s.repo.git(&["clean", "-dfq"]);
    s.repo.write_objects("clusters/cluster.yaml", &idle_cluster(&s));
    let sources = Sources::start(&s);
    sources.commit("GitRepository", "Add a cluster");
    // Nothing fetches from the URL that it publishes: no kustomize-controller runs here.
    let _sidecar = s.spawn_sidecar(command);
    s.wait_for_sync();
    let kustomization = parse_yaml(include_str!("../../../deploy/flux/fleet.yaml")).unwrap().remove(0);
    assert_eq!(s.names("ExternalArtifact"), [kustomization.str("spec.sourceRef.name").unwrap()]);
}
