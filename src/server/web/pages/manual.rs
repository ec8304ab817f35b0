//! The pages of the manual.

use askama::Template;
use axum::extract::Path;
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::parts::*;
use super::{Frame, Page, render};
use crate::server::error::Error;
use crate::server::manual::{self, Group};
use crate::server::web::caller::Reader;

#[derive(Template)]
#[template(path = "manual/index.html")]
struct Index {
    frame: Frame,
    groups: Vec<&'static [manual::Page]>,
}

pub async fn index(_: Reader, frame: Frame) -> Page {
    render(&Index { frame, groups: manual::pages().chunk_by(|a, b| a.group == b.group).collect() })
}

#[derive(Template)]
#[template(path = "manual/page.html")]
struct Entry {
    frame: Frame,
    page: &'static manual::Page,
    html: String,
    /// The problems that have this pattern or cause.
    problems: Option<String>,
}

pub async fn show(_: Reader, frame: Frame, Path(word): Path<String>) -> Page {
    let page = manual::page(&word)
        .ok_or_else(|| Error::NotFound("The manual has no such word. /manual lists those that it has.".into()))?;
    let problems = match page.group {
        Group::Patterns => Some(frame.to("/problems", "pattern", &word)),
        Group::Causes => Some(frame.to("/problems", "cause", &word)),
        Group::Words => None,
    };
    render(&Entry { page, html: html(&page.body), problems: problems.filter(|_| frame.sees_fleet()), frame })
}

fn html(markdown: &str) -> String {
    let mut html = String::new();
    let mut is_linked = false;
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).filter_map(|mut event| {
        match &mut event {
            // A link to one of the other documents, which the server does not hold, is left as text.
            Event::Start(Tag::Link { dest_url, .. }) => {
                let page = dest_url.split_once(".md").and_then(|(word, _)| manual::page(word));
                is_linked = page.is_some() || dest_url.starts_with("https://");
                if let Some(page) = page {
                    *dest_url = format!("/manual/{}", page.word).into();
                }
            }
            Event::End(pulldown_cmark::TagEnd::Link) => {}
            _ => return Some(event),
        }
        is_linked.then_some(event)
    });
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
