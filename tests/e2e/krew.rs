//! A release's archive and manifest, made by the release workflow's scripts and installed by the real krew.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use capx_sandbox::isolated;
use capx_tests::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PLATFORMS: [&str; 4] = ["linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"];

#[test]
fn krew_installs_the_release_archive_as_a_plugin_that_runs() {
    let scratch = tempfile::tempdir().unwrap();
    let (home, root) = (scratch.path(), Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let script = |name: &str| {
        let mut command = Command::new(root.join(".ci").join(name));
        command.current_dir(home);
        command
    };
    let own = format!("linux-{}", if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" });
    let archive = |platform: &str| format!("capx-{platform}.tar.gz");
    // Each archive has a checksum of its own, so that krew notices one that the manifest gives to the wrong platform.
    PLATFORMS.iter().for_each(|platform| fs::write(home.join(archive(platform)), platform).unwrap());
    Run::of(script("release-archive").arg(binary("capx-sidecar").parent().unwrap()).arg(archive(&own))).succeeds();
    let manifest_for = |platforms: &[&str]| {
        let sums = Run::of(Command::new("sha256sum").current_dir(home).args(platforms.iter().map(|it| archive(it))));
        fs::write(home.join("checksums.txt"), sums.succeeds().stdout).unwrap();
        Run::of(script("krew-manifest").args([&format!("v{VERSION}"), "http://127.0.0.1/capx", "checksums.txt"]))
    };
    manifest_for(&PLATFORMS[..3]).exits(1).says("SHA256_DARWIN_ARM64");
    fs::write(home.join("capx.yaml"), manifest_for(&PLATFORMS).succeeds().stdout).unwrap();

    // Only what krew links is on PATH, so kubectl cannot find the plugin anywhere else.
    let run = |program: Program, args: &[&str]| {
        let mut command = isolated(program.path().unwrap(), home);
        command.env("PATH", home.join(".krew/bin")).env("TMPDIR", home).env("KREW_NO_UPGRADE_CHECK", "1");
        Run::of(command.args(args))
    };
    let install = |platform| {
        run(Program::Krew, &["install", "--no-update-index", "--manifest=capx.yaml", "--archive", &archive(platform)])
    };
    install("darwin-amd64").exits(1).says("checksum does not match");
    run(Program::Kubectl, &["capx", "--version"]).exits(1).says("unknown command");

    install(&own).succeeds().says("Installed plugin: capx");
    assert_eq!(run(Program::Kubectl, &["capx", "--version"]).succeeds().stdout, format!("kubectl-capx {VERSION}\n"));
    let example = root.join("examples/plain");
    run(Program::Kubectl, &["capx", "wrap", "-f", example.to_str().unwrap()]).succeeds().says("kind: ClusterRollout");
    let installed = fs::read_dir(home.join(format!(".krew/store/capx/v{VERSION}"))).unwrap();
    let mut files: Vec<_> = installed.map(|file| file.unwrap().file_name()).collect();
    files.sort();
    assert_eq!(files, ["LICENSE", "kubectl-capx"]);
}
