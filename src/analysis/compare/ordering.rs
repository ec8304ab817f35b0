//! The same items in another order, within a delimited string.

use std::borrow::Cow;

use crate::analysis::text::regex;

const DELIMITERS: [char; 5] = ['\n', ',', ';', '|', ' '];

pub fn differs(a: &str, b: &str) -> bool {
    let is_list = |delimiter| a.contains(delimiter) && (delimiter != ' ' || is_set_of_words(a));
    DELIMITERS.into_iter().any(|delimiter| is_list(delimiter) && items(a, delimiter) == items(b, delimiter))
        || (a.len() == b.len() && with_inner_lists_sorted(a) == with_inner_lists_sorted(b))
}

/// Rejects schedules, comparisons and rules, in which word order matters.
fn is_set_of_words(text: &str) -> bool {
    let words = items(text, ' ');
    let is_item = |word: &&str| word.contains(char::is_alphanumeric) && !matches!(*word, "from" | "to" | "not");
    words.iter().all(is_item) && words.is_sorted_by(|a, b| a < b)
}

/// Sorts the tags in `cpu{env:prod,app:web}`, and the parameters of a URL.
fn with_inner_lists_sorted(text: &str) -> Cow<'_, str> {
    regex!(r"\{([^{}]*)\}|\?([^\s?#]*)").replace_all(text, |found: &regex::Captures<'_>| match found.get(1) {
        Some(tags) => format!("{{{}}}", items(tags.as_str(), ',').join(",")),
        None => format!("?{}", items(&found[2], '&').join("&")),
    })
}

/// `longer` has every item of `shorter`, and more.
/// Spaces are not delimiters here, because an added word changes the meaning of a sentence.
pub fn has_more_items(longer: &str, shorter: &str) -> bool {
    DELIMITERS[..4].iter().any(|&delimiter| {
        let (longer, shorter) = (items(longer, delimiter), items(shorter, delimiter));
        longer.len() > shorter.len() && shorter.iter().all(|item| longer.binary_search(item).is_ok())
    })
}

fn items(text: &str, delimiter: char) -> Vec<&str> {
    let mut items: Vec<_> = text.split(delimiter).map(str::trim).filter(|item| !item.is_empty()).collect();
    items.sort_unstable();
    items
}
