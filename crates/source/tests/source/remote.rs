use std::fs;

use capx_source::{Cache, Options, Remote, RemoteConfig, display_url};

use crate::support::{Scratch, assert_fails, assert_follows, fetch_names, manifest, names};

fn config(origin: &Scratch, reference: &str) -> RemoteConfig {
    RemoteConfig::new(&format!("file://{}", origin.root().display()), reference)
}

#[test]
fn follows_over_the_file_transport() {
    let origin = Scratch::repository();
    assert_follows(&origin, |reference| config(&origin, reference));
}

#[test]
fn a_one_file_commit_parses_one_file() {
    let (origin, state, mut cache) = (Scratch::repository(), Scratch::new(), Cache::default());
    let mut remote = Remote::new(config(&origin, "main"), state.root());
    for name in ["a", "b", "c"] {
        let id = origin.add(name);
        let revision = remote.fetch().unwrap();
        let update = remote.update(&revision, "./", &Options::default(), &mut cache).unwrap();
        assert_eq!(update.changed.iter().map(|file| &*file.path).collect::<Vec<_>>(), [format!("{name}.yaml")]);
        assert_eq!(cache.revision().unwrap().id, id);
    }
}

#[test]
fn a_pinned_commit_needs_no_remote_after_a_restart() {
    let (origin, state) = (Scratch::repository(), Scratch::new());
    let config = config(&origin, &origin.add("a"));
    Remote::new(config.clone(), state.root()).fetch().unwrap();
    drop(origin);
    assert_eq!(fetch_names(&mut Remote::new(config, state.root())), ["a"]);
}

#[test]
fn a_corrupt_clone_is_fetched_anew() {
    type Damage = fn(Vec<u8>) -> Vec<u8>;
    let garble: Damage = |_| b"garbage".to_vec();
    // A pack ends with its blobs and then a checksum of 20 bytes.
    let flip_in_blob: Damage = |mut bytes| {
        let at = bytes.len() - 30;
        bytes[at] ^= 0xff;
        bytes
    };
    for (suffix, damage) in
        [("config", garble), ("current", garble), (".idx", garble), (".pack", garble), (".pack", flip_in_blob)]
    {
        let (origin, state) = (Scratch::repository(), Scratch::new());
        origin.add("a");
        let mut remote = Remote::new(config(&origin, "main"), state.root());
        remote.fetch().unwrap();
        let files =
            ["", "refs/heads", "objects/pack"].map(|part| fs::read_dir(state.path("clone.git").join(part)).unwrap());
        let mut files = files.into_iter().flatten().map(|entry| entry.unwrap().path());
        let file = files.find(|path| path.to_string_lossy().ends_with(suffix)).unwrap();
        let damaged = damage(fs::read(&file).unwrap());
        fs::remove_file(&file).and_then(|()| fs::write(&file, damaged)).unwrap();

        let (revision, mut cache) = (remote.fetch().unwrap(), Cache::default());
        remote.update(&revision, "", &Options::default(), &mut cache).unwrap();
        assert_eq!(names(&cache.read().unwrap()), ["a"], "{suffix}");
    }
}

#[test]
fn an_absent_path_or_a_submodule_is_not_an_empty_set() {
    let origin = Scratch::repository();
    let id = origin.add("a");
    let options = Options::default();
    assert_fails(origin.publish("clusters", &options), "clusters does not exist at");
    fs::create_dir_all(origin.path("vendor/module")).unwrap();
    origin.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{id},vendor/module")]);
    for path in ["", "vendor/module", "vendor/module/deeper"] {
        assert_fails(origin.publish(path, &options), "vendor/module is a Git submodule");
    }
    assert_eq!(names(&origin.publish("/a.yaml", &options).unwrap().read().unwrap()), ["a"]);
}

#[test]
fn symlinks_stay_inside_the_repository() {
    let (origin, outside) = (Scratch::repository(), Scratch::new());
    let options = Options::default();
    origin.write("shared/a.yaml", manifest("a"));
    origin.write("shared/b.txt", manifest("b"));
    origin.link("good/directory", "../shared");
    origin.link("good/file.yaml", "directory/b.txt");
    origin.link("good/loop", ".");
    assert_eq!(names(&origin.publish("good", &options).unwrap().read().unwrap()), ["a", "b"]);

    origin.link("absolute/a.yaml", outside.write("a.yaml", manifest("hunter2")));
    origin.link("relative/up", "../..");
    origin.link("indirect/a.yaml", "../good/loop/../../a.yaml");
    for path in ["absolute", "relative", "indirect", ".."] {
        assert_fails(origin.publish(path, &options), "leads outside the repository");
    }
    origin.link("circle/a.yaml", "a.yaml");
    assert_fails(origin.publish("circle", &options), "leads nowhere");
}

#[test]
fn urls_are_shown_without_credentials() {
    for (url, shown) in [
        ("https://user:p@ss/word@example.com/a.git?token=x", "https://example.com/a.git"),
        ("https://token@example.com/a.git", "https://example.com/a.git"),
        ("ssh://git@example.com:22/a.git", "ssh://git@example.com:22/a.git"),
        ("ssh://git:secret@example.com/a.git", "ssh://example.com/a.git"),
        ("git@example.com:a.git", "git@example.com:a.git"),
        ("user:secret@example.com/a.git", "example.com/a.git"),
        ("/srv/a.git", "/srv/a.git"),
    ] {
        assert_eq!(display_url(url), shown);
    }
}
