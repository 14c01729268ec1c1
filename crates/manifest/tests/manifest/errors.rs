use capx_manifest::{read, read_lenient, read_value};

use crate::header;

/// Both readers refuse `text` at `line`, and neither repeats the secret in it.
#[track_caller]
fn assert_refused(file: &str, text: &[u8], line: usize, words: &str) {
    let error = read(file, text).unwrap_err();
    assert_eq!(read_lenient(file, text).unwrap_err(), error);
    let message = error.to_string();
    assert!(message.starts_with(&format!("{file}:{line}: ")) && message.contains(words), "{message}");
    assert!(!format!("{message} {error:?}").contains("hunter2"), "{message}");
}

#[test]
fn a_broken_body_is_refused_at_its_line() {
    for (body, line, words) in [
        ("spec:\n\ta: hunter2\n", 2, "not tabs"),
        ("spec:\n  a: 1\n b: hunter2\n", 3, "indentation"),
        ("a: hunter2: b\n", 1, "quote"),
        ("a: \"hunter2\nb: 1\nc: 2\n", 1, "close the quote"),
        ("a: [hunter2\nb: 1\nc: 2\n", 1, "close the bracket"),
        ("a: 1\nhunter2\nb: 1\n", 2, "key: value"),
        ("a: \"hunter2\\q\"\n", 1, "backslash"),
        ("a: 1\nb: *hunter2\n", 2, "no anchor"),
        ("a: !!int hunter2\n", 1, "tag"),
        ("a: 1\nb: !!binary aHVudGVyMg==\n", 2, "!!binary"),
        ("a: 1\nb: .inf\n", 2, "infinity"),
        ("a:\n  <<: hunter2\n", 2, "`<<`"),
        ("a: {{ hunter2 }}\n", 1, "template"),
        ("a: 1\nb: hunter2\u{7}\n", 2, "control characters"),
        ("<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> other\n", 1, "conflict"),
        ("a:\u{a0}hunter2\nb: 1\n", 1, "no-break space"),
        ("spec:\n  a:\u{a0}hunter2\n  b: 1\n", 2, "no-break space"),
        ("spec:\n\u{a0}\u{a0}a: hunter2\n  b: 1\n", 2, "no-break space"),
        ("a: hunter2\n```\n", 2, "Markdown fence"),
        ("--- hunter2\n", 1, "`---`"),
        ("a: 1\r---\rkind: B\r", 1, "CR alone"),
        ("---\rkind: B\r", 1, "CR alone"),
        ("...\nkind: B\n", 1, "second document"),
        ("spec: {}\napiVersion: v1\nkind: B\nmetadata: {name: hunter2}\n", 2, "without `---`"),
        ("spec: {}\n\nkind: B\napiVersion: v1\nmetadata:\n  name: c\n", 3, "without `---`"),
        ("pools:\n- class: a\n  name: b\n  class: a\n  name: hunter2\n", 4, "without `- `"),
        ("workers:\n  machineDeployments: [a]\n  machineDeployments: [hunter2]\n", 3, "stands twice"),
        ("---\nspec: {a: hunter2}\n", 2, "stray `---`"),
        ("---\nhunter2\n", 2, "not a Kubernetes object"),
        ("  namespace: 123\n", 1, "metadata.namespace is not a string"),
        ("  labels:\n    a: b\n    x.io/y: true\n", 3, "metadata.labels[\"x.io/y\"] is not a string"),
        ("  annotations: [hunter2]\n", 1, "not a map"),
    ] {
        let text = format!("{}---\n{}{body}", header("a"), header("b"));
        assert_refused("f.yaml", text.as_bytes(), 9 + line, words);
    }
}

#[test]
fn a_broken_header_is_refused() {
    for (text, line, words) in [
        ("apiVersion: v1\nmetadata: {name: a}", 1, "no kind"),
        ("kind: A\nmetadata: {name: a}", 1, "no apiVersion"),
        ("kind: A\napiversion: v1\nmetadata: {name: a}", 2, "`apiversion` but no `apiVersion`"),
        ("ApiVersion: v1\nKind: A", 1, "spelling"),
        ("apiVersion: v1\nkind: A\nmetadata:\n  Name: a", 4, "`metadata.Name`"),
        ("apiVersion: v1\nkind: A\nmetadata:\nname: a", 3, "no metadata.name"),
        ("apiVersion: v1\nkind: A\nmetadata:\n  name: no", 4, "quotes"),
        ("apiVersion: v1\nkind: A\nmetadata:\n  generateName: a-", 4, "generateName"),
        ("apiVersion: a/b/c\nkind: A\nmetadata: {name: a}", 1, "malformed"),
        ("apiVersion: v1\nkind: List\nitems: {}", 3, "not a list"),
        ("apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n", 4, "no kind"),
        ("metadata: {name: a}\nspec: {}", 1, "no apiVersion"),
        ("- apiVersion: v1\n  kind: A\n", 1, "not a Kubernetes object"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\n", 1, "LFS"),
    ] {
        assert_refused("f.yaml", text.as_bytes(), line, words);
    }
}

#[test]
fn broken_json_and_binary_are_refused() {
    assert_refused("f.json", b"{\n\"kind\": \"A\"\n\"a\": \"hunter2\"}", 3, "invalid JSON");
    assert_refused("f.json", b"{\n\"a\": \"hunter2\",", 2, "ends too soon");
    assert_refused("f.yaml", b"a: 1\nb: hunter2\xe9\n", 2, "UTF-8");
    assert_refused("f.yaml", b"\0GITCRYPT\0", 1, "decrypt");
}

#[test]
fn a_header_cut_at_any_byte_is_refused() {
    for whole in [header("a"), "kind: Sample\napiVersion: v1\nmetadata:\n  name: a\n".into()] {
        for end in 1..whole.len() - "a\n".len() {
            assert!(read_lenient("f.yaml", &whole.as_bytes()[..end]).is_err(), "{:?}", &whole[..end]);
        }
    }
}

#[test]
fn a_key_that_starts_like_an_lfs_pointer_is_a_key() {
    let value = read_value("f.yaml", b"version https://git-lfs.example: 1\n").unwrap();
    assert_eq!(value["version https://git-lfs.example"], 1);
}
