//! After each commit, the result must be what wrapping the whole source gives.

use std::collections::BTreeMap;

use capx_manifest::write_documents;
use capx_planner::intent::wrap::{WrapOptions, wrap};
use capx_source::{Archive, Options};

use super::*;

const API: &str = "apiVersion: cluster.x-k8s.io/v1beta2";
const INFRASTRUCTURE: &str = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2";

fn cluster(name: &str, metadata: &str, identity: &str) -> String {
    format!(
        "{API}\nkind: Cluster\nmetadata: {{name: {name}, {metadata}}}\n\
         spec: {{infrastructureRef: {{apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: {name}}}}}\n---\n\
         {INFRASTRUCTURE}\nkind: AWSCluster\nmetadata: {{name: {name}, labels: {{kustomize.toolkit.fluxcd.io/name: x}}}}\n\
         spec: {{identityRef: {{name: {identity}}}, containers: [{{image: {identity}}}]}}\n"
    )
}

fn in_wave(name: &str, wave: i64, identity: &str) -> String {
    cluster(name, &format!("annotations: {{capx.dev/wave: '{wave}'}}"), identity)
}

fn of_class(wave: i64) -> String {
    let metadata = format!("{{name: c, annotations: {{capx.dev/wave: '{wave}'}}}}");
    format!(
        "{API}\nkind: Cluster\nmetadata: {metadata}\nspec: {{topology: {{classRef: {{name: k}}, version: v1.33.0}}}}\n"
    )
}

fn class(variable: &str) -> String {
    format!("{API}\nkind: ClusterClass\nmetadata: {{name: k}}\nspec: {{variables: [{{name: {variable}}}]}}\n")
}

fn pool(cluster: &str, metadata: &str) -> String {
    let template = "{apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: t}";
    format!(
        "{API}\nkind: MachineDeployment\nmetadata: {{name: pool, {metadata}}}\n\
         spec: {{clusterName: {cluster}, template: {{spec: {{infrastructureRef: {template}}}}}}}\n"
    )
}

fn template(metadata: &str, rest: &str) -> String {
    format!("{INFRASTRUCTURE}\nkind: AWSMachineTemplate\nmetadata: {{name: t, {metadata}}}\n{rest}\n")
}

fn built_in(kind: &str, name: &str, value: &str) -> String {
    format!("# {value}\napiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}}}\ndata: {{key: {value}}}\n")
}

fn identity(name: &str, secret: &str) -> String {
    format!(
        "{INFRASTRUCTURE}\nkind: AWSClusterStaticIdentity\nmetadata: {{name: {name}}}\nspec: {{secretRef: {secret}}}\n"
    )
}

/// What each file may hold. It may also be absent.
fn variants() -> Vec<(&'static str, Vec<String>)> {
    let exempt = "annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}";
    let deletable = "annotations: {capx.dev/allow-delete: 'true'}";
    let shared = || {
        vec![
            built_in("ConfigMap", "m", "one"),
            built_in("ConfigMap", "m", "two"),
            built_in("Namespace", "default", "x"),
        ]
    };
    vec![
        (
            "a.yaml",
            vec![in_wave("a", 0, "i"), in_wave("a", 0, "j"), in_wave("a", 2, "i"), cluster("a", deletable, "i")],
        ),
        ("b.yaml", vec![in_wave("b", 1, "j"), in_wave("b", -1, "j"), cluster("b", "labels: {capx: out}", "j")]),
        ("c.yaml", vec![of_class(1), of_class(3), of_class(1).replace("kind: Cluster", "kind: Clustr")]),
        ("class.yaml", vec![class("one"), class("two")]),
        ("elsewhere.yaml", vec![cluster("a", "namespace: other", "i"), cluster("b", "labels: {capx: out}", "j")]),
        (
            "pool.yaml",
            vec![pool("a", ""), pool("b", "labels: {v: '${v}'}"), pool("a", "namespace: third"), pool("z", "")],
        ),
        (
            "template.yaml",
            vec![template("", "spec: {a: 1}"), template(exempt, "spec: {a: '${HOME}'}"), template("", "sops: {}")],
        ),
        ("identity.yaml", vec![identity("i", "s"), identity("j", "s"), identity("j", "other")]),
        (
            "secret.yaml",
            vec![built_in("Secret", "s", "one"), built_in("Secret", "s", "two"), built_in("Secret", "b-ca", "x")],
        ),
        ("first.yaml", shared()),
        ("second.yaml", shared()),
    ]
}

#[derive(Default)]
struct Source {
    files: BTreeMap<&'static str, String>,
    cache: Cache,
    rewrapper: Rewrapper,
    namespace: Option<&'static str>,
}

impl Source {
    /// `None` if both ways of wrapping refuse it.
    fn commit(&mut self) -> Option<Manifests> {
        let listing = Archive::pack(&self.files).unwrap().unpack("r").unwrap().list(".", &Options::default()).unwrap();
        let selects = |object: &Object| object.label("capx") != Some("out");
        let bundle =
            BundleOptions { source: "s", namespace: self.namespace, selector: Some(&selects), ..Default::default() };
        let update = self.cache.update(&listing).unwrap();
        let found = self.rewrapper.wrap(&self.cache, update, &bundle);

        let options = WrapOptions { bundle, escape_variables: true, sync_waves: false };
        let (whole, files) = (wrap(&listing.read().unwrap().into_documents(), &options), &self.files);
        match (found, whole) {
            (Ok(found), Ok(whole)) => {
                assert_eq!(found.text.concat(), write_documents(&whole.objects), "{files:#?}");
                assert_eq!(
                    BTreeSet::from_iter(found.rollouts.clone()),
                    whole.rollouts.iter().map(Rollout::key).collect()
                );
                assert_eq!(*found.inventory, Inventory::of(&Vec::from_iter(whole.objects.iter().map(Entry::of))));
                assert_eq!(BTreeSet::from_iter(&found.problems), BTreeSet::from_iter(&errors(&whole.findings)));
                Some(found)
            }
            (Err(found), Err(whole)) => {
                let lines = BTreeSet::from_iter(errors(&whole));
                assert_eq!(found.to_string(), Vec::from_iter(lines).join("\n"));
                None
            }
            (found, whole) => panic!("{:?}, but whole {:?}, for {files:#?}", found.err(), whole.err()),
        }
    }

    /// By the ClusterRollout's name.
    fn texts(&self) -> BTreeMap<String, Arc<str>> {
        let parts = self.rewrapper.kept.iter().flat_map(|kept| &kept.rollouts).flat_map(Groups::made);
        parts.map(|part| (part.stand_in.name.clone(), part.text.clone())).collect()
    }
}

#[test]
fn any_series_of_commits_gives_what_a_whole_wrap_gives() {
    let variants = variants();
    let mut unmet = BTreeSet::from([
        "refused",
        "waves:",
        "classHash:",
        "capx.dev/suspects",
        "prune: disabled",
        "$${HOME}",
        "defined twice",
        "capx: out",
    ]);
    for (seed, namespace) in [(1_u64, None), (2, Some("default")), (3, Some("other"))] {
        let (mut source, mut state) = (Source { namespace, ..Source::default() }, seed);
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % limit
        };
        for _ in 0..500 {
            let before = source.files.clone();
            for _ in 0..=below(2) {
                let (path, contents) = &variants[below(variants.len())];
                match contents.get(below(contents.len() + 1)) {
                    Some(content) => source.files.insert(path, content.clone()),
                    None => source.files.remove(path),
                };
            }
            let result = source.commit().map(|found| found.text.concat() + &found.problems.concat());
            // Most refusals are reverted, or they would hide the commits after them.
            if result.is_none() && below(4) > 0 {
                source.files = before;
                source.commit();
            }
            unmet.retain(|case| !result.as_deref().unwrap_or("refused").contains(case));
        }
    }
    assert_eq!(unmet, BTreeSet::new(), "the commits never led to these");
}

#[test]
fn a_cluster_and_a_class_that_need_the_same_rollout_are_refused_until_one_goes() {
    let mut source = Source::default();
    source.files.insert("a.yaml", in_wave("k.class", 0, "i"));
    assert!(source.commit().is_some());
    source.files.insert("class.yaml", class("one"));
    assert!(source.commit().is_none());
    source.files.insert("secret.yaml", built_in("Secret", "s", "one"));
    assert!(source.commit().is_none());
    source.files.remove("class.yaml");
    assert!(source.commit().is_some());
}

#[test]
fn a_commit_wraps_again_only_the_clusters_that_it_touches() {
    let files = [
        ("a.yaml", in_wave("a", 0, "i")),
        ("b.yaml", in_wave("b", 1, "i")),
        ("c.yaml", of_class(2)),
        ("class.yaml", class("one")),
    ];
    let mut source = Source { files: files.into(), ..Source::default() };
    source.commit().unwrap();
    for (path, content, expected) in [
        // This changes the stamps of all three.
        ("a.yaml", Some(in_wave("a", 0, "j")), vec!["a"]),
        ("b.yaml", Some(in_wave("b", 5, "i")), vec!["b"]),
        ("class.yaml", Some(class("two")), vec!["c", "k.class"]),
        ("identity.yaml", Some(identity("i", "s")), vec![]),
        ("d.yaml", Some(in_wave("d", 1, "i")), vec!["d"]),
        ("a.yaml", None, vec![]),
    ] {
        match content {
            Some(content) => source.files.insert(path, content),
            None => source.files.remove(path),
        };
        let before = source.texts();
        source.commit().unwrap();
        let made = source.texts().into_iter().filter(|(_, text)| !before.values().any(|old| Arc::ptr_eq(old, text)));
        assert_eq!(Vec::from_iter(made.map(|(name, _)| name)), expected, "{path}");
    }
}

#[test]
fn another_clusters_wave_can_push_a_rollout_over_the_size_limit() {
    let padded = |bytes: usize| in_wave("a", 1, "i") + &format!("padding: {}\n", "x".repeat(bytes));
    let mut source = Source { files: [("a.yaml", padded(1))].into(), ..Source::default() };
    source.commit().unwrap();
    let smallest =
        source.rewrapper.kept.iter().flat_map(|kept| &kept.rollouts).flat_map(Groups::made).next().unwrap().bytes;
    let is_too_large = |source: &mut Source| source.commit().unwrap().problems.concat().contains("its objects take");

    source.files.insert("a.yaml", padded(1 + MAX_BYTES - smallest));
    assert!(!is_too_large(&mut source));
    source.files.insert("b.yaml", in_wave("b", 0, "i"));
    assert!(is_too_large(&mut source));
    source.files.remove("b.yaml");
    assert!(!is_too_large(&mut source));
}
