use capx_manifest::Object;
use capx_planner::variables::{self, Secrets, Variables, may_be_equal};
use proptest::prelude::*;
use serde_json::{Value, json};

fn substituted(object: Value) -> Value {
    let mut variables = Variables::default();
    for (name, value) in [("V", "v1.33.4"), ("N", "3"), ("EMPTY", ""), ("QUOTE", "\""), ("LIST", "[a,\n b]")] {
        variables.set(name, value, false);
    }
    let mut object = Object(object);
    variables.substitute(&mut object, &mut Secrets::default());
    object.0
}

#[test]
fn expressions_read_as_in_flux() {
    let cases = [
        ("kube-${V}", json!("kube-v1.33.4")),
        ("${N}", json!(3)),
        ("${QUOTE}${N}${QUOTE}", json!("3")),
        ("${LIST}", json!(["a", "b"])),
        ("${EMPTY}", Value::Null),
        ("count: ${N}", json!("count: 3")),
        ("${N}\n", json!("3\n")),
        ("${UNSET:=x} ${EMPTY:-y} ${N:=z} ${UNSET:=${N}}", json!("x y 3 3")),
        ("$${V} $V $$", json!("${V} $V $")),
        (
            "${V^} ${V:1} ${V:1:4} ${V#v} ${V%.4} ${V/./-} ${V//./-} ${#V}",
            json!("V1.33.4 1.33.4 1.33 1.33.4 v1.33 v1-33.4 v1-33-4 7"),
        ),
        ("${UNSET} ${UNSET^^} ${", json!("${UNSET} ${UNSET^^} ${")),
    ];
    for (text, expected) in cases {
        assert_eq!(substituted(json!({"field": text}))["field"], expected, "{text}");
    }
    assert_eq!(substituted(json!({"${V}": 1})), json!({"v1.33.4": 1}));
}

#[test]
fn a_pattern_is_not_guessed() {
    assert_eq!(variables::names(substituted(json!({"field": "${V%.*}"}))["field"].as_str().unwrap()), ["V"]);
}

#[test]
fn an_object_opts_out_by_label_or_annotation() {
    for place in ["labels", "annotations"] {
        let object = json!({"metadata": {place: {variables::SUBSTITUTE: "disabled"}}, "field": "${V} $$"});
        assert_eq!(substituted(object.clone()), object);
    }
}

#[test]
fn a_difference_is_certain_unless_values_could_undo_it() {
    for (left, right) in
        [("large", "${A}"), ("${A}", "${B}"), ("t3.large", "t3.${A}"), ("a${A}", "${B}b"), ("a", "a${A}")]
    {
        assert!(may_be_equal(left, right), "{left} {right}");
    }
    for (left, right) in [("a", "b"), ("echo ${A}", "echo ${A} more"), ("t3.large", "m5.${A}"), ("${A}.x", "${B}.y")] {
        assert!(!may_be_equal(left, right), "{left} {right}");
    }
}

proptest! {
    #[test]
    fn escaping_undoes_substitution(text in "[${}VN:=é]{0,16}") {
        let original = json!({format!("key {text}"): format!("{text}\n")});
        let mut escaped = original.clone();
        variables::escape(&mut escaped);
        prop_assert_eq!(substituted(escaped), original);
    }

    /// The forms mean what they mean in a POSIX shell, for a word that is no pattern.
    #[test]
    fn a_default_a_prefix_and_a_suffix_read_as_in_a_shell(word in "[v0-9.]{1,3}") {
        let read = |expression: String| substituted(json!({"field": format!("<${{{expression}}}>")}))["field"].clone();
        let value = "v1.33.4";
        for (expression, expected) in [
            (format!("V:={word}"), value),
            (format!("EMPTY:-{word}"), &word),
            (format!("UNSET:={word}"), &word),
            (format!("V#{word}"), value.strip_prefix(&word).unwrap_or(value)),
            (format!("V%{word}"), value.strip_suffix(&word).unwrap_or(value)),
            (format!("V//{word}/x"), &value.replace(&word, "x")),
        ] {
            prop_assert_eq!(read(expression), json!(format!("<{expected}>")));
        }
    }

    #[test]
    fn no_expression_harms_the_text_around_it(inside in "[${}VN:=#%/^,0-9é-]{0,12}") {
        let result = substituted(json!({"field": format!("before ${{V{inside}}} after\n")}));
        let text = result["field"].as_str().unwrap();
        prop_assert!(text.starts_with("before ") && text.ends_with(" after\n"), "{}", text);
    }
}
