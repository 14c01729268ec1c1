//! What the demo can show while the controllers are still being built: an offline `plan`.

use std::fs;
use std::path::Path;

use capx_sandbox::isolated;
use capx_tests::{IMAGES, Repo, Run, binary};

use crate::{heading, show_edits, view};

pub fn show() {
    let home = tempfile::tempdir().unwrap();
    let repo = Repo::init(home.path().join("repo"));
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/plain")).unwrap() {
        let file = file.unwrap();
        repo.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    repo.commit("Add a cluster");

    heading("`plan` needs no cluster. Here is what two edits to a copy of examples/plain would replace");
    repo.replace("workers.yaml", IMAGES[0], IMAGES[1]);
    repo.replace("cluster.yaml", "instanceType: t3.micro", "instanceType: t3.small");
    show_edits(&repo);
    let args = ["plan", "-f", ".", "--base", "HEAD"];
    let mut plan = isolated(binary("kubectl-capx"), home.path());
    view::as_on_this_screen(plan.current_dir(repo.path()).args(args));
    // It exits 1 when something would change.
    println!("\n$ kubectl capx {}\n{}", args.join(" "), Run::of(&mut plan).exits(1).stdout);
    println!("The rest runs on Cluster API's own controllers. The first run builds them, which takes several minutes.");
}
