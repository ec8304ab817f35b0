//! Takes off what terminals and CI systems put around Terraform's lines.

use std::borrow::Cow;

use crate::text::regex;

/// The lines that Terraform printed, without colours, time stamps or Terragrunt's prefixes.
pub fn lines(log: &str) -> Vec<Cow<'_, str>> {
    log.lines().map(unwrapped).collect()
}

fn unwrapped(line: &str) -> Cow<'_, str> {
    let colours = regex!(r"(?:\x1b|\\u001b|\\033|␛|←)\[[0-9;?]*[A-Za-z]|\u{feff}|\r");
    let prefix = regex!(
        r"^(?:\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?(?: |$))?(?:\d\d:\d\d:\d\d\.\d{3} +STD(?:OUT|ERR) +(?:\[[^\]]*\] )?[\w.-]+:(?: |$))?"
    );
    match colours.replace_all(line, "") {
        Cow::Borrowed(plain) => plain[prefix.find(plain).map_or(0, |found| found.end())..].into(),
        Cow::Owned(plain) => prefix.replace(&plain, "").into_owned().into(),
    }
}

/// The objects of a `-json` stream, among whatever else the log holds.
pub fn stream<'a>(lines: &'a [Cow<'a, str>]) -> impl Iterator<Item = serde_json::Value> {
    let objects =
        lines.iter().map(|line| line.trim()).filter(|line| line.starts_with('{') && line.contains("\"@level\""));
    objects.filter_map(|line| serde_json::from_str(line).ok())
}
