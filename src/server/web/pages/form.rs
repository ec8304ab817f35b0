//! Rejects forms that are out of date.

use std::fmt::Debug;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use crate::server::error::{Error, Result};
use crate::server::store::reviews;
use crate::server::web::App;
use crate::server::web::query::Query;

/// A digest of the values that a form showed, which it sends back as `seen`.
pub fn digest(values: &impl Debug) -> String {
    blake3::hash(format!("{values:?}").as_bytes()).to_hex()[..16].into()
}

pub fn check_is_current(seen: Option<&str>, now: &str) -> Result<()> {
    match seen {
        Some(seen) if seen != now => Err(Error::Conflict(
            "Someone changed this after you opened the form, so nothing was saved. Load the page again, and redo your change.".into(),
        )),
        _ => Ok(()),
    }
}

/// Rejects a form posted from a finished review, because the minutes would lack the decision.
pub struct ReviewIsOpen;

impl FromRequestParts<App> for ReviewIsOpen {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self> {
        #[derive(serde::Deserialize)]
        struct Parameters {
            review: Option<i64>,
        }
        let Query(Parameters { review: Some(id) }) = Query::from_request_parts(request, app).await? else {
            return Ok(Self);
        };
        match reviews::get(&mut app.read().await?, id).await?.and_then(|review| review.finished_at) {
            Some(_) => Err(Error::Conflict(
                "This review has been finished, so nothing was saved. Decide on the item's own page, or start the next review.".into(),
            )),
            None => Ok(Self),
        }
    }
}
