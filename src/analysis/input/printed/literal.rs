//! Strings and numbers as Go prints them.

use serde_json::Value;

use crate::analysis::text::regex;

/// The quoted string that `text` begins with, and what follows it.
pub fn quoted(text: &str) -> Option<(String, &str)> {
    let (mut bytes, mut rest) = (Vec::new(), text.strip_prefix('"')?);
    loop {
        let (plain, special) = rest.split_at(rest.find(['"', '\\'])?);
        bytes.extend(plain.as_bytes());
        let Some(escape) = special.strip_prefix('\\') else {
            return Some((String::from_utf8_lossy(&bytes).into_owned(), &special[1..]));
        };
        let code = |digits: usize| u32::from_str_radix(escape.get(1..=digits)?, 16).ok();
        let (character, length) = match escape.chars().next()? {
            'x' => {
                bytes.push(code(2)? as u8);
                rest = &escape[3..];
                continue;
            }
            'u' => (char::from_u32(code(4)?)?, 5),
            'U' => (char::from_u32(code(8)?)?, 9),
            letter => (b"\x07\x08\x0c\n\r\t\x0b\\\""["abfnrtv\\\"".find(letter)?].into(), 1),
        };
        bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
        rest = &escape[length..];
    }
}

/// The string, number, flag or null that `text` begins with, and what follows it.
pub fn scalar(text: &str) -> Option<(Value, &str)> {
    if text.starts_with('"') {
        return quoted(text).map(|(string, rest)| (string.into(), rest));
    }
    let word = regex!(r"^(?:true|false|null|-?[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?)").find(text)?.as_str();
    Some((serde_json::from_str(without_exponent(word).as_deref().unwrap_or(word)).ok()?, &text[word.len()..]))
}

/// Some releases print `1.048576e+06` where the JSON plan has `1048576`.
fn without_exponent(number: &str) -> Option<String> {
    let parts = regex!(r"^(-?)([1-9])(?:\.([0-9]+))?e([+-][0-9]{2})$").captures(number)?;
    let digits = [&parts[2], parts.get(3).map_or("", |fraction| fraction.as_str())].concat();
    let point = parts[4].parse::<isize>().ok()? + 1;
    let plain = match usize::try_from(point) {
        Ok(0) | Err(_) => format!("0.{}{digits}", "0".repeat(point.unsigned_abs())),
        Ok(point) if point >= digits.len() => format!("{digits:0<point$}"),
        Ok(point) => format!("{}.{}", &digits[..point], &digits[point..]),
    };
    Some([&parts[1], &plain].concat())
}
