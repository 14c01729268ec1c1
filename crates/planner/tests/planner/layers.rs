//! The pipeline has no import cycle: a module names only those before it.

use std::fs;
use std::path::{Path, PathBuf};

/// Each with its name in `lib.rs`, and its file or folder.
const ORDER: [(&str, &str); 11] = [
    ("model", "model"),
    ("intent", "intent"),
    ("checks", "check"),
    ("observe", "observe"),
    ("change", "change"),
    ("gate", "gate"),
    ("verify", "verify.rs"),
    ("output", "output"),
    ("pipeline", "plan.rs"),
    ("predict", "predict"),
    ("request", "request"),
];

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|it| sources(it.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|it| it == "rs").then_some(path)),
    }
}

#[test]
fn a_module_imports_only_from_earlier_ones() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for (position, (_, place)) in ORDER.iter().enumerate() {
        for file in sources(root.join(place)) {
            let text = fs::read_to_string(&file).unwrap();
            for rest in text.split("crate::").skip(1) {
                let paths = rest
                    .strip_prefix('{')
                    .map_or(vec![rest], |list| list.split('}').next().unwrap().split(',').collect());
                for module in
                    paths.iter().filter_map(|it| it.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next())
                {
                    assert!(ORDER[..=position].iter().any(|it| it.0 == module), "{} uses {module}", file.display());
                }
            }
        }
    }
    let entries = fs::read_dir(root).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let loose: Vec<String> = entries.filter(|name| ORDER.iter().all(|it| it.1 != name) && name != "released").collect();
    assert_eq!(loose, ["lib.rs"]);
}
