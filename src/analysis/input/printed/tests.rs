use serde_json::{Value, json};

use super::{HIDDEN, HIDDEN_CHANGED, PARTIAL, to_json};
use crate::analysis::input;
use crate::analysis::plan::ReadError;

fn read(text: &str) -> Value {
    serde_json::from_str(&to_json(text).unwrap()).unwrap()
}

fn updating(body: &str) -> String {
    format!(
        "Terraform will perform the following actions:\n\n  # a_b.c will be updated in-place\n  ~ resource \"a_b\" \"c\" {{{body}\n    }}\n\nPlan: 0 to add, 1 to change, 0 to destroy.\n"
    )
}

fn change(body: &str) -> Value {
    read(&updating(body))["resource_changes"][0]["change"].take()
}

fn sides(body: &str, name: &str) -> Value {
    let change = change(body);
    json!([change["before"][name], change["after"][name]])
}

#[test]
fn a_plan_that_only_invokes_a_provider_action_is_not_empty() {
    let summary = "Plan: 0 to add, 0 to change, 0 to destroy. Actions: 1 to invoke.";
    let plan = read(&format!("Terraform will perform the following actions:\n\n{summary}\n"));
    assert_eq!(plan["action_invocations"].as_array().unwrap().len(), 1);
}

#[test]
fn a_forget_is_read_when_its_reason_is_no_comment() {
    let plan = read(
        "OpenTofu will perform the following actions:\n\n  # a_b.c will be removed from the OpenTofu state but will not be destroyed\n  \
         (because lifecycle.destroy = false)\n  . resource \"a_b\" \"c\" {\n    id = \"x\"\n}\n\nPlan: 0 to add, 0 to change, 0 to destroy, 1 to forget.\n",
    );
    assert_eq!(plan["resource_changes"][0]["change"]["actions"][0], "forget");
}

#[test]
fn scalars_keep_their_digits_and_lose_their_escapes() {
    let change = change(
        r#"
      ~ big  = 123456789012345678901234567890 -> 1.048576e+06
      ~ text = "a -> \"b\" # c" -> "\x01\u00e9\n"
      - gone = -1.5e-03 -> null
      + soon = (known after apply)
        # (3 unchanged attributes hidden)"#,
    );
    let before = r#"{"big":123456789012345678901234567890,"gone":-0.0015,"soon":null,"text":"a -> \"b\" # c"}"#;
    assert_eq!(change["before"].to_string(), before);
    assert_eq!(change["after"], json!({ "big": 1_048_576, "gone": null, "text": "\u{1}é\n" }));
    assert_eq!((&change["after_unknown"], &change[PARTIAL]), (&json!({ "soon": true }), &Value::Null));
}

#[test]
fn blocks_are_arrays_and_hidden_parts_make_a_value_partial() {
    let change = change(
        r#"
      ~ ids  = [
          + (known after apply),
            "x",
        ]
      ~ tags = {
          - "a" = "1" -> null
            # (2 unchanged elements hidden)
        }

      - rule {
          - port = 1 -> null
        }
      + rule {
          + port = 2
        }
      + disk (known after apply)
      + zone "eu" {}

        # (1 unchanged block hidden)"#,
    );
    assert_eq!(
        change["before"],
        json!({ "ids": ["x"], "tags": { "a": "1" }, "rule": [{ "port": 1 }], "disk": [], "zone": {} })
    );
    assert_eq!(
        change["after"],
        json!({ "ids": [null, "x"], "tags": {}, "rule": [{ "port": 2 }], "zone": { "eu": {} } })
    );
    assert_eq!(change["after_unknown"], json!({ "ids": [true, false], "disk": true }));
    assert_eq!(change[PARTIAL], json!(["disk", "rule", "tags", "zone"]));
}

#[test]
fn documents_become_compact_strings() {
    let edited = r#"
      ~ doc = jsonencode(
          ~ {
              - z     = null
              ~ aws:a = [
                  + 1,
                ]
            }
        )"#;
    assert_eq!(sides(edited, "doc"), json!([r#"{"aws:a":[],"z":null}"#, r#"{"aws:a":[1]}"#]));
    let respelled = "\n ~ doc = jsonencode( # whitespace changes\n {\n a = 1\n }\n )";
    assert_eq!(sides(respelled, "doc"), json!([r#"{"a":1}"#, r#"{"a":1} "#]));
    assert_eq!(sides("\n ~ doc = jsonencode([]) # whitespace changes", "doc"), json!(["[]", "[] "]));
    let unknown = change("\n ~ doc = jsonencode(\n {\n - a = 1\n }\n ) -> (known after apply)");
    assert_eq!((&unknown["before"]["doc"], &unknown["after_unknown"]), (&json!(r#"{"a":1}"#), &json!({ "doc": true })));
}

#[test]
fn a_heredoc_may_imitate_a_plan() {
    let body = "
      ~ text = <<-EOT
            EOT
            - item
            Plan: 9 to add, 0 to change, 0 to destroy.
          -   old
          + }
        EOT";
    let same = "EOT\n- item\nPlan: 9 to add, 0 to change, 0 to destroy.";
    assert_eq!(sides(body, "text"), json!([format!("{same}\n  old"), format!("{same}\n}}")]));
    assert_eq!(sides("\n      ~ text = <<~EOT\n            a\n        EOT", "text"), json!(["a", "a\n"]));
}

#[test]
fn signs_may_stand_in_column_0() {
    let body = "
!       text = <<-EOT
-           old
+             new
        EOT
+       yaml = <<-EOT
-             a = 1
        EOT";
    assert_eq!((sides(body, "text"), sides(body, "yaml")), (json!(["old", "  new"]), json!([null, "- a = 1"])));
}

#[test]
fn what_is_not_shown_is_never_invented() {
    for value in ["(sensitive value)", "(sensitive)", "*** -> ***", r#""x" -> "x""#, r#""cut sho"#, "12ab -> 12cd"] {
        assert_eq!(sides(&format!("\n ~ a = {value}"), "a"), json!([HIDDEN, HIDDEN_CHANGED]), "{value}");
    }
    let marked = "\n # Warning: this attribute value will be marked as sensitive and will not\n # display in UI output after applying this change. The value is unchanged.\n ~ a = (sensitive value)";
    assert_eq!(sides(marked, "a"), json!([HIDDEN, HIDDEN]));
    let block = "\n ~ a {\n # At least one attribute in this block is (or was) sensitive,\n # so its contents will not be displayed.\n }";
    assert_eq!(sides(block, "a"), json!([[HIDDEN], [HIDDEN_CHANGED]]));
}

#[test]
fn braces_may_be_masked_as_secrets() {
    let text = updating("\n ~ tags = {\n + \"a\" = \"1\"\n }\n none = {}");
    assert_eq!(read(&text.replace(['{', '}'], "***")), read(&text));
}

#[test]
fn headers_give_actions_reasons_moves_and_imports() {
    let plan = read(
        r#"
  # module.m["a b"].a_b.c[0] must be replaced
  # (moved from a_b.old)
+/- resource "a_b" "c" {
      ~ disk {
          ~ size = 1 -> 2 # forces replacement
        }
      ~ doc = jsonencode(
          ~ [ # forces replacement
              + 1,
            ]
        )
    }

  # a_b.d (deposed object 1f) will be destroyed
  # (because a_b.d is not in configuration)
  - resource "a_b" "d" {}

  # a_b.e has moved to a_b.f
    resource "a_b" "f" {}

  # a_b.g will be updated in-place
  # (imported from "g-1")
  ~ resource "a_b" "g" {}

  # data.a_b.h will be read during apply
 <= data "a_b" "h" {}

Plan: 1 to import, 1 to add, 1 to change, 2 to destroy.

Changes to Outputs:
  + url = (known after apply)
"#,
    );
    let entries = &plan["resource_changes"];
    assert_eq!(entries[0]["change"]["actions"], json!(["create", "delete"]));
    assert_eq!(entries[0]["change"]["replace_paths"], json!([["disk", 0, "size"], ["doc"]]));
    assert_eq!(json!([entries[0]["previous_address"], entries[0]["name"]]), json!(["a_b.old", "c"]));
    assert_eq!(
        json!([entries[1]["deposed"], entries[1]["action_reason"]]),
        json!(["1f", "delete_because_no_resource_config"])
    );
    assert_eq!(json!([entries[2]["previous_address"], entries[2]["address"]]), json!(["a_b.e", "a_b.f"]));
    assert_eq!(json!([entries[3]["change"]["importing"], entries[4]["mode"]]), json!([{ "id": "g-1" }, "data"]));
    assert_eq!(plan["output_changes"]["url"]["after_unknown"], true);
}

const REFRESHED: &str = "a_b.c: Refreshing state... [id=1]\ndata.a_b.e: Refreshing state... [id=3]\n";

#[test]
fn refreshing_shows_what_is_clean_and_what_is_gone() {
    let clean = read(&format!("{REFRESHED}No changes. Your infrastructure matches the configuration."));
    let no_op = json!({ "actions": ["no-op"], "before": { "id": "1" }, "after": { "id": "1" } });
    assert_eq!((&clean["resource_changes"][0]["change"], &clean["resource_changes"][1]), (&no_op, &Value::Null));

    let created = "# a_b.c will be created\n+ resource \"a_b\" \"c\" {}\nPlan: 1 to add, 0 to change, 0 to destroy.";
    let gone = read(&format!("{REFRESHED}{created}"));
    assert_eq!(
        gone["resource_drift"][0]["change"],
        json!({ "actions": ["delete"], "before": { "id": "1" }, "after": null })
    );

    let updated = read(&format!("{REFRESHED}{}", updating("\n + a = 1")));
    assert_eq!(updated["resource_changes"][0]["change"]["after"], json!({ "a": 1, "id": "1" }));
}

#[test]
fn a_failed_plan_calls_nothing_clean() {
    for between in ["", "Planning failed. Terraform encountered an error\n", "Changes to Outputs:\n  + a = 1\n"] {
        let plan = read(&format!("{REFRESHED}{between}\nError: no luck\n"));
        assert_eq!(json!([plan["errored"], plan["resource_changes"]]), json!([true, null]));
        assert_eq!(plan["driftline"]["diagnostics"], json!([{ "summary": "no luck" }]));
    }
    assert_eq!(read("Error: no luck")["errored"], true);
    assert_eq!(read(&(updating("") + "a_b.c: Modifying... [id=1]\n\nError: no luck"))["errored"], Value::Null);
}

#[test]
fn drift_is_not_counted_and_modes_are_read() {
    let drift = "Note: Objects have changed outside of OpenTofu\n\n  # a_b.c has changed\n  ~ resource \"a_b\" \"c\" {\n ~ a = 1 -> 2\n }\n";
    let plan = read(&format!("{REFRESHED}{drift}\nThis is a refresh-only plan, so OpenTofu will not take"));
    assert_eq!(json!([plan["driftline"]["mode"], plan["resource_changes"]]), json!(["refresh-only", null]));
    let plan = read(&format!("{drift}{}│ Warning: Resource targeting is in effect", updating("")));
    assert_eq!(
        json!([plan["driftline"]["mode"], plan["resource_drift"][0]["change"]["after"]]),
        json!(["targeted", { "a": 2 }])
    );
}

#[test]
fn what_cannot_be_checked_is_refused() {
    let refusal = |text: &str| to_json(text).unwrap_err();
    let whole = updating("\n ~ a = 1 -> 2");
    let message = refusal(&whole.replace("1 to change", "2 to change")).to_string();
    assert!(message.contains("1 to change") && message.contains("2 to change"), "{message}");
    assert!(matches!(refusal(&whole[..whole.find("Plan:").unwrap()]), ReadError::NoSummary(_)));
    assert!(matches!(refusal(&updating("\n ~ a = [")), ReadError::BrokenBlock(1)));
    assert!(matches!(refusal(&whole[whole.find("  ~ res").unwrap()..]), ReadError::UnnamedBlock));
    assert!(matches!(refusal(&(whole.clone() + &updating(""))), ReadError::Several(2)));
    let old = "  ~ a_b.c\n      size: \"1\" => \"2\"\n\nPlan: 0 to add, 1 to change, 0 to destroy.";
    assert!(matches!(refusal(old), ReadError::OldLayout));
    assert!(matches!(refusal(r#"{"@level":"info","type":"version"}"#), ReadError::Stream));
    assert!(matches!(refusal("a_b.c: Creating...\nError: no luck"), ReadError::NotAPlan));
    assert!(matches!(refusal(&updating(&"\n + a = {".repeat(5000))), ReadError::TooDeep));
    assert!(matches!(refusal(&updating(&"\n + a = jsonencode(\n {".repeat(30))), ReadError::TooDeep));
}

#[test]
fn json_that_is_no_plan_does_not_hide_a_printed_one() {
    let text = format!("{{\"format_version\":\"1.0\",\"valid\":true}}\n{}", updating(""));
    assert_eq!(input::plan_json(&text).unwrap(), to_json(&updating("")).unwrap());
}
