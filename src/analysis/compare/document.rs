//! JSON, YAML and XML inside strings.

use serde_json::Value;

use super::{escaping, xml};
use crate::analysis::plan::large_json;
use crate::analysis::plan::value::json_document;
use crate::analysis::text::regex;
use crate::analysis::vocabulary::Cause;

/// Larger YAML and XML are compared as text.
pub const MAX_BYTES: usize = 2 << 20;

pub struct Opened {
    pub remote: Value,
    pub wanted: Value,
    /// The cause to report if the two documents have equal content.
    pub written_differently: Cause,
}

pub fn open(text: &str) -> Option<Value> {
    json_document(text).or_else(|| xml::open(text)).or_else(|| yaml(text))
}

/// Two documents, of which one may be absent. What both have in common may be left out.
pub fn open_pair(texts: [&str; 2]) -> Option<[Value; 2]> {
    match texts {
        ["", text] => Some([Value::Null, open(text)?]),
        [text, ""] => Some([open(text)?, Value::Null]),
        [a, b] => open_both(a, b).map(|opened| [opened.remote, opened.wanted]),
    }
}

pub fn open_both(remote: &str, wanted: &str) -> Option<Opened> {
    let opened = |remote: &str, wanted: &str, written_differently| {
        (!xml::is_reordered(remote, wanted)).then_some(())?;
        let as_json = large_json::differing_parts(remote, wanted).map(Into::into);
        let (remote, wanted) = as_json.or_else(|| xml::open(remote).zip(xml::open(wanted))).or_else(|| {
            (lost_in_yaml(remote) == lost_in_yaml(wanted)).then_some(())?;
            open(remote).zip(open(wanted))
        })?;
        Some(Opened { remote, wanted, written_differently })
    };
    let escaped = |text: &str| escaping::entities(text).is_some_and(|decoded| decoded != text);
    let format = if escaped(remote) == escaped(wanted) { Cause::DocumentFormat } else { Cause::Escaping };
    opened(remote, wanted, format).or_else(|| match [remote, wanted].map(escaping::base64_text) {
        [Some(remote), Some(wanted)] => opened(&remote, &wanted, Cause::DocumentFormat),
        _ => {
            let decoded_remote =
                escaping::decodings(remote).into_iter().find_map(|text| opened(&text, wanted, Cause::Escaping));
            decoded_remote
                .or_else(|| escaping::decodings(wanted).iter().find_map(|text| opened(remote, text, Cause::Escaping)))
        }
    })
}

/// `None` if either is not YAML, or if parsing them would lose a difference.
pub fn open_both_yaml(a: &str, b: &str) -> Option<(Value, Value)> {
    (lost_in_yaml(a) == lost_in_yaml(b)).then(|| yaml(a).zip(yaml(b)))?
}

fn yaml(text: &str) -> Option<Value> {
    // Almost any text is valid YAML, so require a line with a key or a list item.
    let entry = regex!(r#"(?m)^\s*(?:- |["']?[\w./-]+["']?:(?:\s|$))"#);
    (text.len() <= MAX_BYTES && text.contains('\n') && entry.is_match(text)).then_some(())?;
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let mut documents: Vec<Value> = serde_saphyr::from_str_multiple_with_options(text, options).ok()?;
    documents.iter().all(|document| document.is_object() || document.is_array()).then_some(())?;
    if documents.len() > 1 { Some(documents.into()) } else { documents.pop() }
}

/// What reading YAML into JSON would lose: tags, leading and trailing zeros (`1.10` becomes `1.1`), and long numbers.
fn lost_in_yaml(text: &str) -> Vec<&str> {
    let fragile = regex!(r"(?:^|[\s\[{,])(![\w:!]+)|\b(0\d+|\d+\.\d*0|\d{16,})\b");
    let found = fragile.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
    let mut lost: Vec<_> = found.map(|part| part.as_str()).collect();
    lost.sort_unstable();
    lost.dedup();
    lost
}
