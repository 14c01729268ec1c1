//! capx builds the objects that the real kustomize-controller applies.

use std::collections::BTreeMap;

use capx_engines::Repository;
use capx_source::{Checkout, Options, Top};

use super::*;

const KIND: &str = "AWSMachineTemplate";

/// Its `spec` has room for any text, and the server gives it no defaults.
fn template(name: &str, instance_type: &str) -> String {
    let spec = format!("spec:\n  template:\n    spec:\n      instanceType: {instance_type}\n");
    format!("apiVersion: infrastructure.cluster.x-k8s.io/v1beta2\nkind: {KIND}\nmetadata:\n  name: {name}\n{spec}")
}

fn set(field: &str, value: &str) -> String {
    json!([{"op": "add", "path": format!("/spec/template/spec/{field}"), "value": value}]).to_string()
}

fn unit(s: &Scenario, name: &str, settings: serde_json::Value) -> Object {
    let mut unit = kustomization(s, "GitRepository", SOURCE);
    unit.set("metadata.name", name);
    unit.remove("spec.postBuild");
    unit.set("spec.targetNamespace", s.name.as_str());
    settings.as_object().unwrap().iter().for_each(|(field, value)| unit.set(&format!("spec.{field}"), value.clone()));
    unit
}

fn write_repository(s: &Scenario) -> Object {
    let repo = &s.repo;
    // Without a kustomization: a subdirectory with one is a single resource.
    repo.write("generated/a.yaml", template("a", "${size}.${class:=large}"));
    repo.write("generated/deep/er/b.yml", template("b", "${inline}-$${kept}-${size^^}"));
    repo.write("generated/not-read.json", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json"}}"#);
    repo.write("generated/ignored/c.yaml", template("ignored", "never"));
    repo.write("generated/.sourceignore", "ignored/\n");
    repo.write("generated/own/kustomization.yaml", "resources: [d.yaml]\nnameSuffix: -own\n");
    repo.write("generated/own/d.yaml", template("d", "${hidden}"));
    repo.write("generated/own/unlisted.yaml", template("unlisted", "never"));
    let exempt = "metadata:\n  annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}\n";
    repo.write("generated/e.yaml", template("e", "${size}").replace("metadata:\n", exempt));
    // With one, which Flux edits: its prefix is overwritten, and its patches run first.
    repo.write("shared/f.yaml", template("f", "above"));
    repo.write("shared/patch.json", set("sshKeyName", "own-patch"));
    let patches = format!("patches: [{{target: {{kind: {KIND}}}, path: ../shared/patch.json}}]");
    repo.write(
        "stated/kustomization.yaml",
        format!("namePrefix: old-\nresources: [../shared/f.yaml, g.yaml]\n{patches}\n"),
    );
    repo.write("stated/g.yaml", template("g", "${size}"));
    let component = json!({"kind": "Component", "patches": [{"target": {"name": "g"}, "patch": set("iamInstanceProfile", "component")}]});
    repo.write("extra/kustomization.yaml", format!("{component}"));

    let holder = |kind: &str, field: &str, data| {
        Object(json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "values"}, field: data}))
    };
    let holders = [
        holder("ConfigMap", "data", json!({"size": "m6i", "inline": "loses", "hidden": "loses"})),
        holder("Secret", "stringData", json!({"hidden": "from-secret"})),
    ];
    let from = json!([
        {"kind": "ConfigMap", "name": "values"},
        {"kind": "Secret", "name": "values"},
        {"kind": "ConfigMap", "name": "absent", "optional": true},
    ]);
    let post_build = json!({"substituteFrom": from, "substitute": {"inline": "wins"}});
    let edits = json!({
        "path": "stated",
        "namePrefix": "new-",
        "components": ["../extra"],
        "patches": [{"target": {"name": "f"}, "patch": set("sshKeyName", "flux-patch")}],
        "commonMetadata": {"annotations": {"team": "blue"}},
    });
    let units = [
        unit(s, "one", json!({"path": "./generated", "postBuild": post_build})),
        unit(s, "two", json!({"path": "./generated", "postBuild": post_build, "nameSuffix": "-two"})),
        unit(s, "three", edits),
    ];
    repo.write_objects("management/units.yaml", &[&holders[..], &units].concat());
    let child_patch =
        json!([{"op": "add", "path": "/spec/postBuild/substitute/class", "value": "by-parent"}]).to_string();
    let root = unit(
        s,
        SOURCE,
        json!({"path": "./management", "patches": [{"target": {"name": "two"}, "patch": child_patch}]}),
    );
    repo.write_objects("bootstrap/root.yaml", std::slice::from_ref(&root));
    root
}

#[test]
fn capx_builds_what_flux_applies() {
    let s = Scenario::bare("fluxbuilding", &[Crds::Aws]);
    let (sources, _flux) = (Sources::start(&s), Flux::start(s.server(), &s.name).unwrap());
    let root = write_repository(&s);
    s.repo.commit("Add the repository");
    let facts = |object: &Object| {
        let spec = &object.0["spec"]["template"]["spec"];
        let fields = ["instanceType", "sshKeyName", "iamInstanceProfile"].map(|field| spec[field].clone());
        (format!("{}/{}", object.namespace(), object.name()), json!([fields, object.annotation("team")]))
    };
    let options = Options { search_path: Some(Program::Kubectl.dir().unwrap().into()), ..Options::default() };
    let checkouts = Checkout::of_paths(&[s.repo.path().into()], Top::WorkTree, "", &options).unwrap();
    let reading = capx_engines::read(Repository::new(checkouts, None, Default::default())).unwrap();
    let documents = reading.destinations("default").iter().flat_map(|it| it.head()).collect::<Vec<_>>();
    let built: BTreeMap<_, _> = documents
        .iter()
        .map(|it| it.open())
        .filter(|it| it.object.kind() == KIND)
        .map(|it| facts(&it.object))
        .collect();

    // The stand-in for source-controller knows no .sourceignore.
    s.repo.remove_file("generated/ignored/c.yaml");
    sources.commit("GitRepository", "Leave out what is ignored");
    s.api().create(&root).unwrap();
    eventually("Flux to apply what capx built", PATIENCE, || {
        let applied: BTreeMap<_, _> = s.list(KIND).iter().map(facts).collect();
        let conditions = Vec::from_iter(s.list("Kustomization").iter().map(|it| it.0["status"]["conditions"].clone()));
        if applied == built {
            Ok(())
        } else {
            Err(json!({"applied": applied, "built": built, "conditions": conditions}).to_string())
        }
    });
    assert_eq!(built.len(), 4 + 4 + 2);
}

#[test]
fn a_patch_that_would_miss_a_wrapped_pool_stops_publishing_until_it_is_gone() {
    let s = Scenario::bare("fluxpatches", &[Crds::ClusterApi, Crds::Aws]);
    let (sources, _flux) = (Sources::start(&s), Flux::start(s.server(), &s.name).unwrap());
    s.repo.write_objects("cluster.yaml", &idle_cluster(&s));
    sources.commit("GitRepository", "Add a cluster");
    let mut fleet = kustomization(&s, "GitRepository", SOURCE);
    fleet.set("spec.suspend", true);
    fleet.set("spec.patches", json!([{"target": {"kind": KIND}, "patch": set("sshKeyName", "a")}]));
    s.api().create(&fleet).unwrap();

    let _sidecar = publisher(&s, &free_address(), &[]);
    wait_for_error(&s, &format!("spec.patches of Kustomization {}/{SOURCE} would miss", s.name));
    assert!(s.find("ExternalArtifact", WRAPPED).is_none());
    s.api().patch("Kustomization", &s.name, SOURCE, json!({"spec": {"patches": null}})).unwrap();
    assert!(published(&s, "digest").starts_with("sha256:"));
}
