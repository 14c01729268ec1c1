use capx_source::{HelmOptions, Listing, Options};

use crate::support::{Scratch, assert_fails, manifest, names};

fn chart() -> Scratch {
    let repository = Scratch::repository();
    repository.write("chart/Chart.yaml", "apiVersion: v2\nname: pool\nversion: 1.0.0");
    repository.write("chart/values.yaml", "a: default\nb: default");
    let name = "{{ .Release.Name }}-{{ .Release.Namespace }}-{{ .Values.a }}-{{ .Values.b }}";
    repository.write("chart/templates/pool.yaml", manifest(name));
    repository.write("library/Chart.yaml", "apiVersion: v2\nname: library\nversion: 1.0.0\ntype: library");
    repository.write("prod.yaml", "a: file");
    repository
}

#[test]
fn a_chart_is_rendered_with_its_options() {
    let repository = chart();
    assert_eq!(names(&repository.read(&[""]).unwrap()), ["release-name-default-default-default"]);

    let (release, namespace) = (Some("r".into()), Some("ns".into()));
    let helm = HelmOptions { release, namespace, values: vec!["prod.yaml".into()], set: vec!["b=set".into()] };
    let snapshot = repository.publish("chart", &Options { helm, ..Options::default() }).unwrap().read().unwrap();
    assert_eq!(names(&snapshot), ["r-ns-file-set"]);
    assert_eq!(snapshot.files[0].documents[0].origin.to_string(), "chart/templates/pool.yaml");
}

#[test]
fn values_files_are_read_at_the_same_revision_as_the_chart() {
    let repository = chart();
    repository.commit("First");
    let helm = HelmOptions { values: vec![repository.path("prod.yaml")], ..HelmOptions::default() };
    let (paths, options) = ([repository.path("chart")], Options { helm, ..Options::default() });
    let base = Listing::at_revision(&paths, "HEAD", &options).unwrap();
    assert_eq!(base.ids().unwrap(), Listing::of_paths(&paths, &options).unwrap().ids().unwrap());

    repository.write("prod.yaml", "a: edited");
    assert_ne!(base.ids().unwrap(), Listing::of_paths(&paths, &options).unwrap().ids().unwrap());
    let base = Listing::at_revision(&paths, "HEAD", &options).unwrap();
    assert_eq!(names(&base.read().unwrap()), ["release-name-default-file-default"]);
}

#[test]
fn failures_name_the_template() {
    let repository = chart();
    let options = Options { search_path: Some(repository.path("no-programs").into()), ..Options::default() };
    assert_fails(Listing::of_paths(&[repository.root()], &options).unwrap().read(), "helm is not on PATH");
    repository.write("chart/templates/bad.yaml", "{{ fail \"on purpose\" }}");
    assert_fails(repository.read(&["chart"]), "templates/bad.yaml:1");
    repository.write("chart/templates/bad.yaml", "apiVersion: v1\nkind: Secret");
    assert_fails(repository.read(&["chart"]), "chart/templates/bad.yaml: the object has no metadata");
    repository.link("chart/files/leak", "../../../outside");
    assert_fails(repository.publish("chart", &Options::default()), "outside the repository");
}
