use std::fs;

use capx_source::{Cache, Update};

use crate::support::{Scratch, assert_fails, manifest, names};

#[test]
fn a_directory_is_walked_in_order() {
    let scratch = Scratch::new();
    for (path, name) in
        [("z.yaml", "z"), ("b/c.YML", "c"), ("a.yml", "a"), (".hidden/x.yaml", "x"), ("x.yaml.bak", "x")]
    {
        scratch.write(path, manifest(name));
    }
    scratch.write("b/d.json", r#"{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "d"}}"#);
    scratch.write("._a.yml", b"\0\x05\x16");
    let values = scratch.write("values.yaml", "replicas: 1");
    let snapshot = scratch.read(&[""]).unwrap();
    assert_eq!(names(&snapshot), ["a", "c", "d", "z"]);
    assert_eq!(snapshot.skipped().map(|skipped| &*skipped.origin.file).collect::<Vec<_>>(), [values.to_str().unwrap()]);
}

#[test]
fn what_is_named_must_exist_and_be_a_manifest() {
    let scratch = Scratch::new();
    scratch.write(".hidden/any.txt", manifest("a"));
    scratch.write("values.yaml", "replicas: 1");
    assert_eq!(names(&scratch.read(&[".hidden/any.txt"]).unwrap()), ["a"]);
    assert_fails(scratch.read(&["", "values.yaml"]), "values.yaml:1: the object has no apiVersion");
    assert_fails(scratch.read(&["absent"]), "absent: no such file");
}

#[test]
fn a_file_is_read_once_however_it_is_reached() {
    let scratch = Scratch::new();
    scratch.write("in/a.yaml", manifest("a"));
    scratch.write("out/b.yaml", manifest("b"));
    scratch.link("in/again.yaml", "a.yaml");
    scratch.link("in/loop", ".");
    scratch.link("in/out", "../out");
    scratch.link("in/README.md", "nowhere");
    assert_eq!(names(&scratch.read(&["in", "in/a.yaml", "out"]).unwrap()), ["a", "b"]);
    scratch.link("in/gone.yaml", "nowhere");
    assert_fails(scratch.read(&["in"]), "gone.yaml is a symlink that leads nowhere");
}

#[test]
fn an_oversized_file_is_refused_unread() {
    let scratch = Scratch::new();
    fs::File::create(scratch.path("big.yaml")).unwrap().set_len(1 << 32).unwrap();
    assert_fails(scratch.read(&[""]), "big.yaml: larger than");
}

#[test]
fn a_cache_reports_changes_and_outlives_a_broken_state() {
    let scratch = Scratch::new();
    ["a", "b", "c"].into_iter().for_each(|name| _ = scratch.write(&format!("{name}.yaml"), manifest(name)));
    let mut cache = Cache::default();
    assert_eq!(cache.update(&scratch.list(&[""]).unwrap()).unwrap().changed.len(), 3);
    assert_eq!(cache.update(&scratch.list(&[""]).unwrap()).unwrap(), Update::default());

    scratch.write("a.yaml", manifest("renamed"));
    fs::remove_file(scratch.path("b.yaml")).unwrap();
    scratch.write("c.yaml", "kind: [");
    assert_fails(cache.update(&scratch.list(&[""]).unwrap()), "c.yaml:1: invalid YAML");
    assert_eq!(names(&cache.read().unwrap()), ["a", "b", "c"]);

    scratch.write("c.yaml", manifest("c"));
    let update = cache.update(&scratch.list(&[""]).unwrap()).unwrap();
    assert_eq!(update.changed, scratch.read(&["a.yaml"]).unwrap().files);
    assert_eq!(update.removed, [scratch.path("b.yaml").to_str().unwrap().into()]);
    assert_eq!(cache.read().unwrap(), scratch.read(&[""]).unwrap());
    let only_c = cache.read_where(|path| path.ends_with("c.yaml")).unwrap().into_documents();
    assert_eq!(only_c.iter().map(|document| document.origin.field("data.key").line).collect::<Vec<_>>(), [6]);
}

#[test]
fn the_limits_hold_for_a_source_as_a_whole() {
    // Each grows by 5 MB through its aliases, so the fourth passes 16 MiB.
    let grown = format!("{}a: &a {}\nb: [{}]\n", manifest("a"), "x".repeat(10_000), "*a,".repeat(520));
    let (scratch, mut cache) = (Scratch::new(), Cache::default());
    ["a", "b", "c"].into_iter().for_each(|name| _ = scratch.write(&format!("{name}.yaml"), &grown));
    assert_eq!(cache.update(&scratch.list(&[""]).unwrap()).unwrap().changed.len(), 3);

    scratch.write("d.yaml", &grown);
    let refusal = "d.yaml: with this file, the source as a whole has aliases that expand by more than 16 MiB";
    assert_fails(scratch.read(&[""]), refusal);
    assert_fails(cache.update(&scratch.list(&[""]).unwrap()), refusal);

    fs::remove_file(scratch.path("a.yaml")).unwrap();
    assert_eq!(cache.update(&scratch.list(&[""]).unwrap()).unwrap().changed.len(), 1);
}
