use std::net::IpAddr;

use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::analysis::compare::escaping::base64_bytes;
use crate::analysis::compare::not_persisted::{is_generated_id, is_opaque};
use crate::analysis::text::regex;

/// Words that many APIs treat as equivalent.
const SYNONYMS: &[&[&str]] = &[
    &["true", "yes", "on", "1", "enabled", "enable"],
    &["false", "no", "off", "0", "disabled", "disable"],
    &["tcp", "6"],
    &["udp", "17"],
    &["icmp", "1"],
    &["icmpv6", "58"],
    &["all", "any", "*", "-1"],
    &["any", "*", "0.0.0.0/0"],
    &["utc", "etc/utc", "gmt", "etc/gmt", "z", "+00:00"],
    &["int", "integer", "int4", "int64"],
    &["bigint", "int8"],
    &["float", "float64", "float8", "double", "double precision"],
    &["bool", "boolean"],
    &["varchar", "character varying"],
    &["varchar", "string", "text"],
    &["int", "integer", "bigint", "number(38,0)"],
    &["decimal", "numeric", "number"],
    &["record", "struct"],
    &["timestamptz", "timestamp with time zone"],
];

pub fn are_synonyms(a: &str, b: &str) -> bool {
    let has = |group: &[&str], word: &str| group.iter().any(|one| one.eq_ignore_ascii_case(word));
    SYNONYMS.iter().any(|group| has(group, a) && has(group, b))
}

/// A column's type, against the same with the size that it gets by default.
pub fn is_same_type(bare: &str, sized: &str) -> bool {
    regex!(r"^([A-Za-z_ ]+)\(\d+(?:, ?\d+)?\)$")
        .captures(sized)
        .is_some_and(|found| found[1].eq_ignore_ascii_case(bare) || are_synonyms(&found[1], bare))
}

/// A load balancer's name, against its alias for both IP versions.
pub fn is_same_balancer(name: &str, alias: &str) -> bool {
    alias.strip_prefix("dualstack.").is_some_and(|rest| rest.trim_end_matches('.') == name.trim_end_matches('.'))
}

/// A domain name in punycode.
pub fn host(text: &str) -> Option<url::Host> {
    (text.contains("xn--") || (!text.is_ascii() && text.contains('.'))).then(|| url::Host::parse(text).ok())?
}

/// A name against a UUID, or hashes from two algorithms. The attribute accepts both kinds, and the provider stores the
/// kind that was not configured.
pub fn are_two_kinds_of_handle(a: &str, b: &str) -> bool {
    let is_uuid = |text| regex!(r"(?i)^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$").is_match(text);
    let is_name =
        |text| regex!(r"^[A-Za-z][\w .-]*$").is_match(text) && !is_opaque(text) && !text.starts_with("redacted-");
    let length = |text| digest(text).map(|bytes| bytes.len()).filter(|length| *length >= 20);
    (is_uuid(a) && is_name(b)) || (is_uuid(b) && is_name(a)) || length(a).zip(length(b)).is_some_and(|(a, b)| a != b)
}

/// A network as its address and prefix length. An address alone counts as `/32` or `/128`.
pub fn network(text: &str) -> Option<(IpAddr, u32)> {
    let (address, length) =
        text.split_once(['/', ' ']).map_or((text, None), |(address, length)| (address, Some(length)));
    let address: IpAddr = address.parse().ok()?;
    let length = match length {
        Some(length) => {
            length.parse().ok().or_else(|| Some(length.parse::<std::net::Ipv4Addr>().ok()?.to_bits().leading_ones()))?
        }
        None if address.is_ipv4() => 32,
        None => 128,
    };
    Some((address, length))
}

/// A URL without its default port and with its host in lower case.
pub fn url(text: &str) -> Option<url::Url> {
    // The parser would also percent-encode spaces, and that difference belongs to `Cause::Escaping`.
    let is_plain = text.contains("://") && text.is_ascii() && !text.contains([' ', '%']);
    is_plain.then(|| text.parse().ok()).flatten()
}

/// The bytes of a hash or a hardware address, in hex with any separators or in base64.
pub fn digest(text: &str) -> Option<Vec<u8>> {
    let as_hex = hex::decode(text.replace([':', '-', '.', '{', '}'], "")).ok();
    let is_hardware_address =
        regex!(r"(?i)^(([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|([0-9a-f]{4}\.){2}[0-9a-f]{4})$").is_match(text);
    let is_hash = |bytes: &Vec<u8>| matches!(bytes.len(), 16 | 20 | 32 | 48 | 64) && text.contains(char::is_alphabetic);
    as_hex.or_else(|| base64_bytes(text)).filter(|bytes| is_hardware_address || is_hash(bytes))
}

/// Some providers keep only a hash of a long text.
pub fn is_hash_of(hash: &str, text: &str) -> bool {
    matches!(hash.len(), 40 | 44 | 64)
        && digest(hash).is_some_and(|hash| hash == Sha1::digest(text)[..] || hash == Sha256::digest(text)[..])
}

/// The words of a name, whatever joins them: `West Europe` and `westeurope`, `a_b` and `a-b`.
pub fn words(text: &str) -> Option<String> {
    let is_name = regex!(r"^[A-Za-z]+(?:[ _-][A-Za-z]+){0,5}[ _-]?\d{0,2}$").is_match(text);
    is_name.then(|| text.replace([' ', '_', '-'], "").to_lowercase())
}

/// Quotes around the whole, around its parts, or between the chunks of a TXT record.
pub fn is_quoted(plain: &str, quoted: &str) -> bool {
    ['"', '\'', '`'].into_iter().any(|mark| {
        quoted.starts_with(mark) && {
            let joined = quoted.replace(&format!("{mark} {mark}"), "");
            joined.replace(mark, "") == plain || quoted[1..].strip_suffix(mark) == Some(plain)
        }
    }) || (plain.contains('.') && quoted.contains('"') && quoted.replace('"', "") == plain.replace('"', ""))
}

/// A name against its path, ARN, URL or fully qualified form, or an id against that id prefixed with an account number.
pub fn is_short_for(short: &str, long: &str) -> bool {
    if short.is_empty() || short.contains(char::is_whitespace) && !long.ends_with('.') {
        return false;
    }
    let is_path = regex!(
        r"^(arn:|urn:|[a-z][a-z0-9+]*://|/|[\w.-]+/[^/]+/|[\w-]+\.[\w.-]*[a-z]/|(roles|projects|folders|organizations|refs|zones|regions|billingAccounts)/)"
    );
    let is_last_part = |long: &str| {
        long.strip_suffix(short).is_some_and(|head| {
            (head.ends_with(['/', ':'])
                || (short.starts_with('/') && (head.contains("://") || short.matches('/').count() > 2)))
                && is_path.is_match(head)
                && network(long).is_none()
        })
    };
    let suffix = long.strip_prefix(short).unwrap_or_default();
    let bare = regex!(r"(:latest|:\*|:\$LATEST|\.git|[./])$").replace(long, "");
    bare == short
        || is_last_part(long)
        || is_last_part(&bare)
        || long.strip_prefix('/') == Some(short)
        || (short.starts_with("arn:") && regex!(r"^:\d+$").is_match(suffix))
        || (short.contains(char::is_alphabetic) && regex!(r"^(\.[a-z][a-z0-9-]*){2,}\.?$").is_match(suffix))
        || (long.starts_with("arn:") && long.ends_with(&format!(":{short}:root")))
        || is_same_project_path(short, long)
        || (is_generated_id(short)
            && long.strip_suffix(short).is_some_and(|head| regex!(r"^\d{6,}[/:]$").is_match(head)))
        || (long.contains("/projects/")
            && regex!(r"/(?:alpha|beta|v1(?:alpha|beta)\d*)/").replace(long, "/v1/") == short)
}

/// Google's APIs answer with a project's number where they were given its id.
fn is_same_project_path(named: &str, numbered: &str) -> bool {
    let project = regex!(r"\bprojects/[^/]+");
    regex!(r"\bprojects/\d+(/|$)").is_match(numbered)
        && regex!(r"\bprojects/[a-z]").is_match(named)
        && project.replace(named, "") == project.replace(numbered, "")
}
