//! Finds secrets by their format in plain text.

use std::ops::Range;

use super::match_cache::MatchCache;
use super::{commands, names};
use crate::analysis::text::regex;

/// Credentials whose issuers made them recognisable. Where there is a group, it is the secret.
const KNOWN: &str = r#"(?x-u)
    -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY(?:\ BLOCK)?-----(?u:[\s\S]*?)(?:-----END\ [A-Z\ ]*-----|$)
  | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b
  | \b(?:gh[pousr]_|npm_|dl_|hf_|shp(?:at|ss)_|do[por]_v1_|whsec_|dapi)[A-Za-z0-9]{30,}
  | \b(?:github_pat_|gl(?:pat|rt|dt|ptt|sa|c)[-_]|xox[abeprs]-|xapp-|[sr]k_(?:live|test)_|sk-(?:proj|ant)-|hv[sbr]\.|pypi-AgE|GOCSPX-|ya29\.|tskey-|AGE-SECRET-KEY-)[\w.-]{16,}
      | \b(?:gsk_|r8_|pplx-|lin_api_|ntn_|pul-|rubygems_|sbp_|nfp_|shp(?:ca|pa)_|cfat_|bkua_|CCIPAT_|AKCp|cmVmdGtu|ops_eyJ)[A-Za-z0-9_]{32,}
    | \b(?:sk-(?:svcacct|admin|or-v1)-|dckr_(?:pat|oat)_|gl(?:cbt|agent|oas|soat|imt|ft)-|sntry[su]_|pscale_(?:tkn|pw|oauth)_|dp\.(?:pt|st|sa|ct)\.|PMAK-|NR(?:AK|II)-|xkeysib-|sq0(?:atp|csp)-|ATATT3|AVNS_|HRKU-|fm2_|dt0[cs]\d\d\.|sb_secret_)[\w.=+/-]{16,}
    | \b[\w~.-]{3}\dQ~[\w~.-]{31,34}
    | \bsk-\w{20}T3BlbkFJ\w{20}
    | \b\d{8,10}:AA[\w-]{33}
    | \bAIza[\w-]{35}
  | \bSG\.[\w-]{20,}\.[\w-]{20,}
  | \b\w{14}\.atlasv1\.[\w-]{40,}
  | \beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*
  | \$(?:2[abxy]\$\d\d|argon2i?d?|[156y])\$[\w./$=,+]{20,}
  | (?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks|webhook\.office\.com/webhookb2)/([\w/@.-]{16,})
  | ://[\w.%~+!$&*=-]*:([[:graph:]--[/"'<>]]+)@
  | ://([\w-]{20,})@
  | [?&](?:sig|[Ss]ignature|X-(?:Amz|Goog)-Signature|code|key)=([\w%+/=.-]{16,})
  | \b(?:Bearer|Basic)\ ([\w.~+/=-]*[0-9=][\w.~+/=-]{8,}|[\w.~+/-]{8,}[0-9=][\w.~+/=-]*)
"#;

/// A name and its value, as scripts, YAML, XML, connection strings and Terraform's errors write them.
const NAMED: [&str; 7] = [
    r#"(?:\\?["']\]?\s*[:=]|\s*=|:[\ \t])[\ \t]*(?:cty\.StringVal\()?(?:\\"(.+?)\\"|"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|([^\s"'\\;&,<>(){}\[\]|=][^\s"';&,<>]*))"#,
    r"(?:\ [^<>]*)?>([^<>]+)</",
    r#"["']?\s*=>\s*["']([^"'\n]+)|^["']\s*,\s*["']([^"'\n]+)["']\s*\)"#,
    r#"["']?\s*\n\s*value:[\ \t]*["']?([^\n"']+)"#,
    r#"["']\s+value=["']([^"']+)"#,
    r":[\ \t]*[|>][+-]?\r?\n((?:[\ \t]+\S+\r?(?:\n|$))+)",
    r#"(?:\\?"\])?:\ was\ (?:cty\.StringVal\("((?:[^"\\]|\\.)*)"\)|null),\ but\ now\ (?:cty\.StringVal\("((?:[^"\\]|\\.)*)"\))?"#,
];

/// Part of every name that [`NAMED`] can follow.
const HINT: &str = "pass|pwd|secret|token|key|credential|authorization|salt|pepper|community";

/// No shape is shorter.
const SHORTEST: usize = 8;

pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    if text.len() < SHORTEST {
        return;
    }
    thread_local! {
        /// One clone per thread, because threads that share a regex contend for its scratch space.
        static PREFILTER: regex::Regex = regex!(&format!("{KNOWN} | (?i:{HINT}|{})", commands::HINT.replace(' ', r"\ "))).clone();
        static CACHE: MatchCache = MatchCache::default();
    }
    if !CACHE.with(|cache| cache.answer(text, |text| PREFILTER.with(|prefilter| prefilter.is_match(text)))) {
        return;
    }
    if regex!(KNOWN).is_match(text) {
        for shape in regex!(KNOWN).captures_iter(text) {
            found.extend(shape.iter().flatten().last().map(|secret| secret.range()));
        }
    }
    if text.contains([' ', '=', '@']) {
        commands::find(text, found);
    }
    if text.contains([' ', '=', '>', '\n', '"', '\'']) {
        find_named(text, found);
    }
}

fn find_named(text: &str, found: &mut Vec<Range<usize>>) {
    static VALUES: std::sync::LazyLock<Vec<regex::Regex>> = std::sync::LazyLock::new(|| {
        NAMED.iter().map(|value| regex::Regex::new(&format!("(?x)^{value}")).expect("a valid pattern")).collect()
    });
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    let mut end = 0;
    for hint in regex!(&format!("(?i-u){HINT}")).find_iter(text) {
        if hint.start() < end {
            continue;
        }
        let start = end + text[end..hint.start()].trim_end_matches(is_in_name).len();
        end = text.len() - text[hint.end()..].trim_start_matches(is_in_name).len();
        let (name, rest) = (&text[start..end], &text[end..]);
        if !names::says_secret(name) || text[..start].ends_with("</") {
            continue;
        }
        let flag = name.starts_with('-').then(|| regex!(r#"^ +["']?([^\s"'-][^\s"']*)"#).captures(rest)).flatten();
        // Try the later, more specific patterns first, so that the "was" in an error is not taken for a value.
        if let Some(values) = VALUES.iter().rev().find_map(|value| value.captures(rest)).or(flag) {
            let secrets = values
                .iter()
                .skip(1)
                .flatten()
                .filter(|value| !value.as_str().starts_with('$') && !names::is_public(value.as_str()));
            found.extend(
                secrets.map(|value| end + value.start()..end + value.start() + value.as_str().trim_end().len()),
            );
        }
    }
}
