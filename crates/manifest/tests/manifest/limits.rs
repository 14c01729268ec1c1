use capx_manifest::{Excess, PackedFile, Problem, Usage, limits, read, read_value};

use crate::{header, names};

fn problem(text: &str) -> Problem {
    read_value("f", text.as_bytes()).unwrap_err().problem
}

#[test]
fn alias_bombs_are_refused() {
    let level = |level: usize| format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(","));
    let nested = format!("a0: &a0 x\n{}", (1..12).map(level).collect::<String>());
    let wide = format!("a: &a [{}]\nb: [{}]\n", vec!["x"; 5000].join(","), vec!["*a"; 5000].join(","));
    let long = format!("a: &a {}\nb: [{}]\n", "x".repeat(100_000), vec!["*a"; 5000].join(","));
    let spread = vec![format!("a: &a {}\nb: [{}]\n", "x".repeat(10_000), vec!["*a"; 500].join(",")); 20].join("---\n");
    for bomb in [nested, wide, long, spread] {
        assert_eq!(problem(&bomb), Problem::AliasExpansion);
    }
}

#[test]
fn an_anchor_may_be_used_a_thousand_times() {
    let text = format!("a: &a {{script: {}}}\nb: [{}]\n", "x".repeat(4000), vec!["*a"; 1000].join(","));
    assert_eq!(read_value("f", text.as_bytes()).unwrap()["b"].as_array().unwrap().len(), 1000);
}

#[test]
fn nesting_is_limited_in_every_syntax() {
    let flow = |depth: usize| format!("a: {}{}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    let block = |depth: usize| format!("a:\n{}x", "- ".repeat(depth - 1));
    let json = |depth: usize| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
    for nest in [&flow as &dyn Fn(usize) -> String, &block, &json] {
        assert!(read_value("f", nest(limits::NESTING).as_bytes()).is_ok());
        assert_eq!(problem(&nest(limits::NESTING + 1)), Problem::TooDeep);
        assert_eq!(problem(&nest(50_000)), Problem::TooDeep);
    }
    assert_eq!(problem("a: &a [*a]"), Problem::TooDeep);
    assert_eq!(problem(&format!("a: {}", "[\"]\",".repeat(200_000))), Problem::TooDeep);
    let aliased = |depth: usize| format!("a: &a {}{}\nb: [[*a]]", "[".repeat(depth - 3), "]".repeat(depth - 3));
    assert!(read_value("f", aliased(limits::NESTING).as_bytes()).is_ok());
    assert_eq!(problem(&aliased(limits::NESTING + 1)), Problem::TooDeep);
}

#[test]
fn size_and_counts_are_limited() {
    assert_eq!(read("f", &vec![0; limits::FILE_BYTES + 1]).unwrap_err().problem, Problem::TooLarge);
    assert_eq!(problem(&format!("a: [{}]", "0,".repeat(limits::DOCUMENT_VALUES))), Problem::TooManyValues);
    assert_eq!(problem(&"a: 1\n---\n".repeat(limits::FILE_OBJECTS + 1)), Problem::TooManyObjects);
    assert_eq!(problem(&format!("{{\"a\":[{}0]}}", "0,".repeat(limits::DOCUMENT_VALUES))), Problem::TooManyValues);
}

#[test]
fn values_are_counted_over_all_documents_and_through_aliases() {
    // Padding earns the aliases their growth, so that the count is what stops them.
    let (padding, list) = ("x".repeat(1_000_000), "0,".repeat(999));
    let document = format!("p: {padding}\na: &a [{list}]\nb: [{}]\n", "*a,".repeat(900));
    let stream = |documents: usize| vec![document.as_str(); documents].join("---\n");
    assert_eq!(problem(&stream(11)), Problem::SeveralDocuments);
    assert_eq!(problem(&stream(12)), Problem::TooManyValues);
}

#[test]
fn anchors_are_limited() {
    assert_eq!(problem(&format!("a: [{}]", "&a 0,".repeat(limits::ANCHORS + 1))), Problem::RedefinedAnchors);
}

#[test]
fn a_file_that_is_counted_first_is_then_read() {
    let text = format!("#{}\n{}---\n{}", "x".repeat(33 << 20), header("a"), header("b"));
    assert_eq!(names(&read("f", text.as_bytes()).unwrap()), ["a", "b"]);
}

#[test]
fn files_pass_a_limit_together_and_the_first_that_does_is_named() {
    // Each grows by 5 MB, so the fourth passes 16 MiB.
    let text = format!("{}a: &a {}\nb: [{}]\n", header("a"), "x".repeat(10_000), "*a,".repeat(520));
    let read = |_: &usize| Ok(((), PackedFile::read("f", text.as_bytes()).unwrap().usage));
    let read_all = |count: usize| Usage::default().read_all(&Vec::from_iter(1..=count), read, |file, it| (*file, it));
    assert_eq!(read_all(3).unwrap().len(), 3);
    assert!((0..20).all(|_| read_all(50) == Err((4, Excess::Aliases))));
}
