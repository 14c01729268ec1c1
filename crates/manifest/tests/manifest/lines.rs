use capx_manifest::{Origin, read};

use crate::header;

#[test]
fn a_field_is_found_by_its_path() {
    let body = r#"  annotations:
    "capx.dev/version": v1.30.0
defaults: &defaults
  size: 1
spec:
  note: |
    patches: none
  patches:
    - name: a
      definitions:
        - path: /a
        # the second
        - op: add
          path: /b
  flow: {a: 1,
    b: 2}
  <<: *defaults
  twice: 1
  twice: 2
"#;
    let documents = read("f", format!("{}---\n{}{body}", header("a"), header("b")).as_bytes()).unwrap();
    let origin = &documents[1].origin;
    for (path, line) in [
        ("", 6),
        ("metadata.name", 9),
        ("metadata.annotations[\"capx.dev/version\"]", 11),
        ("spec.patches[0].definitions[1]", 22),
        ("spec.patches[0].definitions[1].path", 23),
        ("spec.patches[0].definitions[7].path", 19),
        ("spec.flow.b", 25),
        ("spec.size", 13),
        ("spec.twice", 28),
        ("spec.absent.deeper", 14),
        ("spec[[\"", 14),
        ("status", 6),
    ] {
        assert_eq!(origin.field(path), Origin::new("f", line), "{path}");
    }
    assert_eq!(origin.without_text().field("spec").line, 6);
}

#[test]
fn the_items_of_a_json_list_have_their_own_lines() {
    let item = |name| format!("{{\"apiVersion\": \"v1\", \"kind\": \"A\",\n\t\"metadata\": {{\"name\": \"{name}\"}}}}");
    let text = format!(
        "{}\n{{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n{},\n{}]}}",
        item("a"),
        item("b"),
        item("c")
    );
    let documents = read("f", text.as_bytes()).unwrap();
    let lines: Vec<_> = documents.iter().map(|one| (one.origin.line, one.origin.field("metadata.name").line)).collect();
    assert_eq!(lines, [(1, 2), (4, 5), (6, 7)]);
}
