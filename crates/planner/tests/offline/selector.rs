use capx_manifest::Object;
use capx_planner::selector::LabelSelector;
use serde_json::json;

#[test]
fn it_matches_as_kubectl_does() {
    let object = Object(json!({"metadata": {"labels": {"env": "prod", "example.com/tier": "a", "empty": ""}}}));
    let matches = |text: &&str| text.parse::<LabelSelector>().unwrap().matches(&object);
    let taking = [
        "",
        "env",
        "!zone",
        "env=prod",
        "env == prod",
        "zone!=a",
        "empty=",
        "zone notin (a)",
        "env in (dev, prod),example.com/tier=a",
    ];
    let leaving =
        ["zone", "!env", "env=dev", "env!=prod", "zone=", "zone in (a)", "env notin (dev,prod)", "env=prod,zone"];
    assert_eq!(taking.into_iter().find(|text| !matches(text)), None);
    assert_eq!(leaving.into_iter().find(matches), None);
}

#[test]
fn what_it_cannot_read_is_an_error() {
    for text in ["=a", "a=b,", "a b", "a in (b", "a in b", "a within (b)", "a=b=c", "!a=b", "a>1", "a: b", "a/b/c"] {
        assert!(text.parse::<LabelSelector>().is_err(), "{text}");
    }
}
