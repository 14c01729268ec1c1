use capx_manifest::SkipReason::{NotAManifest, ToolConfiguration};
use capx_manifest::{read, read_lenient};

use crate::{header, names};

#[test]
fn files_for_other_tools_are_skipped() {
    for (file, text, reason) in [
        ("values.yaml", "replicas: 1\nimage: {tag: v1}", NotAManifest),
        ("values.yaml", "kind: DaemonSet\nreplicas: 1", NotAManifest),
        ("package.json", r#"{"name": "a", "version": "1"}"#, NotAManifest),
        ("tsconfig.json", "{\n  // strict\n  \"strict\": true\n  \"b\": 1\n}", NotAManifest),
        ("ci.yml", "on: [push]\njobs: {a: {steps: [{run: 'echo ${{ x }}'}]}}", NotAManifest),
        (".gitlab-ci.yml", "a:\n  script: !reference [.b, script]", NotAManifest),
        ("mkdocs.yml", "emoji: !!python/name:material.emoji", NotAManifest),
        ("patch.yaml", "- {op: remove, path: /spec/a}", NotAManifest),
        ("clouds.yaml", "clouds: {a: {auth: {}}}", NotAManifest),
        ("datasource.yaml", "apiVersion: 1\ndatasources: []", NotAManifest),
        ("Chart.yaml", "apiVersion: v2\nname: a\nversion: 1.0.0", ToolConfiguration),
        ("k.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization", ToolConfiguration),
        ("metadata.yaml", "apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nreleaseSeries: []", ToolConfiguration),
        ("kind.yaml", "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster", ToolConfiguration),
        ("kubeconfig.yaml", "apiVersion: v1\nkind: Config\nclusters: []", ToolConfiguration),
    ] {
        let found = read_lenient(file, text.as_bytes()).unwrap();
        assert_eq!(found.documents, [], "{text}");
        assert_eq!(found.skipped.iter().map(|skipped| skipped.reason).collect::<Vec<_>>(), [reason], "{text}");
        assert!(read(file, text.as_bytes()).is_err(), "{text}");
    }
}

#[test]
fn manifests_beside_a_tools_configuration_are_kept() {
    let flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: flux}\n";
    let text = format!("{}---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n---\n{flux}", header("a"));
    let found = read_lenient("f.yaml", text.as_bytes()).unwrap();
    assert_eq!(names(&found.documents), ["a", "flux"]);
    assert_eq!(found.skipped[0].origin.to_string(), "f.yaml:6");
}

#[test]
fn a_syntax_error_is_never_skipped() {
    assert!(read_lenient("notes.yaml", b"a: [").is_err());
    assert!(read_lenient("a.json", b"{\n// note\n\"apiVersion\": \"v1\" \"kind\"}").is_err());
}

#[test]
fn an_error_page_is_never_skipped() {
    for page in [
        "404: Not Found",
        "404 page not found",
        "Not Found",
        "error code 502",
        "<html><body><h1>502 Bad Gateway</h1></body></html>",
        r#"{"message":"Not Found","documentation_url":"https://docs.example/rest","status":"404"}"#,
        r#"{"message":"401 Unauthorized"}"#,
    ] {
        let message = read_lenient("pools.yaml", page.as_bytes()).unwrap_err().to_string();
        assert!(message.starts_with("pools.yaml:1: ") && message.contains("failed download"), "{page}: {message}");
    }
    for values in ["message: hello", "404: /errors/404.html\n500: /errors/500.html", "items: [a]\nitems: [b]"] {
        assert_eq!(read_lenient("values.yaml", values.as_bytes()).unwrap().skipped.len(), 1, "{values}");
    }
}
