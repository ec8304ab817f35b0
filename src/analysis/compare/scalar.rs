//! Why two texts differ.

use super::{escaping, letter_case, not_persisted, ordering, representation, whitespace};
use crate::analysis::text::regex;
use crate::analysis::vocabulary::Cause;

type Recogniser = fn(&str, &str) -> bool;

/// The ways to spell one value differently. Each is tried with the sides in both orders.
const SPELLINGS: [(Cause, Recogniser); 4] = [
    (Cause::Whitespace, whitespace::differs),
    (Cause::LetterCase, letter_case::differs),
    (Cause::Representation, representation::differs),
    (Cause::Ordering, ordering::differs),
];

pub fn causes(remote: &str, wanted: &str) -> Vec<Cause> {
    if not_persisted::is_withheld(remote) || not_persisted::is_withheld(wanted) {
        return vec![Cause::Unexplained];
    }
    // A word such as `hidden` is no mask where it is the wanted value.
    let is_wanted = wanted.trim_end_matches(['/', '.']).eq_ignore_ascii_case(remote.trim_end_matches(['/', '.']));
    if not_persisted::is_mask(remote) && !is_wanted {
        return vec![Cause::NotPersisted];
    }
    spelling(remote, wanted).unwrap_or_else(|| {
        vec![if ordering::has_more_items(remote, wanted) {
            Cause::ServerDefault
        } else if representation::are_two_kinds_of_handle(remote, wanted) {
            Cause::Representation
        } else if not_persisted::are_unrelated_ids(remote, wanted) {
            Cause::Unexplained
        } else {
            Cause::NotPersisted
        }]
    })
}

/// The spelling causes that together turn one text into the other, or `None` if they are different values.
pub fn spelling(a: &str, b: &str) -> Option<Vec<Cause>> {
    // `m` and `M` differ in meaning: milli or mega, minutes or months.
    let is_m = |text| regex!(r"^[0-9.]+[mM]$").is_match(text);
    if is_m(a) && is_m(b) && a.ends_with('m') != b.ends_with('m') {
        return None;
    }
    plain_spelling(a, b).or_else(|| {
        let (decoded_a, decoded_b) = (escaping::decodings(a), escaping::decodings(b));
        let one_side = decoded_a.iter().map(|a| (a.as_str(), b)).chain(decoded_b.iter().map(|b| (a, b.as_str())));
        let both_sides = decoded_a.iter().flat_map(|a| decoded_b.iter().map(move |b| (a.as_str(), b.as_str())));
        let mut rest = one_side.chain(both_sides).find_map(|(a, b)| plain_spelling(a, b))?;
        rest.push(Cause::Escaping);
        Some(rest)
    })
}

fn plain_spelling(a: &str, b: &str) -> Option<Vec<Cause>> {
    let alone = |a: &str, b: &str| {
        if a == b {
            return Some(Vec::new());
        }
        SPELLINGS.iter().find(|(_, differs)| differs(a, b) || differs(b, a)).map(|(cause, _)| vec![*cause])
    };
    let along_with =
        |cause, tidy: fn(&str) -> String| alone(&tidy(a), &tidy(b)).map(|rest| [rest, vec![cause]].concat());
    alone(a, b)
        .or_else(|| along_with(Cause::Whitespace, |text| text.trim().into()))
        .or_else(|| along_with(Cause::LetterCase, |text| text.trim().to_lowercase()))
}
