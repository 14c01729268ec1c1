use std::io::Write;
use std::process::Command;
use std::time::Duration;

use capx_source::{Archive, Cache, Options, limits};
use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use crate::support::git_server::GitServer;
use crate::support::{Scratch, assert_fails, http, manifest, names, run};

const PATIENCE: Duration = Duration::from_secs(60);

fn serving(response: Vec<u8>) -> String {
    let port = http::listen(move |stream| _ = http::serve(stream, |_| response.clone()));
    format!("http://127.0.0.1:{port}/a.tar.gz")
}

/// An archive of one header, written raw, since the tar crate refuses to build unsafe ones.
fn with_entry(name: &str, entry_type: EntryType, size: u64) -> Archive {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(entry_type);
    header.set_size(size);
    header.set_cksum();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(header.as_bytes()).unwrap();
    Archive { bytes: gzip.finish().unwrap(), digest: String::new() }
}

#[test]
fn a_download_reads_like_a_directory() {
    let long = format!("fleet/{}.yaml", "long".repeat(50));
    let archive = Archive::pack([
        ("./fleet/a.yaml", manifest("a")),
        ("fleet/k/kustomization.yaml", "resources: [b.yaml]\nnamePrefix: k-".into()),
        ("fleet/k/b.yaml", manifest("b")),
        (&long, manifest("long")),
        ("other.yaml", manifest("other")),
    ])
    .unwrap();
    let url = serving(http::response("200 OK", "", &archive.bytes));
    let artifact = Archive::download(&url, &archive.digest, PATIENCE).unwrap().unpack("main@sha1:abc").unwrap();
    let snapshot = artifact.list("./fleet", &Options::default()).unwrap().read().unwrap();
    assert_eq!(names(&snapshot), ["a", "k-b", "long"]);
    assert_eq!(snapshot.revision.unwrap().id, "main@sha1:abc");
    assert_fails(artifact.list("absent", &Options::default()), "does not exist at main@sha1:abc");
}

#[test]
fn packing_is_deterministic_and_tar_agrees() {
    let archive = Archive::pack([("a", "1"), ("b/c", "2")]).unwrap();
    assert_eq!(archive, Archive::pack([("b/c", "2"), ("a", "1")]).unwrap());
    assert_ne!(archive.digest, Archive::pack([("a", "1"), ("b/c", "3")]).unwrap().digest);
    assert_eq!(archive.bytes[4..8], [0; 4], "gzip's timestamp");
    let scratch = Scratch::new();
    let listed = run(Command::new("tar").env("TZ", "UTC").arg("-tvzf").arg(scratch.write("a.tgz", archive.bytes)));
    assert_eq!(listed.matches("1970").count(), 2, "{listed}");
    assert_fails(Archive::pack([("../a", "1")]), "not a plain path");
}

#[test]
fn an_archive_from_tar_is_read() {
    let scratch = Scratch::new();
    scratch.write("in/deep/a.yaml", manifest("a"));
    run(Command::new("tar").current_dir(scratch.path("in")).args(["-czf", "../a.tgz", "."]));
    let archive = Archive { bytes: std::fs::read(scratch.path("a.tgz")).unwrap(), digest: String::new() };
    assert_eq!(names(&archive.unpack("r").unwrap().list("", &Options::default()).unwrap().read().unwrap()), ["a"]);
}

#[test]
fn pieces_pack_as_the_file_that_they_make() {
    let mut pieces = Vec::from_iter((0..3000).map(|n| manifest(&n.to_string()).repeat(n % 3)));
    pieces.push("long".repeat(20_000));
    let packed = Archive::pack_pieces("./a/b.yaml".as_ref(), &Vec::from_iter(pieces.iter().map(String::as_bytes)));
    assert_eq!(packed.unwrap(), Archive::pack([("a/b.yaml", pieces.concat())]).unwrap());
}

#[test]
fn a_cache_finds_the_changed_files_of_an_artifact() {
    let mut cache = Cache::default();
    let mut changed = |names: [&str; 2]| {
        let archive = Archive::pack([("a.yaml", manifest(names[0])), ("b.yaml", manifest(names[1]))]).unwrap();
        let update = cache.update(&archive.unpack("r").unwrap().list(".", &Options::default()).unwrap()).unwrap();
        Vec::from_iter(update.changed.iter().map(|file| file.path.to_string()))
    };
    assert_eq!(changed(["a", "b"]), ["a.yaml", "b.yaml"]);
    assert_eq!(changed(["a", "c"]), ["b.yaml"]);
    assert_eq!(changed(["a", "c"]), [""; 0]);
    assert_eq!(changed(["c", "a"]), ["a.yaml", "b.yaml"]);
}

#[test]
fn a_bad_download_is_refused() {
    let digest = Archive::pack([("a", "1")]).unwrap().digest;
    let other = serving(http::response("200 OK", "", b"other"));
    assert_fails(Archive::download(&other, &digest, PATIENCE), "digest is sha256:");
    assert_fails(Archive::download(&other, "md5:00", PATIENCE), "not sha256:HEX");
    let missing = serving(http::response("404 Not Found", "", b"")) + "?token=hunter2";
    assert_fails(Archive::download(&missing, &digest, PATIENCE), "404");
    let huge = serving(format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", limits::ARTIFACT_BYTES + 1).into());
    assert_fails(Archive::download(&huge, &digest, PATIENCE), "is over");
    let untrusted = GitServer::start(Scratch::new().root(), "token").url();
    assert_fails(Archive::download(&untrusted, &digest, PATIENCE), "certificate");
    let silent = format!("http://127.0.0.1:{}/", http::silent());
    assert_fails(Archive::download(&silent, &digest, Duration::from_millis(100)), "within 100ms");
}

#[test]
fn an_unsafe_archive_is_refused() {
    let whole = Archive::pack([("a.yaml", manifest("a")), ("b.yaml", manifest("b"))]).unwrap();
    for (archive, words) in [
        (with_entry("../a.yaml", EntryType::Regular, 0), "not a plain path"),
        (with_entry("/a.yaml", EntryType::Regular, 0), "not a plain path"),
        (with_entry("a.yaml", EntryType::Symlink, 0), "a link"),
        (with_entry("a.yaml", EntryType::Link, 0), "a link"),
        (with_entry("a.yaml", EntryType::Regular, limits::UNPACKED_BYTES + 1), "is over"),
        (with_entry("a.yaml", EntryType::Regular, 10), "not a valid tar.gz"),
        (Archive { bytes: whole.bytes[..whole.bytes.len() / 2].into(), ..whole }, "not a valid tar.gz"),
    ] {
        assert_fails(archive.unpack("r").map(drop), words);
    }
}
