//! The server. A handler identifies the caller, loads, and renders.

pub mod api;
mod assets;
mod body;
mod buffer;
mod caller;
mod failure;
mod hooks;
mod managing;
mod monitoring;
mod pages;
mod query;
mod reviewing;
mod room;
mod routes;
mod site;
mod summary;

use std::sync::Arc;

use self::monitoring::Metrics;
use self::room::Room;
pub use self::routes::router;
pub use self::site::PublicUrl;
use crate::access::Access;
use crate::error::Result;
use crate::ingest::Ingest;
use crate::integrations;
use crate::store::Conn;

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
