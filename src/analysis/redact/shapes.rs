//! Finds secrets by their format in plain text.

use std::ops::Range;

use super::match_cache::MatchCache;
use super::{commands, named};
use crate::analysis::text::regex;

/// Credentials with a recognisable format. If a pattern has a group, only the group is the secret.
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

/// Shorter texts are not searched.
const SHORTEST: usize = 8;

pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    if text.len() < SHORTEST {
        return;
    }
    thread_local! {
        /// One clone per thread, because threads that share a regex contend for its scratch space.
        static PREFILTER: regex::Regex = regex!(&format!("{KNOWN} | (?i:{}|{})", named::HINT, commands::HINT.replace(' ', r"\ "))).clone();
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
        named::find(text, found);
    }
}
