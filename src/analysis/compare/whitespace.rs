//! Spaces, indentation, line endings, a final newline.

/// Long enough to be encoded data, where a line may break anywhere.
const WRAPPED_DATA: usize = 60;

pub fn differs(a: &str, b: &str) -> bool {
    let solid = |text| str::chars(text).filter(|c| !c.is_whitespace() && *c != '\u{feff}');
    solid(a).eq(solid(b))
        && (words(a).eq(words(b))
            || [a, b].iter().any(|text| text.contains("-----BEGIN ") || text.split_whitespace().any(is_encoded_data)))
}

/// Runs of letters and digits. A space within one changes the meaning: "now here" is not "nowhere".
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn is_encoded_data(word: &str) -> bool {
    word.len() >= WRAPPED_DATA && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
}
