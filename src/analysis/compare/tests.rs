use serde_json::{Value, json};

use super::*;
use crate::analysis::vocabulary::Cause::*;

#[track_caller]
fn assert_cause(cause: Cause, pairs: &[(&str, &str)]) {
    for (remote, wanted) in pairs {
        assert_eq!(causes(&json!(remote), &json!(wanted)).last(), Some(&cause), "{remote:?} against {wanted:?}");
    }
}

#[track_caller]
fn assert_near_misses(pairs: &[(&str, &str)]) {
    for (a, b) in pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
        let found = causes(&json!(a), &json!(b));
        assert!(found.last().is_some_and(|cause| !cause.is_spelling()), "{a:?} against {b:?} gave {found:?}");
    }
}

fn of(remote: Value, wanted: Value) -> Vec<Cause> {
    causes(&remote, &wanted).into_iter().collect()
}

#[test]
fn escaping() {
    assert_cause(
        Escaping,
        &[
            (r"a\nb", "a\nb"),
            ("Q&amp;A", "Q&A"),
            ("Q&amp;amp;A", "Q&A"),
            ("a%20b", "a b"),
            (r"\u003cb\u003e", "<b>"),
            (r"\052.example.com", "*.example.com"),
            ("aGVsbG8gd29ybGQ=", "hello world"),
            ("H4sIAAAAAAACA8tIzcnJBwCGphA2BQAAAA==", "hello"),
            ("it''s", "it's"),
            ("<a>it&apos;s</a>", "<a>it's</a>"),
            ("eyJhIjogMX0=", r#"{"a":1}"#),
        ],
    );
    assert_near_misses(&[(r"a\nb", "a\nc"), ("Q&amp;A", "Q&B"), ("aGVsbG8=", "hullo"), (r"a\b", "ab")]);
}

#[test]
fn whitespace() {
    assert_cause(Whitespace, &[("a\nb", "a\r\nb\r\n"), ("a, b", "a,b"), ("{\"a\":1}", "{\"a\":1}\n"), ("  x", "x")]);
    assert_near_misses(&[("sleep 1 0", "sleep 10"), ("a:\n  b: 1\nc: 2\n", "a:\n  b: 1\n  c: 2\n")]);
}

#[test]
fn letter_case() {
    assert_cause(LetterCase, &[("école", "ÉCOLE"), ("allow all", "ALLOW  ALL\n"), ("b,A", "a,B")]);
    assert_eq!(of(json!({"env": "1"}), json!({"Env": "1"})), [LetterCase]);
    assert_near_misses(&[("allow", "ALLOWS")]);
}

#[test]
fn ordering() {
    assert_cause(
        Ordering,
        &[
            ("b a", "a b"),
            ("b, a", "a,b"),
            ("cpu{b:1,a:2} > 9", "cpu{a:2,b:1} > 9"),
            (r#"{"k":[2,1]}"#, r#"{"k":[1,2]}"#),
        ],
    );
    assert_eq!(of(json!([{"k": "B"}, {"k": "a"}]), json!([{"k": "a"}, {"k": "b"}])), [Ordering, LetterCase]);
    assert_eq!(of(json!(["a", "a", "b"]), json!(["a", "b", "b"])).last(), Some(&NotPersisted));
    assert_near_misses(&[
        ("10.0.1.2", "10.0.2.1"),
        ("a,a,b", "a,b,b"),
        ("0 5 * * *", "5 0 * * *"),
        ("a > b", "b > a"),
        ("f(a,b)", "f(b,a)"),
    ]);
}

#[test]
fn document_format() {
    assert_cause(
        DocumentFormat,
        &[
            (r#"{"b": 1, "a": ["x"]}"#, r#"{"a":"x","b":1}"#),
            ("a: 1\nb: two\n", "\"b\": \"two\"\n\"a\": 1\n"),
            (r#"{"a":1}"#, "a: 1\n"),
            ("<a y='2' x='1'><b/></a>", "<a x=\"1\" y=\"2\">\n <b></b>\n</a>"),
        ],
    );
    assert_near_misses(&[("a: !Ref x\n", "a: x\n"), ("v: 1.10\n", "v: 1.1\n"), ("<a><b/></a>", "<a><c/></a>")]);
}

#[test]
fn xml_differs_by_its_namespaces_and_the_order_of_its_elements() {
    assert_cause(DocumentFormat, &[("<p:a xmlns:p='x'><p:b/></p:a>", "<a xmlns='x'><b/></a>")]);
    assert_near_misses(&[
        ("<a xmlns='urn:v1'><b/></a>", "<a xmlns='urn:v2'><b/></a>"),
        ("<a xmlns:p='x' p:b='1'/>", "<a xmlns:p='x' b='1'/>"),
        ("<inbound><base/><allow/><deny/></inbound>", "<inbound><deny/><base/><allow/></inbound>"),
    ]);
}

#[test]
fn an_ordinary_value_in_capitals_is_no_mask() {
    assert_cause(LetterCase, &[("HIDDEN", "hidden"), ("Encrypted", "ENCRYPTED")]);
    assert_cause(NotPersisted, &[("HIDDEN", "hunter-two")]);
}

#[test]
fn representation() {
    assert_cause(
        Representation,
        &[
            ("60s", "1m"),
            ("3600", "1h"),
            ("PT1H30M", "90m"),
            ("1024Mi", "1Gi"),
            ("500m", "0.5"),
            ("1.50", "1.5"),
            ("8.0.32", "8.0"),
            ("2031-05-01T02:00:00+02:00", "2031-05-01"),
            ("example.com.", "example.com"),
            ("https://example.com:443/", "https://example.com"),
            ("arn:aws:iam::123456789012:role/app", "app"),
            ("arn:aws:iam::123456789012:root", "123456789012"),
            ("docker.io/library/nginx:latest", "nginx"),
            ("projects/42/topics/t", "projects/shop/topics/t"),
            ("10.0.0.1/32", "10.0.0.1"),
            ("2001:db8::1", "2001:0db8:0:0:0:0:0:1"),
            ("\"v=spf1 \" \"-all\"", "v=spf1 -all"),
            ("westeurope", "West Europe"),
            ("6", "tcp"),
            ("secret/", "secret"),
            ("80-80", "80"),
            ("1024MB", "1GB"),
            ("VARCHAR(16777216)", "string"),
            ("xn--bcher-kva.example", "bücher.example"),
            ("0b7e3c52-1d4f-4a9e-8c21-5f6a7b8c9d0e", "gold"),
            (
                "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIKq1c2V4YW1wbGVrZXk",
                "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIKq1c2V4YW1wbGVrZXk ci\n",
            ),
            ("aaf4c61ddcc5e8a2dabede0f3b482cd9aea9434d", "hello"),
        ],
    );
    assert_eq!(of(json!({"nat_gateway_id": "n-1"}), json!({"gateway_id": "n-1"})), [Representation]);
    assert_eq!(of(json!({"NotAction": "x"}), json!({"Action": "x"})), [ServerDefault, NotPersisted]);
    assert_eq!(of(json!({"deny": "alice"}), json!({"allow": "alice"})), [ServerDefault, NotPersisted]);
    assert_near_misses(&[
        ("1m", "61s"),
        ("1m", "1M"),
        ("/api/v1", "/v1"),
        ("VARCHAR(10)", "VARCHAR(20)"),
        ("80-81", "80"),
        ("1G", "1Gi"),
        ("123456789012345678901234567890", "123456789012345678901234567891"),
        ("8.0", "8.1.2"),
        ("1", "1.5"),
        ("10.0.0.0/16", "10.0.0.0/24"),
        ("10.0.0.0/24", "24"),
        ("nginx:1.25", "nginx"),
        ("http://example.com", "https://example.com"),
        ("projects/a/topics/t", "projects/b/topics/t"),
        ("2031-05-01T00:00:00+02:00", "2031-05-01"),
    ]);
}

#[test]
fn present_against_absent() {
    assert_eq!(of(json!([""]), json!(null)), [NullVsEmpty]);
    assert_eq!(of(json!([]), json!([{"enabled": false}])), [NullVsEmpty]);
    assert_eq!(of(json!([]), json!([{"enabled": true}])), [NotPersisted]);
    assert_eq!(of(json!(null), json!(false)), [NotPersisted]);
    assert_eq!(of(json!([{"n": "own"}, {"n": "a", "x": ""}]), json!([{"n": "a"}])), [NullVsEmpty, ServerDefault]);
    assert_cause(ServerDefault, &[("a,b,c", "b,a"), (r#"{"a":1,"b":2}"#, r#"{"a":1}"#)]);
    assert_cause(NotPersisted, &[("****", "hunter2"), ("<redacted>", "redacted!x"), ("small", "large")]);
    assert_cause(Unexplained, &[("sg-0a1b2c3d4e", "sg-9f8e7d6c5b")]);
}

#[test]
fn units_stop_at_lists_and_strings() {
    let remote = json!({"tags": {"a": "1"}, "block": [{"x": 1, "y": 1}], "rules": [{"p": 1}, {"p": 2}], "id": "7"});
    let after = json!({"tags": null, "block": [{"x": 2, "y": 1}], "rules": [{"p": 1}, {"p": 3}]});
    let wanted = with_unknowns(after, &json!({"id": true, "tags": {}}));
    let paths: Vec<_> = units(&remote, &wanted).iter().map(|unit| unit.path.to_string()).collect();
    assert_eq!(paths, ["block[0].x", "id", "rules", "tags[\"a\"]"]);
}
