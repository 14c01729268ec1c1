use std::time::Duration;

use capx_source::{Cache, Listing, Options};

use crate::support::{Scratch, assert_fails, http, manifest, names, on_path};

fn fleet() -> Scratch {
    let fleet = Scratch::repository();
    fleet.write("base/kustomization.yaml", "resources: [pool.yaml]");
    fleet.write("base/pool.yaml", format!("# A pool\n{}", manifest("pool")));
    let component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonAnnotations: {a: b}";
    fleet.write("used/kustomization.yaml", component);
    fleet.write("unused/kustomization.yaml", component);
    fleet.write("dev/kustomization.yaml", "namePrefix: dev-\nresources: [../base]\ncomponents: [../used]");
    let generator =
        "configMapGenerator: [{name: made, files: [a=../prod/a.txt], options: {disableNameSuffixHash: true}}]";
    fleet.write(
        "prod/kustomization.yml",
        format!("nameSuffix: -prod\nbases: [../base]\npatches: [path: p.yaml]\n{generator}"),
    );
    fleet.write("prod/p.yaml", manifest("pool").replace("value", "patched"));
    fleet.write("prod/a.txt", "text");
    fleet
}

#[test]
fn overlays_are_built_and_their_objects_traced() {
    let fleet = fleet();
    let prefix = format!("{}/", fleet.root().display());
    for snapshot in [fleet.read(&[""]).unwrap(), fleet.publish("", &Options::default()).unwrap().read().unwrap()] {
        let describe = |document: &capx_manifest::Document| {
            format!("{} {}", document.object.name(), document.origin.field("data.key")).replace(&prefix, "")
        };
        let expected = ["dev-pool base/pool.yaml:7", "made-prod prod/kustomization.yml", "pool-prod base/pool.yaml:7"];
        assert_eq!(snapshot.documents().map(describe).collect::<Vec<_>>(), expected);
        assert_eq!(snapshot.documents().last().unwrap().object.str("data.key"), Some("patched"));
    }
    assert_eq!(names(&fleet.read(&["base/kustomization.yaml", "dev"]).unwrap()), ["pool", "dev-pool"]);
}

#[test]
fn only_changed_inputs_cause_a_build() {
    let fleet = fleet();
    let mut cache = Cache::default();
    let mut changed = |options: &Options| -> Vec<String> {
        let update = cache.update(&fleet.publish("", options).unwrap()).unwrap();
        update.changed.iter().map(|file| file.path.to_string()).collect()
    };
    assert_eq!(changed(&Options::default()), ["dev", "prod"]);
    fleet.write("prod/README.md", "Not an input.");
    assert!(changed(&Options { search_path: Some(fleet.path("no-programs").into()), ..Options::default() }).is_empty());
    fleet.write("prod/a.txt", "other text");
    assert_eq!(changed(&Options::default()), ["prod"]);
    fleet.write("base/pool.yaml", manifest("pool") + "  more: data\n");
    assert_eq!(changed(&Options::default()), ["dev", "prod"]);
}

#[test]
fn a_file_that_only_a_transformer_names_is_an_input() {
    let repository = Scratch::repository();
    repository.write("kustomization.yaml", "resources: [a.yaml]\ntransformers: [t.yaml]");
    repository.write("a.yaml", manifest("a"));
    repository.write("t.yaml", "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: t}\npath: p.yaml");
    let mut cache = Cache::default();
    for value in ["one", "two"] {
        repository.write("p.yaml", manifest("a").replace("value", value));
        let update = cache.update(&repository.publish("", &Options::default()).unwrap()).unwrap();
        assert_eq!(update.changed[0].documents[0].object.str("data.key"), Some(value));
    }
}

#[test]
fn a_remote_resource_leaves_the_id_unknown() {
    let port =
        http::listen(|stream| _ = http::serve(stream, |_| http::response("200 OK", "", manifest("far").as_bytes())));
    let scratch = Scratch::new();
    scratch.write("kustomization.yaml", format!("resources: ['http://127.0.0.1:{port}/a.yaml']"));
    let (listing, mut cache) = (scratch.list(&[""]).unwrap(), Cache::default());
    assert_eq!(listing.ids().unwrap(), [None]);
    assert_eq!([cache.update(&listing).unwrap().changed.len(), cache.update(&listing).unwrap().changed.len()], [1, 0]);
    assert_eq!(names(&cache.read().unwrap()), ["far"]);
}

#[test]
fn kubectl_stands_in_for_kustomize() {
    let (fleet, programs) = (fleet(), Scratch::new());
    let options = Options { search_path: Some(programs.root().into()), ..Options::default() };
    let listing = Listing::of_paths(&[fleet.path("dev")], &options).unwrap();
    assert_fails(listing.read(), "neither kustomize nor kubectl");
    programs.link("kubectl", on_path("kubectl").expect("these tests need kubectl"));
    assert_eq!(names(&listing.read().unwrap()), ["dev-pool"]);
}

#[test]
fn a_build_that_hangs_is_stopped() {
    let scratch = Scratch::new();
    scratch.write("kustomization.yaml", format!("resources: ['http://127.0.0.1:{}/a.yaml']", http::silent()));
    let options = Options { build_timeout: Duration::from_millis(200), ..Options::default() };
    assert_fails(Listing::of_paths(&[scratch.root()], &options).unwrap().read(), "did not finish in 200ms");
}

#[test]
fn a_broken_input_is_reported_without_its_content() {
    let stray_patch = "apiVersion: v1\nkind: Secret\nmetadata: {name: absent}\nstringData: {a: hunter2}";
    for (path, text, words) in [
        (
            "base/pool.yaml",
            "apiVersion: v1\nkind: Secret\nstringData: {a: hunter2}",
            "base/pool.yaml:1: the object has no metadata",
        ),
        ("prod/p.yaml", "a: 1\nb: 'hunter2", "prod/p.yaml:2: invalid YAML"),
        ("prod/p.yaml", stray_patch, "prod: kustomize failed"),
        ("base/kustomization.yaml", "resources: [", "base/kustomization.yaml:1: invalid YAML"),
        ("base/kustomization.yaml", "resources: [absent.yaml]", "absent.yaml"),
        ("base/kustomization.yaml", "resources: [../dev, ../prod]", "cycle"),
    ] {
        let fleet = fleet();
        fleet.write(path, text);
        let error = assert_fails(fleet.publish("", &Options::default()).and_then(|listing| listing.read()), words);
        assert!(!error.to_string().contains("capx-build-"), "{error}");
    }
}

#[test]
fn symlinks_work_inside_the_repository() {
    let fleet = fleet();
    fleet.write("deep/er/kustomization.yaml", "resources: [../../base]");
    fleet.write("shared.yaml", manifest("shared"));
    fleet.write("linked/kustomization.yaml", "resources: [there, s.yaml]");
    fleet.link("linked/there", "../deep/er");
    fleet.link("linked/s.yaml", "../shared.yaml");
    assert_eq!(names(&fleet.publish("linked", &Options::default()).unwrap().read().unwrap()), ["pool", "shared"]);
}

#[test]
fn nothing_outside_the_repository_is_built() {
    let outside = Scratch::new();
    outside.write("kustomization.yaml", "resources: [a.yaml]");
    let file = outside.write("a.yaml", manifest("hunter2"));
    let (directory, file) = (outside.root().display(), file.display());
    for (kustomization, words) in [
        (format!("resources: [{directory}]"), "outside the repository"),
        (format!("Resources: [../../../../../..{directory}]"), "outside the repository"),
        (format!("resources: ['file://{directory}']"), "outside the repository"),
        ("resources: [link]".into(), "outside the repository"),
        ("configMapGenerator: [{name: a, files: [link/a.yaml]}]".into(), "kustomize failed"),
        (format!("configMapGenerator: [{{name: a, files: [{file}]}}]"), "kustomize failed"),
    ] {
        let repository = Scratch::repository();
        repository.link("link", outside.root());
        repository.write("kustomization.yaml", kustomization);
        assert_fails(repository.publish("", &Options::default()).and_then(|listing| listing.read()), words);
    }
}
