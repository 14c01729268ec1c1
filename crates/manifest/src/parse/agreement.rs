//! Whatever the fast parser accepts, serde_yaml must read the same way.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{Budget, simple, yaml};

const SAMPLE: &str = r#"kind: Sample # comment
spec:
  replicas: 3
  "quoted key": 'it''s'
  empty:
  files:
  - path: /etc/a#b
    content: |
      #!/bin/sh

        echo "a: b"
    mode: 0644
  -
    - nested
    - - "deeper\n"
  - |-
    text
  kept: |+
    line

  long: one two
    three
  flow: {a: [1, "b", {c: d}], e: [], f: http://g}
  below:
    yes
last: -1
"#;

const PIECES: &[&str] = &[
    " ", "  ", "\n", "\n  ", "\n    ", "\n\n", "\t", "-", "- ", ":", ": ", "#", " #", ",", "[", "]", "{", "}", "'",
    "\"", "\\", "|", "|-", "|+", "|2", ">", "?", "? ", "&a ", "*a", "!", "%", "...", "<<", "a", "k: ", "1", "~", "no",
    "é", "\r", "\u{85}", "\u{a0}", "",
];

fn check(text: &str) -> Result<(), TestCaseError> {
    if let Some((fast, _)) = simple::parse(text) {
        prop_assert_eq!(Ok(fast), yaml::parse(text, &Budget::default()), "{}", text);
    }
    Ok(())
}

#[test]
fn the_sample_takes_the_fast_path() {
    assert_eq!(simple::parse(SAMPLE).unwrap().0, yaml::parse(SAMPLE, &Budget::default()).unwrap());
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, cases: ProptestConfig::default().cases.max(10_000), ..ProptestConfig::default() })]

    #[test]
    fn on_a_damaged_manifest(edits in prop::collection::vec((any::<Index>(), 0..3_usize, select(PIECES)), 1..4)) {
        let mut chars: Vec<_> = SAMPLE.chars().collect();
        for (at, removed, inserted) in edits {
            let at = at.index(chars.len() - removed);
            chars.splice(at..at + removed, inserted.chars());
        }
        check(&String::from_iter(chars))?;
    }

    #[test]
    fn on_a_jumble(start in select(&["k: ", "k:\n", "k:\n- ", "k: [", "k: {", "k: |\n ", " k: a", ""]), pieces in prop::collection::vec(select(PIECES), 0..7)) {
        check(&format!("{start}{}\n", pieces.concat()))?;
    }
}
