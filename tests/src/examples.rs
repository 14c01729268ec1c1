//! The repositories under `examples/`, made fit to share a sandbox.

use std::fs;
use std::path::Path;

use capx_sandbox::free_port;

/// Each file of an example with its text, in which the cluster is called `cluster` and has a port of its own.
pub(crate) fn files(example: &str, namespace: &str, cluster: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples").join(example);
    let mut files = Vec::new();
    let mut pending = vec![root.clone()];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let mut text = text
            .replace(": demo", &format!(": {cluster}"))
            .replace("namespace: default", &format!("namespace: {namespace}"));
        if text.contains("port: 6443") {
            text = text.replace("port: 6443", &format!("port: {}", free_port().unwrap()));
        }
        files.push((path.strip_prefix(&root).unwrap().display().to_string(), text));
    }
    files.sort();
    files
}
