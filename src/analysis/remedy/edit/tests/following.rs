//! Values that come through data files, `merge`, `for` and Terragrunt.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::*;
use crate::analysis::remedy::UnitSource;

fn ttl() -> Edit {
    write(json!({"ttl": "60s"}), json!({"ttl": "1m"}))
}

/// `name` is the only file to change, however it was saved.
#[track_caller]
fn check_data(edit: Edit, main: &str, name: &str, before: &str, after: &str) {
    let savings: [fn(&str) -> String; 4] = [
        str::to_owned,
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().into(),
    ];
    for (number, saved) in savings.into_iter().enumerate() {
        let edited = changed(&sources(&[("main.tf", main), (name, &saved(before))]), std::slice::from_ref(&edit));
        assert_eq!(edited, [(name.to_owned(), saved(after))], "saving {number}");
    }
}

#[track_caller]
fn check_yaml(wanted: Value, remote: Value, before: &str, after: &str) {
    let name = wanted.as_object().unwrap().keys().next().unwrap();
    let main = thing(&format!("  {name} = yamldecode(file(\"${{path.module}}/a.yaml\")).v"));
    check_data(write(wanted.clone(), remote), &main, "a.yaml", before, after);
}

#[test]
fn a_yaml_scalar_keeps_its_quotes_and_stays_a_string() {
    for (before, remote, after) in [
        ("Web", "web app", "web app"),
        ("'Web'", "it's", "'it''s'"),
        ("\"Web\"", "web", "\"web\""),
        ("Web", "no", "\"no\""),
        ("Web", "1.30", "\"1.30\""),
        ("Web", "a: b # c", "\"a: b # c\""),
    ] {
        let file = |value| format!("é: 1\nv: {value} # ours\nw: Web\n");
        check_yaml(json!({"name": "Web"}), json!({"name": remote}), &file(before), &file(after));
    }
}

#[test]
fn yaml_collections_gain_lose_and_reorder_members() {
    let (wanted, remote) =
        (json!({"extras": {"a": "A", "b": "x", "c": "y"}}), json!({"extras": {"a": "a", "c": "y", "d": "z"}}));
    check_yaml(
        wanted.clone(),
        remote.clone(),
        "v:\n  a: A # one\n  b: x\n  c: y # three\nw: 1\n",
        "v:\n  a: a # one\n  c: y # three\n  d: z\nw: 1\n",
    );
    check_yaml(wanted, remote, "v: {a: A, b: x, c: y}\n", "v: {a: a, c: y, \"d\": \"z\"}\n");
    let servers = |names: &[&str]| json!({ "servers": names });
    check_yaml(servers(&["b", "a"]), servers(&["a", "b"]), "v:\n- b\n- a\nw: 1\n", "v:\n- a\n- b\nw: 1\n");
    check_yaml(servers(&["a", "b", "c"]), servers(&["b"]), "v:\n  - a\n  - b\n  - c\n", "v:\n  - b\n");
    check_yaml(servers(&["a", "b", "c"]), servers(&["c"]), "v:\n  - a\n  - b\n  - c\n", "v:\n  - c\n");
    check_yaml(servers(&["b"]), servers(&["a", "b"]), "v:\n  - b\n", "v:\n  - a\n  - b\n");
}

#[test]
fn an_alias_is_edited_at_its_anchor() {
    let file = |ttl| format!("usual: &usual\n  ttl: {ttl}\nv:\n  <<: *usual\n");
    check_data(ttl(), &thing("  ttl = yamldecode(file(\"a.yml\")).v.ttl"), "a.yml", &file("60s"), &file("\"1m\""));
}

#[test]
fn json_files_stay_json() {
    let edit = || {
        write(
            json!({"policy": r#"{"Action":["s3:Get"],"Sid":""}"#}),
            json!({"policy": r#"{"Action":"s3:Get","Version":1}"#}),
        )
    };
    let before = "{\n\t\"Sid\": \"\",\n\t\"Action\": [\"s3:Get\"]\n}\n";
    let after = "{\n\t\"Action\": \"s3:Get\",\n\t\"Version\": 1\n}\n";
    for value in ["file(\"p.json\")", "templatefile(\"p.json\", {})", "jsonencode(jsondecode(file(\"p.json\")))"] {
        check_data(edit(), &thing(&format!("  policy = {value}")), "p.json", before, after);
    }
    check_data(
        ttl(),
        &thing("  ttl = var.dns.ttl"),
        "a.tfvars.json",
        "{\"dns\": {\"ttl\": \"60s\"}}\n",
        "{\"dns\": {\"ttl\": \"1m\"}}\n",
    );
}

#[test]
fn a_text_file_is_replaced_and_a_template_gets_no_expression() {
    let files = [("main.tf", &*thing("  text = file(\"a.txt\")")), ("a.txt", "old\n")];
    let edit = |remote| [write(json!({"text": "old\n"}), json!({ "text": remote }))];
    assert_eq!(changed(&sources(&files), &edit("new\n")), [("a.txt".into(), "new\n".into())]);
    assert_eq!(refusal(&files, &edit("${new}")), Refusal::Opaque);
}

#[test]
fn an_instance_is_found_through_for_and_merge() {
    let edit = rewrite("thing.a[\"b\"]", Manner::Write, json!({"ttl": "60s"}), json!({"ttl": "1m"}));
    let file = |ttl| format!("- name: a\n  ttl: 60s\n- name: b\n  ttl: {ttl}\n");
    for each in [
        "{ for one in local.all : one.name => one }",
        "{ for one in local.all : \"${one.name}\" => merge({ ttl = \"60s\" }, one) }",
        "{ for at, one in local.all : one.name => { ttl = lookup(one, \"ttl\", null) } }",
    ] {
        let locals = "locals {\n  name = \"a\"\n  all = yamldecode(file(\"${path.module}/${local.name}.yaml\"))\n}\n";
        let main = thing(&format!("  for_each = {each}\n  ttl = try(each.value.ttl, null)")) + locals;
        check_data(edit.clone(), &main, "a.yaml", &file("60s"), &file("\"1m\""));
    }
}

#[test]
fn a_key_is_selected_from_the_last_merged_map_that_has_it() {
    for merged in ["merge(local.a, local.b, { c = 1 })", "merge([local.a, local.b]...)"] {
        let file = |ttl| {
            thing("  ttl = local.all.ttl")
                + &format!("locals {{\n  a = {{ ttl = \"60s\" }}\n  b = {{ ttl = \"{ttl}\" }}\n  all = {merged}\n}}\n")
        };
        check_file(ttl(), &file("60s"), &file("1m"));
    }
}

#[test]
fn references_that_branch_for_ever_are_given_up() {
    let main = thing("  ttl = local.a.ttl") + "locals {\n  a = merge(local.a, local.a)\n}\n";
    assert_eq!(refusal(&[("main.tf", &main)], &[ttl()]), Refusal::Opaque);
}

#[test]
fn the_files_to_read_come_to_light_one_after_another() {
    let main = thing("  ttl = yamldecode(file(yamldecode(file(\"a.yaml\")).next)).ttl\n  key = file(\"/etc/key\")");
    let missing = |files: &[(&str, &str)]| sources(files).missing_files(&[Address::new(THING)].into());
    assert_eq!(missing(&[("main.tf", &main)]), BTreeSet::from(["a.yaml".into()]));
    assert_eq!(missing(&[("main.tf", &main), ("a.yaml", "next: ./x/../b.yaml")]), BTreeSet::from(["b.yaml".into()]));
}

/// The files of the unit `live/prod`.
fn unit(files: &[(&str, &str)]) -> Sources {
    let mut sources =
        sources(&[&[("../../modules/m/main.tf", &*thing("  ttl = var.ttl\n  extras = var.extras"))], files].concat());
    sources.set_depth(2);
    if let UnitSource::Local(module) = sources.unit_source() {
        sources.set_root_module(module, None);
    }
    sources
}

#[test]
fn a_units_input_is_edited_in_the_file_that_sets_it() {
    let include = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n  expose = true\n}\n";
    let root = "terraform {\n  source = \"${get_repo_root()}/modules//m\"\n}\nlocals {\n  ttl = \"60s\"\n}\ninputs = { ttl = local.ttl }\n";
    let env = "locals {\n  ttl = \"60s\"\n}\n";
    for (own, edited) in [
        ("", "../../root.hcl"),
        ("inputs = { ttl = \"60s\" }", "terragrunt.hcl"),
        ("inputs = { ttl = include.root.locals.ttl }", "../../root.hcl"),
        (
            "locals {\n  env = read_terragrunt_config(find_in_parent_folders(\"env.hcl\"))\n}\ninputs = merge(local.env.locals, {})",
            "../env.hcl",
        ),
    ] {
        let unit =
            unit(&[("terragrunt.hcl", &format!("{include}{own}\n")), ("../../root.hcl", root), ("../env.hcl", env)]);
        assert_eq!(unit.root_module(), PathBuf::from("../../modules/m"));
        let [(name, text)] = &changed(&unit, &[ttl()])[..] else { panic!("not one file: {own}") };
        assert!(name == edited && text.contains("\"1m\""), "{own}: {name}");
    }
}

#[test]
fn a_deeply_merged_map_is_edited_where_the_key_is() {
    let own = "include {\n  path = \"../root.hcl\"\n  merge_strategy = \"deep\"\n}\nterraform {\n  source = \"../../modules/m\"\n}\ninputs = { extras = { a = \"a\" } }\n";
    let unit = unit(&[("terragrunt.hcl", own), ("../root.hcl", "inputs = { extras = { b = \"B\" } }\n")]);
    let edit = write(json!({"extras": {"a": "a", "b": "B"}}), json!({"extras": {"a": "a", "b": "c"}}));
    assert_eq!(changed(&unit, &[edit]), [("../root.hcl".into(), "inputs = { extras = { b = \"c\" } }\n".into())]);
}

#[test]
fn a_source_that_is_no_local_path_is_told_apart() {
    let source =
        |source: &str| unit(&[("terragrunt.hcl", &format!("terraform {{\n  source = {source}\n}}\n"))]).unit_source();
    assert_eq!(
        source("\"git::https://t0ken@example.com/m.git//a?ref=v1\""),
        UnitSource::Remote("git::https://example.com/m.git//a".into())
    );
    assert_eq!(source("get_env(\"SOURCE\")"), UnitSource::Unknown);
}

#[test]
fn a_function_goes_neither_into_a_variable_file_nor_around_a_whole_document() {
    let edit = [wrap(json!({"data": r#"{"email":"A@b.c"}"#}), json!({"data": r#"{"email":"a@b.c"}"#}))];
    let from_variable = thing("  data = jsonencode(var.user)");
    assert_eq!(
        refusal(&[("main.tf", &from_variable), ("a.tfvars", "user = { email = \"A@b.c\" }\n")], &edit),
        Refusal::Opaque
    );
    let from_file = thing("  data = file(\"a.json\")");
    assert_eq!(refusal(&[("main.tf", &from_file), ("a.json", r#"{"email":"A@b.c"}"#)], &edit), Refusal::Opaque);
}
