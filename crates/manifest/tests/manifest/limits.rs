use capx_manifest::{Problem, limits, read, read_value};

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
}

#[test]
fn size_and_counts_are_limited() {
    assert_eq!(read("f", &vec![0; limits::FILE_BYTES + 1]).unwrap_err().problem, Problem::TooLarge);
    assert_eq!(problem(&format!("a: [{}]", "0,".repeat(limits::DOCUMENT_VALUES))), Problem::TooManyValues);
    assert_eq!(problem(&"a: 1\n---\n".repeat(limits::FILE_OBJECTS + 1)), Problem::TooManyObjects);
    assert_eq!(problem(&format!("{{\"a\":[{}0]}}", "0,".repeat(limits::DOCUMENT_VALUES))), Problem::TooManyValues);
}
