use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::analysis::testing;

const PAGE: Limits = Limits { lines: 40, characters: 300 };

fn printed(old: &Value, new: &Value) -> Vec<String> {
    Diff::of("a", Some(old), Some(new), PAGE).lines.iter().map(ToString::to_string).collect()
}

fn rules(count: usize, is_named: bool) -> Vec<Value> {
    let name = |at| is_named.then(|| format!("rule-{at}"));
    (0..count)
        .map(|at| json!({"name": name(at), "port": 1000 + at, "protocol": "tcp", "from": ["10.0.0.0/8"]}))
        .collect()
}

#[test]
fn one_rule_of_many_is_shown_under_its_name() {
    let (old, mut new) = (rules(300, true), rules(300, true));
    new[217]["from"] = json!(["10.0.0.0/8", "0.0.0.0/0"]);
    new.remove(3);
    let expected = [
        "~ a  # 298 unchanged items",
        "~   [\"rule-217\"]  # 3 unchanged fields",
        "~     from  # 1 unchanged item",
        "+       \"0.0.0.0/0\"",
        "-   [\"rule-3\"]",
    ];
    let (old, new) = (json!(old), json!(new));
    assert_eq!(printed(&old, &new)[..5], expected);
    assert_eq!(Diff::of("a", Some(&old), Some(&new), PAGE).paths, ["a[\"rule-217\"].from[1]", "a[\"rule-3\"]"]);
}

#[test]
fn blocks_without_names_are_paired_by_likeness_and_what_is_respelled_comes_last() {
    let (old, mut new) = (rules(300, false), rules(300, false));
    new.iter_mut().for_each(|rule| rule["protocol"] = "TCP".into());
    new[299]["from"] = json!(["0.0.0.0/0"]);
    let lines = printed(&json!(old), &json!(new));
    assert_eq!(lines[1..4], ["~   [299]  # port = 1299", "~     from", "~       \"10.0.0.0/8\" -> \"0.0.0.0/0\""]);
    assert!(Diff::of("a", Some(&json!(old)), Some(&json!(new)), PAGE).more_lines > 500);
}

#[test]
fn a_pure_reordering_is_one_line() {
    let (old, mut new) = (rules(60, true), rules(60, true));
    new.rotate_left(1);
    assert_eq!(printed(&json!(old), &json!(new)), ["~ a  # reordered: 1 of 60 items moved"]);
    let short = printed(&json!(["x", "y"]), &json!(["y", "x"]));
    assert_eq!(short, [r#"~ a = ["x", "y"] -> ["y", "x"]  # reordered: 1 of 2 items moved"#]);
}

#[test]
fn a_policys_last_statement_is_shown() {
    let statement = |at| json!({"Sid": format!("S{at}"), "Effect": "Allow", "Action": "s3:GetObject"});
    let old = json!({"Statement": Vec::from_iter((0..200).map(statement))});
    let mut new = old.clone();
    new["Statement"][199]["Action"] = "*".into();
    let lines = printed(&old.to_string().into(), &format!("{new:#}").into());
    assert_eq!((&*lines[0], &*lines[3], lines.len()), ("~ a  # JSON", r#"~       Action = "s3:GetObject" -> "*""#, 4));
    assert_eq!(
        printed(&old.to_string().into(), &format!("{old:#}").into()),
        ["~ a  # the same JSON, written differently"]
    );
}

#[test]
fn yaml_is_opened_unless_that_would_hide_a_change() {
    let old = json!("image: web\nreplicas: 1\n");
    assert_eq!(
        printed(&old, &json!("replicas: 2\nimage: web\n")),
        ["~ a  # YAML, 1 unchanged field", "~   replicas = 1 -> 2"]
    );
    let with_comment = printed(&old, &json!("#cloud-config\nimage: web\nreplicas: 2\n"));
    assert!(with_comment.contains(&"+   1: #cloud-config".into()), "{with_comment:?}");
}

#[test]
fn text_gets_a_line_diff_however_long_it_is() {
    for count in [20, 20_000] {
        let text = |first: &str, word: &str| {
            let line = |at| if at == count / 2 { format!("run {word}\n") } else { format!("line {}\n", at / 2) };
            json!(first.to_owned() + &(0..count).map(line).collect::<String>())
        };
        let lines = printed(&text("one\n", "old"), &text("two\n", "new"));
        let changed: Vec<_> = lines.iter().filter(|line| line.starts_with(['+', '-'])).collect();
        let number = count / 2 + 2;
        assert_eq!(
            changed,
            ["-   1: one", "+   1: two", &format!("-   {number}: run old"), &format!("+   {number}: run new")]
        );
        assert!(lines.len() <= 14 && lines.iter().any(|line| line.contains("unchanged lines")), "{lines:?}");
    }
}

#[test]
fn a_long_line_loses_what_is_the_same_and_says_how_much_of_a_difference_is_cut() {
    let same = "some words ".repeat(10_000);
    let [line] = &printed(&json!(format!("{same}old {same}")), &json!(format!("{same}new {same}")))[..] else {
        panic!()
    };
    assert!(line.len() < 600 && line.contains("words old some") && line.contains("words new some"), "{line}");
    let diff = Diff::of("a", Some(&json!("x")), Some(&json!("y".repeat(1000))), PAGE);
    assert!(diff.is_partial && diff.lines[0].to_string().contains("and 700 more characters"));
}

#[test]
fn only_the_difference_is_marked() {
    let different = |old, new| {
        marked(old, new, 100)
            .map(|side| Vec::from_iter(side.into_iter().filter(|span| matches!(span, Span::Different(_)))))
    };
    let span = |text: &str| vec![Span::Different(text.into())];
    assert_eq!(different(r"a b\nc", "a b\nc"), [span(r"\n"), span("\n")]);
    assert_eq!(different("web ", "web"), [span(" "), vec![]]);
    assert_eq!(different("10.38.0.0/16", "0.0.0.0/0"), [span("10.38.0.0/16"), span("0.0.0.0/0")]);
    assert_eq!(different("gold", "basic"), [[], []]);
}

#[test]
fn null_against_empty_is_counted_beside_a_change_and_shown_alone() {
    let lines = printed(&json!({"x": null, "y": 1}), &json!({"x": "", "y": 2}));
    assert_eq!(lines, ["~ a", "~   y = 1 -> 2", "    # 1 other change only between null and an empty or zero value"]);
    assert_eq!(printed(&json!({"x": null}), &json!({"x": ""})), ["~ a", r#"~   x = null -> """#]);
}

#[test]
fn an_empty_block_is_shown_and_so_is_an_empty_value_in_a_document() {
    let rule = |allow, block, size| json!({"allow": allow, "block": block, "size": size});
    let lines = printed(&rule(json!([]), json!([{"response": []}]), 1), &rule(json!([{"headers": []}]), json!([]), 2));
    assert_eq!(lines, ["~ a", "+   allow  # empty block", "-   block  # empty block", "~   size = 1 -> 2"]);
    let lines = printed(&json!(r#"{"v": 1}"#), &json!(r#"{"v": 2, "namespaceSelector": {}}"#));
    assert_eq!(lines[1], "+   namespaceSelector = {}");
}

#[test]
fn a_long_line_keeps_its_difference_when_lines_are_added_beside_it() {
    let ranges = "10.0.0.0/8,".repeat(250);
    let lines =
        printed(&json!(format!("start\n{ranges}\nend\n")), &json!(format!("start\n# new\n{ranges}0.0.0.0/0\nend\n")));
    assert!(lines.iter().any(|line| line.starts_with('+') && line.ends_with("0.0.0.0/0")), "{lines:?}");
}

#[test]
fn an_inserted_item_has_its_position() {
    assert_eq!(printed(&json!(["deny"]), &json!(["allow", "deny"]))[1], r#"+   "allow"  # inserted as item 1 of 2"#);
    assert_eq!(printed(&json!(["deny"]), &json!(["deny", "allow"]))[1], r#"+   "allow""#);
}

#[test]
fn a_path_holds_no_free_text_and_no_key_material() {
    let path = |key: &str, name: &str| {
        let side = |port| json!([{key: name, "port": port}]);
        Diff::of("a", Some(&side(1)), Some(&side(2)), PAGE).paths.concat()
    };
    assert_eq!(path("key", "team"), r#"a["team"].port"#);
    assert_eq!([path("key", "9f8a7c6b5d4e3f2a1b0c"), path("description", "home of 203.0.113.9")], ["a[0].port"; 2]);
}

#[test]
fn a_new_document_is_laid_out() {
    let policy = json!({"Statement": [{"Action": ["s3:*"], "Effect": "Allow"}]}).to_string();
    let lines = Diff::of("policy", None, Some(&policy.into()), PAGE).lines;
    let expected = ["+ policy  # JSON", "+   Statement", r#"+     Action = ["s3:*"]"#, r#"+     Effect = "Allow""#];
    assert_eq!(Vec::from_iter(lines.iter().map(ToString::to_string)), expected);
}

fn value() -> impl Strategy<Value = Value> {
    let plain = json!([null, "", "a", "A", "b\nc\n", "b\nd", 0, 1, true, "{\"k\": 1}", "k: 1\nl: 2\n", []]);
    prop::sample::select(plain.as_array().unwrap().clone()).prop_recursive(3, 24, 4, |inner| {
        let fields = prop::collection::btree_map(prop::sample::select(&["name", "x", "y"][..]), inner.clone(), 0..4);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from), fields.prop_map(|all| json!(all))]
    })
}

proptest! {
    #![proptest_config(testing::seeded())]

    #[test]
    fn values_that_differ_never_give_an_empty_diff(old in value(), new in value()) {
        for limits in [PAGE, Limits::UNLIMITED] {
            let diff = Diff::of("a", Some(&old), Some(&new), limits);
            prop_assert_eq!((diff.lines.is_empty(), diff.paths.is_empty()), (old == new, old == new));
        }
    }

    #[test]
    fn a_new_value_is_shown_wherever_it_is_put(old in value(), picks: [prop::sample::Index; 4]) {
        let mut new = old.clone();
        let mut place = &mut new;
        for pick in picks {
            place = match place {
                Value::Array(items) if !items.is_empty() => { let at = pick.index(items.len()); &mut place[at] }
                Value::Object(_) => &mut place[*pick.get(&["name", "x", "y"])],
                _ => break,
            };
        }
        *place = "needle".into();
        let lines = Diff::of("a", Some(&old), Some(&new), Limits::UNLIMITED).lines;
        prop_assert!(lines.iter().any(|line| line.to_string().contains("needle")));
    }

    #[test]
    fn long_sequences_match_only_equal_items_in_order(seed in prop::collection::vec(0..4000_u32, 40), edits: [prop::sample::Index; 6]) {
        let old: Vec<_> = (0..1200).map(|at| ((at * seed[at as usize % 40]) % 1500).to_string()).collect();
        let mut new = old.clone();
        edits.iter().for_each(|at| drop(new.remove(at.index(new.len()))));
        (new[0], new[1190]) = ("first".into(), "last".into());
        let [old, new] = [&old, &new].map(|all| Vec::from_iter(all.iter().map(String::as_str)));
        let matches = sequence::matches(&old, &new);
        prop_assert!(matches.iter().all(|(from, to)| old[*from] == new[*to]));
        prop_assert!(matches.is_sorted_by(|a, b| a.0 < b.0 && a.1 < b.1));
    }
}
