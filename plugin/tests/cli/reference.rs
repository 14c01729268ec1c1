use std::fs;

use crate::support::{Workspace, shipped};

const PREAMBLE: &str = "# Commands

<!-- Generated from the help texts: CAPX_BLESS=1 cargo test -p kubectl-capx --test cli reference -->

Every command exits 2 when it cannot run. The connection options work with each of them.

For completion after `kubectl capx`, put a symlink named `kubectl_complete-capx` to the plugin on your `PATH`.
For completion after `kubectl-capx`, source the output of `kubectl capx completion SHELL`.
";

/// The help of a command and of all below it, without the sections that the top one has too.
fn describe(workspace: &Workspace, path: &str, shared: &[&str]) -> String {
    let help = |flag| workspace.capx(format!("{path} {flag}").trim_start()).exits(0).stdout;
    let (brief, full) = (help("-h"), help("--help"));
    let (about, usage) = (full.split("Usage:").next().unwrap(), &brief[brief.find("Usage:").unwrap()..]);
    let sections: Vec<&str> =
        usage.split("\n\n").map(str::trim_end).filter(|it| !shared.iter().any(|other| is_alike(it, other))).collect();
    let title = format!("kubectl capx {path}");
    let mut page =
        format!("\n## {}\n\n{}\n\n```text\n{}\n```\n", title.trim_end(), about.trim_end(), sections.join("\n\n"));
    let commands = sections.iter().filter_map(|section| section.strip_prefix("Commands:\n")).flat_map(str::lines);
    for name in commands.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help") {
        page += &describe(workspace, format!("{path} {name}").trim_start(), &[shared, &sections].concat());
    }
    page
}

fn is_alike(left: &str, right: &str) -> bool {
    left.split_whitespace().eq(right.split_whitespace())
}

#[test]
fn the_command_reference_is_current() {
    let (page, file) = (format!("{PREAMBLE}{}", describe(&Workspace::new(), "", &[])), shipped("docs/commands.md"));
    if std::env::var_os("CAPX_BLESS").is_some() {
        fs::write(&file, &page).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap() == page, "docs/commands.md is stale; run this test with CAPX_BLESS=1");
}
