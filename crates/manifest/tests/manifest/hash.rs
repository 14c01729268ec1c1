use capx_manifest::{canonical_json, digest, read_value};
use serde_json::json;

#[test]
fn numbers_are_written_as_ecmascript_does() {
    let numbers = json!([1.0, -0.0, 1e20, 1e21, 0.000001, 1e-7, 5e-324, 1.5e300, 0.1, -12, 9007199254740993_i64]);
    let expected = "[1,0,100000000000000000000,1e+21,0.000001,1e-7,5e-324,1.5e+300,0.1,-12,9007199254740992]";
    assert_eq!(canonical_json(&numbers), expected);
}

#[test]
fn keys_are_sorted_by_utf_16_units() {
    let value = json!({"\u{ff5e}": 1, "\u{1f980}": 2, "é": 3, "a": 4, "B": 5, "": 6});
    assert_eq!(canonical_json(&value), "{\"\":6,\"B\":5,\"a\":4,\"é\":3,\"\u{1f980}\":2,\"\u{ff5e}\":1}");
}

#[test]
fn only_what_json_demands_is_escaped() {
    let value = json!("\"\\/\u{8}\u{c}\n\r\t\u{1f}\u{7f}<\u{2028}");
    assert_eq!(canonical_json(&value), "\"\\\"\\\\/\\b\\f\\n\\r\\t\\u001f\u{7f}<\u{2028}\"");
}

/// The expected values come from `printf %s JSON | sha256sum`.
#[test]
fn the_digest_is_pinned() {
    assert_eq!(digest(&json!({})), "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a");
    for spelling in [
        r#"{"template":{"spec":{"image":"ubuntu","public":true,"size":80}}}"#,
        "template:\n  spec:\n    size: 80.0 # GiB\n    public: yes\n    image: 'ubuntu'\n",
    ] {
        let value = read_value("f", spelling.as_bytes()).unwrap();
        assert_eq!(digest(&value), "0cfabfde375df527a290d433d273a61d9cb6b6cc505a25873ff3df4036415cf3");
    }
}
