//! Extractors that treat an empty parameter as absent, as from an unset CI variable or a blank field.

use axum::extract::{FromRequest, FromRequestParts, RawForm, Request};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use url::form_urlencoded;

use crate::server::error::{Error, Result};

pub struct Query<T>(pub T);
pub struct Form<T>(pub T);

pub fn parse<T: DeserializeOwned>(encoded: &[u8]) -> Result<T> {
    let given = form_urlencoded::parse(encoded).filter(|(_, value)| !value.trim().is_empty());
    let tidy = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    serde_path_to_error::deserialize(serde_html_form::Deserializer::from_bytes(tidy.as_bytes())).map_err(|error| {
        let (name, why) = (error.path().to_string(), error.into_inner());
        let why = why.to_string();
        if let Some(field) = why.strip_prefix("missing field ") {
            return Error::Invalid(format!("{field} is empty or missing. Fill it in, and try again."));
        }
        let subject = if name == "." {
            "The parameters are incomplete".into()
        } else {
            format!("The parameter `{name}` is wrong")
        };
        Error::Invalid(format!("{subject}: {}. Correct it and try again.", crate::analysis::text::shortened(&why, 300)))
    })
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        parse(request.uri.query().unwrap_or_default().as_bytes()).map(Self)
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Form<T> {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> std::result::Result<Self, Response> {
        let RawForm(body) = RawForm::from_request(request, state).await.map_err(IntoResponse::into_response)?;
        parse(&body).map(Self).map_err(IntoResponse::into_response)
    }
}

/// JSON, whatever the Content-Type says, so that a plain `curl -d` works.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> std::result::Result<Self, Response> {
        let body = axum::body::Bytes::from_request(request, state).await.map_err(IntoResponse::into_response)?;
        axum::Json::from_bytes(if body.is_empty() { b"{}" } else { &body })
            .map(|json| Self(json.0))
            .map_err(IntoResponse::into_response)
    }
}

/// The team whose view is asked for.
#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TeamParameter {
    /// Only this team's workspaces. By default, all that the caller may see.
    pub team: Option<String>,
}
