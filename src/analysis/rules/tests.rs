use serde_json::json;

use super::*;
use crate::analysis::plan::{Address, Path};

fn rules(rule: Rule) -> Rules {
    Rules::in_force(&[StandingRule::new(1, rule).unwrap()], Some("prod/eu"), 1_800_000_000)
}

fn on(attribute: &str) -> Rule {
    Rule { attribute: attribute.into(), ..Rule::default() }
}

#[test]
fn an_attribute_covers_its_own_paths_alone() {
    for (attribute, covered, others) in [
        ("size", &["size", "size[2].unit"][..], &["sizes", "disk[0].size"][..]),
        ("spec.replicas", &["spec[0].replicas", "spec.replicas"], &["spec", "spec[0].image"]),
        ("rule[*].port", &["rule[3].port"], &["rule[3]"]),
        ("rule[1].port", &["rule[1].port"], &["rule[0].port"]),
        (r#"tags["cost:*"]"#, &[r#"tags["cost:a.b"]"#, r#"tags_all["cost:"]"#], &["tags", r#"tags["owner"]"#]),
        ("desired_*", &["desired_size"], &["max_size"]),
    ] {
        let is_named =
            |path: &&str| rules(on(attribute)).naming(&Address::new("a_b.c"), &Path::parse(path), None).is_some();
        assert!(covered.iter().all(is_named) && !others.iter().any(is_named), "{attribute}");
    }
}

#[test]
fn a_larger_value_is_named_only_if_all_that_differs_in_it_is() {
    let named = |attribute, path, one, other| {
        let found = rules(on(attribute)).naming(&Address::new("a_b.c"), &Path::parse(path), Some([&one, &other]));
        found.map(|found| found[0].path.to_string())
    };
    let cost = r#"tags["cost:*"]"#;
    assert_eq!(named(cost, "tags", json!({"cost:a": "1"}), json!(null)).unwrap(), r#"tags["cost:a"]"#);
    assert_eq!(named(cost, "tags", json!({"cost:a": "1", "owner": "x"}), json!(null)), None);
    assert_eq!(named("rule.port", "rule", json!([{"port": 1}]), json!([{"port": 2}])).unwrap(), "rule[0].port");
    assert_eq!(named("rule.port", "rule", json!([{"port": 1}, {"port": 2}]), json!([{"port": 1}])), None);
}

#[test]
fn each_field_narrows_a_rule() {
    let address = Address::new(r#"module.app["eu"].a_b.c[0]"#);
    let text = |text: &str| Some(text.to_owned());
    for (rule, holds) in [
        (
            Rule {
                resource_type: text("a_*"),
                workspaces: vec!["*/eu".into()],
                until: text("2999-01-01"),
                ..on("size")
            },
            true,
        ),
        (Rule { address: text("module.app.a_b.c"), ..on("size") }, true),
        (Rule { address: text(r#"module.app["eu"].a_b.c"#), ..on("size") }, true),
        (Rule { address: text("module.app*"), ..on("size") }, true),
        (Rule { address: text(r#"module.app["us"].a_b.c"#), ..on("size") }, false),
        (Rule { address: text("a_b.c"), ..on("size") }, false),
        (Rule { resource_type: text("a"), ..on("size") }, false),
        (Rule { workspaces: vec!["prod/us".into()], ..on("size") }, false),
        (Rule { until: text("2020-01-01"), ..on("size") }, false),
    ] {
        assert_eq!(rules(rule.clone()).naming(&address, &Path::attribute("size"), None).is_some(), holds, "{rule:?}");
    }
}

const FILE: &str = r#"# Who owns what.
rule "cost" {
  attribute = "tags[\"cost:*\"]"
  reason    = <<-EOT
    The finance job
    writes these
  EOT
}
"#;

#[test]
fn a_file_reads_the_same_however_it_is_saved() {
    let wide = [0xfeff].into_iter().chain(FILE.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 5] =
        [FILE.into(), FILE.trim().into(), FILE.replace('\n', "\r\n").into(), format!("\u{feff}{FILE}").into(), wide];
    for bytes in saved {
        let [Declared { line, rule }] = &parse_file(&bytes).unwrap()[..] else { panic!() };
        assert_eq!((*line, &*rule.attribute, &*rule.reason), (2, r#"tags["cost:*"]"#, "The finance job writes these"));
    }
}

#[test]
fn an_error_has_its_line() {
    let in_rule = |line: &str| format!("rule \"b\" {{\n  attribute = \"a\"\n  reason = \"r\"\n  {line}\n}}\n");
    for (more, expected) in [
        (in_rule("until = \"2027-02-30\""), "line 12: `until` is not a date"),
        (in_rule("untill = \"2027-02-03\""), "line 12: A rule has no `untill`"),
        (in_rule("type = var.kind"), "line 12: `type` must be text"),
        (in_rule("workspaces = []"), "line 12: `workspaces` must be a list"),
        (in_rule(&format!("type = {}", "[".repeat(9000))), "line 12: Brackets nest"),
        (in_rule("type = \"a"), "line 1"),
        (in_rule("").replace("\"a\"", "\"tags[cost]\""), "line 10: `attribute` cannot be read at `[cost]`"),
        (in_rule("").replace("\"a\"", "\"*\""), "line 10: `attribute` names every"),
        ("rule \"b\" {\n  attribute = \"a\"\n}\n".into(), "line 9: `reason` is empty or missing"),
        (FILE.into(), "line 10: There is already a rule `cost`"),
        ("resource \"a\" \"b\" {}\n".into(), "line 9: The file may hold only"),
    ] {
        let error = parse_file(format!("{FILE}{more}").as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}
