//! Compares with the real kubectl, from `$KUBECTL` or `PATH`.

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs};

use capx_manifest::{Object, read, to_yaml};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::header;

/// What kubectl makes of each body, without its header; `None` where it refuses.
fn kubectl_reads(bodies: &[String]) -> Vec<Option<Value>> {
    let directory = tempfile::tempdir().unwrap();
    for (index, body) in bodies.iter().enumerate() {
        fs::write(directory.path().join(format!("{index}.yaml")), header(&format!("n{index}")) + body).unwrap();
    }
    let output = Command::new(env::var_os("KUBECTL").unwrap_or("kubectl".into()))
        .args(["label", "--local", "-o", "json", "read=yes", "-f"])
        .arg(directory.path())
        .env("KUBECONFIG", directory.path().join("none"))
        .output()
        .expect("these tests need kubectl on PATH, or in $KUBECTL");
    let objects = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Object>().map(Result::unwrap);
    let mut by_name: BTreeMap<_, _> = objects.map(|object| (object.name().to_owned(), body_of(object))).collect();
    assert!(!by_name.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    (0..bodies.len()).map(|index| by_name.remove(&format!("n{index}"))).collect()
}

fn capx_reads(body: &str) -> Option<Value> {
    Some(body_of(read("f", (header("a") + body).as_bytes()).ok()?.remove(0).object))
}

fn body_of(mut object: Object) -> Value {
    ["apiVersion", "kind", "metadata"].into_iter().for_each(|field| _ = object.remove(field));
    with_go_numbers(object.0)
}

/// kubectl prints large floats without a point, which serde_json reads as unsigned integers.
fn with_go_numbers(value: Value) -> Value {
    match value {
        Value::Number(number) if !number.is_i64() => number.as_f64().into(),
        Value::Array(items) => items.into_iter().map(with_go_numbers).collect(),
        Value::Object(map) => map.into_iter().map(|(key, value)| (key, with_go_numbers(value))).collect(),
        other => other,
    }
}

fn assert_agreement(bodies: &[String]) {
    let differences: Vec<_> = (bodies.iter().zip(kubectl_reads(bodies)))
        .filter(|(body, theirs)| capx_reads(body) != *theirs)
        .map(|(body, theirs)| format!("{body:?}: kubectl {}, capx {}", json!(theirs), json!(capx_reads(body))))
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn sample<S: Strategy>(strategy: S, count: usize) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

const SCALARS: &str = "y Y n N yes Yes YES yEs no NO on On off OFF true True TRUE tRue false ~ null Null NULL nULL \
    0 -0 +0 00 0644 -0644 089 0o644 0O7 0x1F 0X1f -0x1F 0x 0xG 0b101 -0b11 0b-1 0b2 1_000 _1 1_ 0_8 +1 +-1 1. .5 .5_5 ._5 \
    -.5 1.0 -0.0 1.30 1e3 1E+3 1e-7 1e21 1e19 1234e567 1e 123456789.5 . - .inf -.INF +.inf .nan inf nan Infinity \
    9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 18446744073709551616 \
    0x600508b1001c4d41 0xe00508b1001c4d41 0x600508b1001c4d41ab00000000000001 -0xe00508b1001c4d41 0777777777777777777777777 \
    2024-01-01 2024-01-01T10:00:00Z 12:30 1:2:3 1.2.3 10.0.0.0/8 = << ${A} a#b a:b é";

#[test]
fn on_awkward_scalars() {
    let forms = [
        "v: @",
        "v: [@]",
        "v: '@'",
        "v: \"@\"",
        "v: &a @",
        "v: !!str @",
        "v: !!str\n  @",
        "v: !!int @",
        "v: !!bool '@'",
        "v: &a '@'",
        "v: |-\n  @",
    ];
    let bodies = SCALARS.split(' ').flat_map(|scalar| forms.map(|form| form.replace('@', scalar)));
    assert_agreement(&bodies.collect::<Vec<_>>());
}

#[test]
fn on_awkward_keys() {
    let keys = "on N true 1 0644 0x10 1_0 1.30 1.0 1e6 1234567.0 0.00001 .inf ~ null 2024-01-01 '<<' \"on\" [a] {a:b}";
    assert_agreement(&keys.split(' ').map(|key| format!("v:\n  {key}: 1\n")).collect::<Vec<_>>());
}

#[test]
fn on_awkward_structures() {
    let bodies = [
        "v: 1\nv: 2\n",
        "v: {a: 1}\nv: {b: 2}\n",
        "a: &a {x: 1, z: 1}\nv: {x: 2, <<: *a, z: 2}\n",
        "a: &a {x: 1}\nb: &b {<<: *a, z: 1}\nv: {<<: *b}\n",
        "a: &a {x: 1}\nb: &b {x: 2, z: 2}\nv: {<<: [*a, *b]}\n",
        "v: {<<: {x: 1}, <<: {z: 1}}\n",
        "v: {<<: 1}\n",
        "v: {<<: [1]}\n",
        "v: {<<: }\n",
        "a: &k yes\nv: {*k : *k}\n",
        "v: [&a 1, *a, &a 2, &b 3, *a, *b]\n",
        "a: &a 1 # &a\nb: &a 2\nc: x &a *a\nd: &z |\n  &a *a\nv: [*a, *z, '&a *a']\n",
        "v: *none\n",
        "v: [!!int '1', !!float 1, !!bool true, !!null ~, !!str , !!str &a no, !Ref no, !Ref 1, !Ref [no]]\n",
        "v: not !!binary here\n",
        "v: |\n  no final newline",
        "v: |+\n  a\n\n\n",
        "v: |2\n    a\n  b\n",
        "v: >\n  a\n  b\n\n    c\n",
        "v: |\r\n  a\r\n  b\r\n",
        "v: |\n  ---\n  \ta\n   \n  # b\n# c\n",
        "v: a\n  b\n\n  c\n",
        "v: 'a\n  b'\n",
        "v: \"\\x30\"\nw: \"\\x79es\\u00e9\\\n  a\"\n",
        "v: [a,\n  b, c: d, {e}]\n",
        "v: [http://a:1/b, a:b]\n",
        "? v\n: 1\n",
        "v:\t1\n",
        "v:\n\t- 1\n",
        "v : 1\n",
        "v: 'a'#b\n",
        "v: 1\n...\n",
        "v: 1\n--- # comment\n",
        "v: a\u{2028}  b\n",
        "v: >\n  a\u{2028}  b\u{85}  c\n",
        "v: |\r\r\n  a\r\r\n  b\r\r\n",
        "v: [\n\ta, -\n]\n",
        "v: [?a]\n",
        "v: &a:b\n",
        "a: &a k\nv: {*a: 1}\n",
        "v: [!!other no, !!float 0x10]\n",
        "v: {!!merge <<: {a: 1}}\n",
    ];
    assert_agreement(&bodies.map(String::from));
}

#[test]
fn on_random_numbers() {
    let numbers = sample("[-+]?(0[xXob]?)?[0-9_.]{0,4}([eE][-+]?)?[0-9a_]{0,3}|[0-9]{17,24}", 1000);
    assert_agreement(
        &numbers.iter().flat_map(|text| [format!("v: {text}\n"), format!("v: &a {text}\n")]).collect::<Vec<_>>(),
    );
}

#[test]
fn on_random_documents() {
    let values = [
        "",
        "",
        "",
        "1",
        "no",
        "a b",
        "'a'",
        "\"a\\n\"",
        "|",
        "|-",
        ">",
        "[a, 010]",
        "{a: on}",
        "&a",
        "&a 1",
        "&b {c: 1}",
        "*a",
        "*b",
        "# c",
    ];
    let starts = ["a: ", "b: ", "c: ", "- ", "- a: ", "<<: ", ""];
    let line = (0..3_usize, select(starts.to_vec()), select(values.to_vec()))
        .prop_map(|(depth, start, value)| format!("{}{start}{value}\n", "  ".repeat(depth)));
    let document =
        prop::collection::vec(line, 1..5).prop_map(|lines| format!("x: &b {{z: 1}}\nv:\n{}", lines.concat()));
    assert_agreement(&sample(document, 3000));
}

#[test]
fn written_yaml_reads_back_identically() {
    let text = prop_oneof![
        select(SCALARS.split(' ').collect::<Vec<_>>()).prop_map(String::from),
        "[-a0 \n\t:#'\"\\\\|>&*!%@`{}\\[\\],?~.\r]{0,6}",
        "(a|---|\\.\\.\\.| |\n|\n|\t|#){1,8}",
        "[a\u{0}\u{1b}\u{7f}\u{85}\u{a0}\u{2028}\u{feff}\u{ffff}é🦀\n]{0,4}",
        "[a\"]{600,1100}",
    ];
    let key = text.clone();
    let fraction = any::<f64>()
        .prop_filter("whole floats read back as integers", |float| float.fract() != 0.0 || float.abs() > 1e19);
    let leaf = prop_oneof![
        6 => text.prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => fraction.prop_map(Value::from),
        1 => any::<Option<bool>>().prop_map(Value::from),
    ];
    let value = leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key.clone(), inner), 0..4).prop_map(Value::from_iter),
        ]
    });
    let values = sample(value.prop_map(|value| json!({"v": value})), 1000);
    let bodies: Vec<_> = values.iter().map(to_yaml).collect();
    for ((value, body), theirs) in values.iter().zip(&bodies).zip(kubectl_reads(&bodies)) {
        assert_eq!(theirs.as_ref(), Some(value), "kubectl, on {body:?}");
        assert_eq!(capx_reads(body).as_ref(), Some(value), "capx, on {body:?}");
    }
}
