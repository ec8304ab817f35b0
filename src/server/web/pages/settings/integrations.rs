//! The settings page that shows which integrations are set up, and what they last sent.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::State;
use axum::response::Redirect;

use crate::server::error::Result;
use crate::server::integrations::hcp;
use crate::server::store::notices::NoticeState;
use crate::server::store::receipts::{self, Receipt, ReceiptState, Sender};
use crate::server::store::settings;
use crate::server::web::App;
use crate::server::web::caller::Administrator;
use crate::server::web::pages::parts::*;
use crate::server::web::pages::single_sign_on::CALLBACK;
use crate::server::web::pages::{Frame, Page, render};
use crate::server::web::query::Form;
use crate::server::web::site::Site;

const LISTED: i64 = 30;

impl Badged for ReceiptState {
    fn badge(self) -> Badge {
        match self {
            Self::Queued => NoticeState::Queued.badge(),
            Self::Done => Badge::new("clean", "clean", "Done"),
            Self::Failed => NoticeState::Failed.badge(),
        }
    }
}

#[derive(Template)]
#[template(path = "settings/integrations.html")]
struct Integrations<'a> {
    frame: Frame,
    site: Site,
    hcp: &'a hcp::Options,
    issuer: Option<&'a str>,
    receipts: Vec<Receipt>,
    audit_links: BTreeMap<String, String>,
}

impl Integrations<'_> {
    fn switch(is_on: &bool) -> Badge {
        if *is_on { Badge::new("clean", "clean", "On") } else { Badge::new("neutral", "", "Not set up") }
    }
}

pub async fn show(State(app): State<App>, _: Administrator, frame: Frame, site: Site) -> Page {
    let receipts = receipts::list(&mut app.read().await?, None, LISTED).await?;
    let audit_links = settings::audit_links(&mut app.read().await?).await?;
    let issuer = app.settings.single_sign_on.as_ref().map(|provider| provider.issuer.as_str());
    render(&Integrations { frame, site, hcp: &app.settings.integrations.hcp, issuer, receipts, audit_links })
}

#[derive(serde::Deserialize)]
pub struct AuditLink {
    #[serde(default)]
    provider: String,
    /// Without it, the provider's link is removed.
    template: Option<String>,
}

pub async fn set_audit_link(
    State(app): State<App>,
    _: Administrator,
    Form(given): Form<AuditLink>,
) -> Result<Redirect> {
    app.service.set_audit_link(&given.provider, given.template.as_deref()).await?;
    Ok(Redirect::to("/settings/integrations#audit-links"))
}
