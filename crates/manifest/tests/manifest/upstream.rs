use std::path::{Path, PathBuf};
use std::{env, fs};

use capx_manifest::{read, write_documents};
use serde::Deserialize;
use serde_json::Value;

fn yaml_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { yaml_files(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "yaml")).collect()
}

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn real_crds_read_as_serde_yaml_reads_them_and_survive_writing() {
    let files = yaml_files(&Path::new(&env::var_os("CAPX_UPSTREAM").unwrap()).join("crds"));
    assert!(!files.is_empty());
    for file in files {
        let bytes = fs::read(&file).unwrap();
        let objects: Vec<_> = read("f", &bytes).unwrap().into_iter().map(|document| document.object).collect();
        let plain = serde_yaml::Deserializer::from_slice(&bytes).map(|document| Value::deserialize(document).unwrap());
        assert!(plain.filter(|value| !value.is_null()).eq(objects.iter().map(|object| object.0.clone())), "{file:?}");
        let again = read("f", write_documents(&objects).as_bytes()).unwrap();
        assert!(again.iter().map(|document| &document.object).eq(&objects), "{file:?}");
    }
}
