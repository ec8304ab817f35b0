//! Slack's incoming webhooks. All due notices are batched into one message.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::analysis::text::{counted, printable, regex, shortened};
use crate::server::integrations::outbound::{self, OutboundError};
use crate::server::store::notices::{About, Notice};

/// The most notices in one batch.
pub const AT_ONCE: i64 = 500;
/// The most notices that a message shows in full.
const SHOWN: usize = 10;
const LONGEST_SECTION: usize = 3000;

pub async fn send(request: RequestBuilder, message: &Value) -> Result<(), OutboundError> {
    let response = request.json(message).send().await?;
    if response.status().is_success() {
        return Ok(());
    }
    let mut failure = OutboundError::of_answer(&response);
    // Slack's errors are single words. Discard any other body, which could echo the secret URL.
    let body = outbound::body(response, 100).await.unwrap_or_default();
    if let Some(word) = str::from_utf8(&body).ok().filter(|word| regex!("^[a-z]+(_[a-z]+)+$").is_match(word)) {
        failure.why = format!("{} Slack says: {word}.", failure.why);
    }
    Err(failure)
}

pub fn message(due: &[Notice], site: &str) -> Value {
    let mut due: Vec<_> = due.iter().collect();
    due.sort_by_key(|notice| notice.news.topic);
    let mut blocks: Vec<_> = due.iter().take(SHOWN).map(|notice| section(&paragraph(notice, site))).collect();
    if due.len() > SHOWN {
        blocks.push(section(&format!("<{site}/|And {} more>", due.len() - SHOWN)));
    }
    let first = due.first().map(|notice| escaped(&notice.news.headline(), 300)).unwrap_or_default();
    let text = if due.len() > 1 { format!("{first}, and {}", counted(due.len() - 1, "other notice")) } else { first };
    json!({"text": text, "mrkdwn": false, "blocks": blocks, "unfurl_links": false})
}

pub fn test(channel: &str) -> Value {
    let text = format!("This is a test from Driftline. Notices for {} will arrive here.", code(channel));
    json!({"text": "A test from Driftline", "blocks": [section(&text)]})
}

/// `verbatim` stops Slack from turning untrusted text into links and mentions.
fn section(text: &str) -> Value {
    json!({"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": true}})
}

fn paragraph(notice: &Notice, site: &str) -> String {
    let news = &notice.news;
    let mut text = format!("*<{site}{}|{}>* {}", notice.path(), news.topic.lead(), code(&news.workspace));
    match &news.about {
        About::Problem { title, pattern, cause, confidence, workspaces, .. } => {
            let (pattern, cause) = (pattern.label(), cause.label().to_lowercase());
            let reach = counted(*workspaces, "workspace");
            text += &format!("\n{}\n{pattern} · {cause} · {confidence} · {reach}", escaped(title, 250));
        }
        About::Hazards { first, count } => {
            let mut left = *count;
            for hazard in first {
                let note = escaped(hazard.note.as_deref().unwrap_or_default(), 300);
                let line = format!("\n• {} {}. {note}", hazard.action.label(), code(&hazard.address));
                if text.len() + line.len() < LONGEST_SECTION - 50 {
                    text += &line;
                    left -= 1;
                }
            }
            if left > 0 {
                text += &format!("\n• And {left} more.");
            }
        }
    }
    text
}

fn escaped(text: &str, limit: usize) -> String {
    html_escape::encode_text(&shortened(&printable(text), limit)).into()
}

fn code(text: &str) -> String {
    format!("`{}`", escaped(&text.replace('`', "'"), 200))
}

#[cfg(test)]
mod tests {
    use super::super::tests::notice;
    use super::*;
    use crate::analysis::vocabulary::Action;
    use crate::server::store::notices::Hazard;

    fn hazards(workspace: &str, address: &str) -> Notice {
        let hazard = Hazard { address: address.into(), action: Action::Replace, note: Some(address.into()) };
        notice(workspace, About::Hazards { first: vec![hazard; 5], count: 40 })
    }

    #[test]
    fn others_text_makes_no_link_or_mention() {
        let message =
            message(&[hazards("<!channel>`", "a.b[\"<https://example.com|x>\n\"]")], "https://site").to_string();
        assert_eq!(message.matches('<').count(), 1, "{message}");
        assert!(message.contains("*<https://site/runs/7|Hazard in>* `&lt;!channel&gt;'`"), "{message}");
    }

    #[test]
    fn a_message_keeps_to_slacks_limits() {
        let message = message(&vec![hazards(&"&".repeat(255), &"<".repeat(300)); 500], "https://site");
        let blocks = message["blocks"].as_array().unwrap();
        assert_eq!(blocks.len(), SHOWN + 1);
        assert!(blocks.iter().all(|block| block["text"]["text"].as_str().unwrap().len() <= LONGEST_SECTION));
        assert_eq!(blocks[SHOWN]["text"]["text"], "<https://site/|And 490 more>");
    }
}
