//! The same items in another order, within a delimited string.

const DELIMITERS: [char; 5] = ['\n', ',', ';', '|', ' '];

pub fn differs(a: &str, b: &str) -> bool {
    DELIMITERS.into_iter().any(|delimiter| a.contains(delimiter) && items(a, delimiter) == items(b, delimiter))
}

/// `longer` has every item of `shorter`, and more. Blanks do not count as delimiters here: a
/// sentence with one more word is another sentence.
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
