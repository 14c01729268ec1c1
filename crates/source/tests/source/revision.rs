use std::fs;

use capx_source::{Error, Listing, Options};

use crate::support::{Scratch, assert_fails, manifest, names};

fn at(scratch: &Scratch, path: &str, revision: &str) -> Result<Listing, Error> {
    Listing::at_revision(&[scratch.path(path)], revision, &Options::default())
}

#[test]
fn a_revision_has_the_names_and_ids_of_the_work_tree() {
    let repository = Scratch::repository();
    repository.write("fleet/same.yaml", manifest("same"));
    repository.write("fleet/edited.yaml", manifest("old"));
    repository.write("fleet/overlay/kustomization.yaml", "resources: [../../base]");
    repository.write("base/kustomization.yaml", "resources: [b.yaml]");
    repository.write("base/b.yaml", manifest("built"));
    let first = repository.commit("First");
    let before = repository.read(&["fleet"]).unwrap();
    repository.write("fleet/edited.yaml", manifest("new"));
    repository.commit("Second");

    let (base, head) = (at(&repository, "fleet", "HEAD~1").unwrap(), repository.list(&["fleet"]).unwrap());
    assert_eq!(base.revision().unwrap().id, first);
    assert_eq!(base.read().unwrap().files, before.files);
    let head_ids = head.ids().unwrap();
    assert_eq!(names(&base.read_where(|entry| !head_ids.contains(&entry.id().unwrap())).unwrap()), ["old"]);
    assert_eq!(repository.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_path_may_exist_on_either_side_alone() {
    let repository = Scratch::repository();
    repository.write("old/deep/a.yaml", manifest("a"));
    repository.commit("First");
    fs::remove_dir_all(repository.path("old")).unwrap();
    repository.write("new/b.yaml", manifest("b"));
    assert_eq!(names(&at(&repository, "old/deep", "main").unwrap().read().unwrap()), ["a"]);
    assert!(at(&repository, "new", "main").unwrap().entries().is_empty());
}

#[test]
fn the_repository_may_be_reached_through_a_symlink() {
    let (repository, elsewhere) = (Scratch::repository(), Scratch::new());
    repository.add("a");
    elsewhere.link("checkout", repository.root());
    assert_eq!(names(&at(&elsewhere, "checkout/a.yaml", "HEAD").unwrap().read().unwrap()), ["a"]);
}

#[test]
fn what_has_no_history_is_refused() {
    let repository = Scratch::repository();
    repository.add("a");
    assert_fails(at(&repository, "", "HEAD~1"), "no commit `HEAD~1`");
    assert_fails(at(&Scratch::new(), "", "HEAD"), "not in a Git repository");
    assert_fails(Listing::at_revision(&["-"], "HEAD", &Options::default()), "standard input");
}
