use std::path::Path;
use std::{env, fs};

use capx_source::{Listing, Options};

#[test]
#[ignore = "needs CAPX_UPSTREAM"]
fn a_production_history_builds_and_every_cluster_api_object_keeps_its_line() {
    let history = Path::new(&env::var_os("CAPX_UPSTREAM").unwrap()).join("history/metal3-prow");
    let steps = fs::read_dir(history).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let mut traced = 0;
    for step in steps {
        // The history lacks the credentials that its kustomization generates a Secret from.
        let copy = tempfile::tempdir().unwrap();
        fs::write(copy.path().join("clouds.yaml"), "clouds: {}").unwrap();
        for file in fs::read_dir(&step).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
        }
        let snapshot = Listing::of_paths(&[copy.path()], &Options::default()).unwrap().read().unwrap();
        for document in snapshot.documents().filter(|document| document.object.group().ends_with("cluster.x-k8s.io")) {
            let name = document.origin.field("metadata.name");
            let text = fs::read_to_string(&*name.file).unwrap();
            assert!(text.lines().nth(name.line - 1).unwrap().contains(document.object.name()), "{step:?}: {name}");
            traced += 1;
        }
    }
    assert!(traced > 100, "{traced}");
}
