use capx_manifest::{PackedFile, Problem, read, read_value, to_yaml, write_documents};
use serde_json::json;

use crate::{header, names};

#[test]
fn scalars_have_their_yaml_1_1_meaning() {
    let text = "a: [yes, Off, 'on', 0644, 1_000, 1e3, 1.30, 1234e567, 2024-01-01, 12:30, ~, !!str 1]\non: 1\n";
    let expected = json!([true, false, "on", 420, 1000, 1000, 1.3, "1234e567", "2024-01-01", "12:30", null, "1"]);
    assert_eq!(read_value("f", text.as_bytes()).unwrap(), json!({"a": expected, "true": 1}));
}

#[test]
fn every_encoding_gives_the_same_objects_and_lines() {
    let text = format!("# é\n---\n{}text: |\n  a\n  b\n---\n{}", header("one"), header("two"));
    let expected = read("f", text.as_bytes()).unwrap();
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect::<Vec<_>>();
    let variants = [
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        text.replace("---\n", "---\n\u{feff}").into_bytes(),
        text.trim_end().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in variants {
        assert_eq!(read("f", &bytes).unwrap(), expected);
    }
    assert_eq!(expected.iter().map(|document| document.origin.line).collect::<Vec<_>>(), [3, 11]);
}

#[test]
fn empty_documents_are_skipped() {
    let text = format!("---\n---\n# note\n--- # note\nnull\n---\n{}...\n---\n\n", header("a"));
    assert_eq!(names(&read("f", text.as_bytes()).unwrap()), ["a"]);
    assert_eq!(read("f", b"").unwrap(), []);
    assert_eq!(read("f", b"apiVersion: v1\nkind: List\nitems: []").unwrap(), []);
}

#[test]
fn lists_are_flattened() {
    let typed = json!({"apiVersion": "v1", "kind": "SecretList", "items": [{"metadata": {"name": "a"}}]});
    let object = json!({"apiVersion": "x/v1", "kind": "AllowList", "metadata": {"name": "b"}});
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [typed, object]});
    for text in [list.to_string(), to_yaml(&list)] {
        let documents = read("f", text.as_bytes()).unwrap();
        let keys: Vec<_> = documents.iter().map(|document| document.object.key().to_string()).collect();
        assert_eq!(keys, ["Secret a", "AllowList b"]);
    }
}

#[test]
fn json_comes_as_a_stream_or_between_separators() {
    let object = |name| format!(r#"{{"apiVersion":"v1","kind":"A","metadata":{{"name":"{name}"}},"n":1.0,"s":"yes"}}"#);
    for glue in ["", "\n", "\n---\n"] {
        let documents = read("f", [object("a"), object("b")].join(glue).as_bytes()).unwrap();
        assert_eq!(names(&documents), ["a", "b"]);
        assert_eq!((documents[1].object.int("n"), documents[1].object.str("s")), (Some(1), Some("yes")));
    }
}

#[test]
fn a_large_stream_keeps_its_order_and_reports_its_first_error() {
    let expected: Vec<_> = (0..3000).map(|index| format!("n{index}")).collect();
    let text = expected.iter().map(|name| header(name)).collect::<Vec<_>>().join("---\n");
    let objects: Vec<_> = read("f", text.as_bytes()).unwrap().into_iter().map(|document| document.object).collect();
    assert!(objects.iter().map(|object| object.name()).eq(&expected));
    assert_eq!(write_documents(&objects), text);

    let broken = text.replace("n1400\n", "'n\n").replace("n1500\n", "'n\n");
    assert_eq!(read("f", broken.as_bytes()).unwrap_err().origin.line, 1400 * 5 + 4);
}

#[test]
fn a_configuration_file_has_one_document() {
    assert_eq!(read_value("f", b"# nothing").unwrap(), json!(null));
    assert_eq!(read_value("f", b"a: 1\n---\nb: 2").unwrap_err().problem, Problem::SeveralDocuments);
}

#[test]
fn output_is_plain_where_that_is_safe() {
    let value =
        json!({"a": ["v1.30.0", "1.30", "no", "2024-01-01", "--v=2", {"b": "x\ny\n", "c": []}], "d": {"e": null}});
    let expected = "a:\n- v1.30.0\n- \"1.30\"\n- \"no\"\n- \"2024-01-01\"\n- --v=2\n- b: |\n    x\n    y\n  c: []\nd:\n  e: null\n";
    assert_eq!(to_yaml(&value), expected);
}

#[test]
fn json_keeps_what_yaml_would_refuse() {
    let value = json!({"k".repeat(2000): ["\u{7f}", -0.5, 1e300, null, true], "<<": {}});
    assert_eq!(read_value("f", value.to_string().as_bytes()).unwrap(), value);
    assert_eq!(read_value("f", br#"{"a": "\ud83e\udd80"}"#).unwrap(), json!({"a": "🦀"}));
}

/// Release 0.1.0 read these so, and stored hashes rest on it.
#[test]
fn a_number_under_a_custom_tag_is_respelt() {
    let value = read_value("f", b"[!Ref 1.50, !Ref True, !Ref 0x10, !Ref 0644, !Ref no, !Ref '1.50']").unwrap();
    assert_eq!(value, json!(["1.5", "true", "16", "0644", "no", "1.50"]));
}

#[test]
fn packed_objects_are_equal_by_meaning() {
    let packed = |text: &str| PackedFile::read("f", text.as_bytes()).unwrap().documents.remove(0);
    let plain = packed(&format!("{}spec: {{a: 1, b: 1}}", header("a")));
    let listed =
        "apiVersion: example.com/v1\nkind: SampleList\nitems:\n- {metadata: {name: a}, spec: {b: &x 1, a: *x}}";
    assert!(plain.equals(&packed(listed)) && plain.equals(&plain.open().clone().into()));
    assert!(!plain.equals(&packed(&format!("{}spec: {{a: 1, b: '1'}}", header("a")))));
    assert!(!packed(listed).equals(&packed(&listed.replace("SampleList", "OtherList"))));
    assert_eq!((plain.key(), packed(listed).key()), (plain.open().object.key(), plain.key()));
}
