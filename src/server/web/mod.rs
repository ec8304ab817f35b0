//! The server. A handler identifies the caller, loads, and renders.

pub mod api;
mod assets;
mod body;
mod buffer;
mod caller;
mod failure;
mod hooks;
mod monitoring;
mod pages;
mod query;
mod memory_budget;
mod routes;
mod site;

use std::sync::{Arc};

pub use self::routes::router;
pub use self::site::PublicUrl;
use self::memory_budget::{Room};
use self::monitoring::{Metrics};
use super::error::{Result};
use super::service::accounts::{Access};
use super::service::{Ingest};
use super::store::{Conn};
use super::{integrations};



pub struct Settings {
    pub public_url: Option<PublicUrl>,
    /// Requests come through a proxy that appends the client's address to `X-Forwarded-For`.
    pub behind_proxy: bool,
    pub demo: bool,
    pub integrations: integrations::Options,
    pub single_sign_on: Option<integrations::oidc::Provider>,
}

#[derive(Clone)]
pub struct App {
    ingest: Ingest,
    access: Access,
    settings: Arc<Settings>,
    room: Room,
    metrics: Arc<Metrics>,
}

impl App {
    pub fn new(ingest: Ingest, access: Access, settings: Settings) -> Self {
        Self {
            room: Room::for_bodies_up_to(ingest.limit),
            metrics: Arc::default(),
            ingest,
            access,
            settings: Arc::new(settings),
        }
    }

    async fn read(&self) -> Result<Conn> {
        Ok(self.ingest.database.read().await?)
    }

    async fn write(&self) -> Result<Conn> {
        Ok(self.ingest.database.write().await?)
    }
}
