mod following;

use serde_json::{Value, json};

use super::{Refusal, Sources};
use crate::analysis::plan::{Address, Path};
use crate::analysis::remedy::tests::parts;
use crate::analysis::remedy::{Change, Edit, Manner, Patch, Schema};

const THING: &str = "thing.a";

fn schema() -> Schema {
    let optional = |of: Value| json!({"type": of, "optional": true});
    let rule = json!({"attributes": {"port": optional(json!("number")), "id": {"type": "string", "computed": true}}});
    let block = json!({
        "attributes": {
            "id": {"type": "string", "computed": true},
            "extras": optional(json!(["map", "string"])),
            "options": optional(json!(["object", {"mode": "string"}])),
            "members": optional(json!(["set", "string"])),
            "servers": optional(json!(["list", "string"])),
        },
        "block_types": {"rule": {"nesting_mode": "set", "block": rule}, "step": {"nesting_mode": "list", "block": rule}},
    });
    let listing = json!({"provider_schemas": {"example": {"resource_schemas": {"thing": {"block": block}}}}});
    Schema::parse(&listing.to_string(), |_| true).unwrap()
}

fn sources(files: &[(&str, &str)]) -> Sources {
    let mut sources = Sources::default();
    for &(path, text) in files {
        match (path.contains(".tfvars"), path.ends_with(".tf")) {
            (true, _) => sources.add_variable_file(path.into(), text.into()),
            (_, true) => sources.add_module_file(path.into(), text.into()),
            _ => sources.add_referenced_file(path.into(), text.into()),
        }
    }
    sources
}

fn rewrite(address: &str, manner: Manner, wanted: Value, remote: Value) -> Edit {
    let patch = Patch::of(&parts(&remote, &wanted)).unwrap();
    Edit { address: Address::new(address), change: Change::Rewrite(patch.into(), manner) }
}

fn write(wanted: Value, remote: Value) -> Edit {
    rewrite(THING, Manner::Write, wanted, remote)
}

fn wrap(wanted: Value, remote: Value) -> Edit {
    rewrite(THING, Manner::Wrap, wanted, remote)
}

fn ignore(paths: &[&str]) -> Edit {
    Edit { address: Address::new(THING), change: Change::Ignore(paths.iter().map(|path| Path::parse(path)).collect()) }
}

fn thing(body: &str) -> String {
    format!("# Café\nresource \"thing\" \"a\" {{\n{body}\n}}\n")
}

/// The files that the edits change. Making them again must change nothing.
#[track_caller]
fn changed(before: &Sources, edits: &[Edit]) -> Vec<(String, String)> {
    let after = before.edited(edits, &schema()).unwrap();
    assert_eq!(after.changes(&after.edited(edits, &schema()).expect("a second time")), []);
    before.changes(&after).into_iter().map(|(path, _, new)| (path.display().to_string(), new.into())).collect()
}

/// Byte for byte, however the file was saved.
#[track_caller]
fn check_file(edit: Edit, before: &str, after: &str) {
    let savings: [fn(&str) -> String; 4] = [
        str::to_owned,
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().to_owned(),
    ];
    for (number, saved) in savings.into_iter().enumerate() {
        let edited = changed(&sources(&[("main.tf", &saved(before))]), std::slice::from_ref(&edit));
        assert_eq!(edited, [("main.tf".to_owned(), saved(after))], "saving {number}");
    }
}

#[track_caller]
fn check(edit: Edit, before: &str, after: &str) {
    check_file(edit, &thing(before), &thing(after));
}

fn refusal(files: &[(&str, &str)], edits: &[Edit]) -> Refusal {
    sources(files).edited(edits, &schema()).unwrap_err()
}

#[test]
fn a_value_is_replaced_and_its_comment_and_spacing_stay() {
    let edit = write(json!({"ttl": "60s"}), json!({"ttl": "1m"}));
    check(edit, "  ttl   =\t\"60s\" # keep\n  b = 1", "  ttl   =\t\"1m\" # keep\n  b = 1");
}

#[test]
fn a_written_value_stays_text() {
    let edit = write(json!({"v": "x"}), json!({"v": "${file(\"a\")}\n%{ if }\\"}));
    check(edit, r#"  v = "x""#, r#"  v = "$${file(\"a\")}\n%%{ if }\\""#);
}

#[test]
fn a_value_that_someone_has_changed_since_is_not_written_over() {
    let edit = write(json!({"ttl": "60s"}), json!({"ttl": "1m"}));
    assert_eq!(refusal(&[("main.tf", &thing("  ttl = \"5m\""))], &[edit]), Refusal::Opaque);
}

#[test]
fn a_key_is_added_in_the_manner_of_its_map() {
    let edit = || write(json!({"extras": {"a": "1"}}), json!({"extras": {"a": "1", "b/c": "2"}}));
    check(edit(), r#"  extras = { a = "1" }"#, r#"  extras = { a = "1", "b/c" = "2" }"#);
    check(
        edit(),
        "  extras = {\n    a     = \"1\" # one\n  }",
        "  extras = {\n    a     = \"1\" # one\n    \"b/c\" = \"2\"\n  }",
    );
    check(edit(), "  extras = data.x.y.tags", "  extras = merge(data.x.y.tags, {\n    \"b/c\" = \"2\"\n  })");
    check(edit(), "\tname = 1", "\tname = 1\n\n\textras = {\n\t\t\"b/c\" = \"2\"\n\t}");
}

#[test]
fn an_argument_is_added_ahead_of_nested_blocks() {
    let edit = write(json!({"b": null}), json!({"b": 2}));
    check(edit, "  a = 1 # one\n\n  lifecycle {}", "  a = 1 # one\n  b = 2\n\n  lifecycle {}");
}

#[test]
fn an_item_is_put_in_its_place_in_a_list() {
    let edit = write(json!({"servers": ["b"]}), json!({"servers": ["a", "b"]}));
    check(edit, "  servers = [\n    \"b\",\n  ]", "  servers = [\n    \"a\",\n    \"b\",\n  ]");
}

#[test]
fn a_default_tag_is_pinned_in_the_provider() {
    let edit =
        rewrite(THING, Manner::Pin, json!({"tags_all": "(known after apply)"}), json!({"tags_all": {"at": "x"}}));
    let file =
        |at| format!("provider \"p\" {{\n  default_tags {{\n    tags = {{ at = {at} }}\n  }}\n}}\n{}", thing(""));
    check_file(edit, &file("timestamp()"), &file("\"x\""));
}

#[test]
fn what_the_remote_side_drops_is_taken_out() {
    check(write(json!({"b": 2}), json!({"b": null})), "  a = 1\n  b = 2\n  c = 3", "  a = 1\n  c = 3");
    let edit = || write(json!({"extras": {"a": "1", "b": "2"}}), json!({"extras": {"a": "1"}}));
    check(edit(), "  extras = {\n    b = \"2\"\n    a = \"1\"\n  }", "  extras = {\n    a = \"1\"\n  }");
    check(
        edit(),
        "  extras = data.x.y.z",
        "  extras = { for key, value in data.x.y.z : key => value if key != \"b\" }",
    );
}

#[test]
fn a_list_is_put_in_the_remote_order_and_a_set_is_only_added_to() {
    let edit = write(json!({"servers": ["b", "c", "a"]}), json!({"servers": ["c", "a", "b"]}));
    check(edit, r#"  servers = ["b", local.c, "a"]"#, r#"  servers = [local.c, "a", "b"]"#);
    let edit = write(json!({"members": ["b", "c"]}), json!({"members": ["a", "b", "c"]}));
    check(
        edit,
        "  members = [\n    \"c\",\n    \"b\" # last\n  ]",
        "  members = [\n    \"c\",\n    \"b\", # last\n    \"a\",\n  ]",
    );
}

#[test]
fn a_block_is_added_without_what_only_the_provider_sets() {
    let edit = write(json!({"rule": [{"port": 443}]}), json!({"rule": [{"port": 443}, {"port": 80, "id": "r-1"}]}));
    check(edit, "  rule {\n    port = 443\n  }", "  rule {\n    port = 443\n  }\n\n  rule {\n    port = 80\n  }");
}

#[test]
fn blocks_trade_places() {
    let edit = write(json!({"step": [{"port": 2}, {"port": 1}]}), json!({"step": [{"port": 1}, {"port": 2}]}));
    check(edit, "  step { port = 2 }\n  step {\n    port = 1\n  }", "  step {\n    port = 1\n  }\n  step { port = 2 }");
}

#[test]
fn a_wrapper_goes_around_the_smallest_piece() {
    let edit = || wrap(json!({"data": r#"{"mail":"A@x","n":1}"#}), json!({"data": r#"{"mail": "a@x", "n": 1}"#}));
    check(
        edit(),
        "  data = jsonencode({ mail = var.m, n = 1 })",
        "  data = jsonencode({ mail = lower(var.m), n = 1 })",
    );
    let after = "  data = jsonencode(merge(jsondecode(file(\"u\")), {\n    mail = lower(jsondecode(file(\"u\"))[\"mail\"])\n  }))";
    check(edit(), "  data = file(\"u\")", after);
}

#[test]
fn a_heredoc_keeps_its_last_line_to_itself() {
    let edit = wrap(json!({"text": "a\nb\n"}), json!({"text": "a\nb"}));
    check(
        edit,
        "  text = <<-EOT\n    a\n    b\n  EOT\n  n = 1",
        "  text = trimspace(<<-EOT\n    a\n    b\n  EOT\n  )\n  n = 1",
    );
}

#[test]
fn a_heredoc_stays_a_heredoc() {
    let edit = write(json!({"text": "a\nb\n"}), json!({"text": "a\n  c\n"}));
    let edited = changed(&sources(&[("main.tf", &thing("  text = <<-EOT\n    a\n    b\n  EOT"))]), &[edit]);
    assert_eq!(edited[0].1, thing("  text = <<-EOT\n    a\n      c\n  EOT"));
}

#[test]
fn a_document_in_a_heredoc_keeps_its_layout() {
    let document = |ttl| format!("  data = <<EOT\n{{ \"60s\": \"${{var.x}}\",\n  \"ttl\":  \"{ttl}\" }}\nEOT");
    let edit = write(json!({"data": r#"{"60s":"x","ttl":"60s"}"#}), json!({"data": r#"{"60s":"x","ttl":"1m"}"#}));
    check(edit, &document("60s"), &document("1m"));
}

#[test]
fn only_the_volatile_call_is_pinned() {
    let edit = || {
        let remote = json!({"extras": {"at": "2026-01-02", "team": "x"}});
        rewrite(THING, Manner::Pin, json!({"extras": "(known after apply)"}), remote)
    };
    let before = "  extras = merge(var.tags, { at = formatdate(\"YYYY-MM-DD\", timestamp()) })";
    let after = sources(&[("main.tf", &thing(before))]).edited(&[edit()], &schema()).unwrap();
    assert_eq!(after.text("main.tf".as_ref()).unwrap(), thing("  extras = merge(var.tags, { at = \"2026-01-02\" })"));
    let mixed = thing("  extras = { at = \"${var.version}-${uuid()}\" }");
    assert_eq!(refusal(&[("main.tf", &mixed)], &[edit()]), Refusal::Opaque);
}

#[test]
fn ignore_changes_is_added_or_extended() {
    let lifecycle = |inside: &str| format!("  lifecycle {{\n{inside}\n  }}");
    check(ignore(&["v"]), "  v = 1", &format!("  v = 1\n\n{}", lifecycle("    ignore_changes = [v]")));
    for (before, after) in [
        ("    ignore_changes = []", "    ignore_changes = [v]"),
        ("    ignore_changes = [v2] # why", "    ignore_changes = [v2, v] # why"),
        ("    ignore_changes = [\n      a, # why\n    ]", "    ignore_changes = [\n      a, # why\n      v,\n    ]"),
        ("    prevent_destroy = true", "    prevent_destroy = true\n    ignore_changes  = [v]"),
    ] {
        check(ignore(&["v"]), &lifecycle(before), &lifecycle(after));
    }
    for covering in ["all", "[extras]", "[\"extras\"]"] {
        let text = thing(&lifecycle(&format!("    ignore_changes = {covering}")));
        assert_eq!(changed(&sources(&[("main.tf", &text)]), &[ignore(&["extras.a"])]), []);
    }
}

#[test]
fn a_block_on_one_line_is_opened_up() {
    let after = "# A\nresource \"thing\" \"a\" {\n  v = 1\n\n  lifecycle {\n    ignore_changes = [v]\n  }\n} # end\n";
    check_file(ignore(&["v"]), "# A\nresource \"thing\" \"a\" { v = 1 } # end\n", after);
    check_file(ignore(&["v"]), "# A\nresource \"thing\" \"a\" {} # end\n", &after.replace("  v = 1\n\n", ""));
    let opened = "  lifecycle {\n    prevent_destroy = true\n\n    ignore_changes = [v]\n  }";
    check(ignore(&["v"]), "  lifecycle { prevent_destroy = true }", opened);
}

#[test]
fn the_schema_decides_how_a_path_is_ignored() {
    let after = "  lifecycle { ignore_changes = [extras[\"k\"], options.mode, rule, step[0].port] }";
    let edit = ignore(&["extras.k", "options[\"mode\"]", "rule[0].port", "step[0].port"]);
    check(edit, "  lifecycle { ignore_changes = [] }", after);
    assert_eq!(refusal(&[("main.tf", &thing(""))], &[ignore(&["id"])]), Refusal::Computed("id".into()));
}

#[test]
fn an_override_files_list_is_the_one_that_counts() {
    let list = |paths| thing(&format!("  lifecycle {{ ignore_changes = [{paths}] }}"));
    let files = sources(&[("a_override.tf", &list("b")), ("main.tf", &list("a"))]);
    assert_eq!(changed(&files, &[ignore(&["v"])]), [("a_override.tf".into(), list("b, v"))]);
}

#[test]
fn a_value_is_followed_through_modules_and_for_each_to_where_it_is_written() {
    let root = "module \"m\" {\n  source = \"./m/../things\"\n  all = var.things\n}\nvariable \"things\" {}\n";
    let module = thing("  for_each = var.all\n  ttl = each.value.ttl");
    let values = |ttl| format!("things = {{\n  \"x.y\" = {{ ttl = \"{ttl}\" }}\n  z = {{ ttl = \"60s\" }}\n}}\n");
    let files = sources(&[("main.tf", root), ("things/main.tf", &module), ("prod.tfvars", &values("60s"))]);
    let edit = rewrite("module.m.thing.a[\"x.y\"]", Manner::Write, json!({"ttl": "60s"}), json!({"ttl": "1m"}));
    assert_eq!(changed(&files, &[edit]), [("prod.tfvars".into(), values("1m"))]);
}

#[test]
fn instances_share_one_edit_or_none() {
    let edit = |at, remote| rewrite(&format!("thing.a[{at}]"), Manner::Write, json!({"v": "a"}), json!({"v": remote}));
    let text = thing("  count = 2\n  v = \"a\"");
    let edited = changed(&sources(&[("main.tf", &text)]), &[edit(0, "b"), edit(1, "b")]);
    assert_eq!(edited[0].1, thing("  count = 2\n  v = \"b\""));
    assert_eq!(refusal(&[("main.tf", &text)], &[edit(0, "b"), edit(1, "c")]), Refusal::Conflict);
    let add = |value| write(json!({"extras": {"a": "1"}}), json!({"extras": {"a": "1", "b": value}}));
    assert_eq!(refusal(&[("main.tf", &thing("  extras = { a = 1 }"))], &[add("x"), add("y")]), Refusal::Conflict);
}

#[test]
fn an_external_module_is_fixed_only_through_its_input() {
    let call =
        |name| format!("module \"m\" {{\n  source = \"git::https://u:pw@example.com/m?ref=1\"\n  label = {name}\n}}\n");
    let mut files =
        sources(&[("main.tf", &call("\"Web\"")), (".terraform/modules/m/main.tf", &thing("  v = var.label"))]);
    let edit = rewrite("module.m.thing.a", Manner::Wrap, json!({"v": "Web"}), json!({"v": "web"}));
    let foreign = Refusal::ForeignModule("git::https://example.com/m".into());
    assert_eq!(files.edited(std::slice::from_ref(&edit), &schema()).unwrap_err(), foreign);
    files.add_installed_module("m".into(), ".terraform/modules/m".into());
    let ignoring = Edit { address: edit.address.clone(), ..ignore(&["v"]) };
    assert_eq!(changed(&files, &[edit]), [("main.tf".into(), call("lower(\"Web\")"))]);
    assert_eq!(files.edited(&[ignoring], &schema()).unwrap_err(), foreign);
}

#[test]
fn a_file_that_cannot_be_edited_is_named() {
    let generated = format!("# Generated by Terragrunt. Sig: x\n{}", thing("  v = 1"));
    for edit in [ignore(&["v"]), write(json!({"v": 1}), json!({"v": 2}))] {
        assert_eq!(refusal(&[("a.tf", &generated)], &[edit]), Refusal::Generated("a.tf".into()));
    }
    assert_eq!(refusal(&[("a.tf", "resource {{")], &[ignore(&["v"])]), Refusal::Unparsed("a.tf".into()));
    assert_eq!(refusal(&[("a.tf", "")], &[ignore(&["v"])]), Refusal::NotDeclared(THING.into()));
}
