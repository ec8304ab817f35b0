//! The routes of the integrations.

mod channels;
mod inbound;
mod settings;
mod single_sign_on;

use axum::Router;
use axum::routing::{get, post};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use crate::server::integrations::Integrations;

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(inbound::hcp_run_task))
        .routes(routes!(inbound::hcp_notification))
        .routes(routes!(inbound::atlantis))
        .routes(routes!(inbound::list_receipts))
        .routes(routes!(channels::list_channels, channels::add_channel))
        .routes(routes!(channels::change_channel, channels::delete_channel))
        .routes(routes!(channels::test_channel))
        .routes(routes!(channels::retry_channel))
        .routes(routes!(channels::list_notices))
}

pub fn pages() -> Router<App> {
    Router::new()
        .route(single_sign_on::PATH, get(single_sign_on::begin))
        .route(single_sign_on::CALLBACK, get(single_sign_on::finish))
        .route(settings::NOTIFICATIONS, get(settings::notifications).post(settings::add_channel))
        .route("/settings/notifications/{id}", post(settings::act))
        .route("/settings/integrations", get(settings::integrations))
}

impl App {
    fn integrations(&self) -> Integrations {
        Integrations::new(self.service.clone(), self.settings.integrations.clone())
    }
}
