//! The routes. A handler identifies the caller, reads or calls the service, and renders.

pub mod api;
mod assets;
mod body;
mod caller;
mod failure;
mod memory_budget;
mod monitoring;
mod pages;
mod query;
mod routes;
mod site;
mod threads;

use std::sync::Arc;

use self::memory_budget::MemoryBudget;
use self::monitoring::Metrics;
pub use self::routes::router;
pub use self::site::PublicUrl;
use super::error::Result;
use super::integrations::{self, Integrations};
use super::jobs::Panics;
use super::service::Service;
use super::service::accounts::Accounts;
use super::store::Conn;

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
    service: Service,
    accounts: Accounts,
    settings: Arc<Settings>,
    memory: MemoryBudget,
    metrics: Arc<Metrics>,
    job_panics: Panics,
}

impl App {
    pub fn new(service: Service, accounts: Accounts, settings: Settings, job_panics: Panics) -> Self {
        Self {
            memory: MemoryBudget::for_bodies_up_to(service.limit),
            metrics: Arc::default(),
            job_panics,
            service,
            accounts,
            settings: Arc::new(settings),
        }
    }

    async fn read(&self) -> Result<Conn> {
        self.service.read().await
    }

    fn integrations(&self) -> Integrations {
        Integrations::new(self.service.clone(), self.settings.integrations.clone())
    }
}
