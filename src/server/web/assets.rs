use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

#[derive(rust_embed::Embed)]
#[folder = "static"]
struct Assets;

/// Goes into the assets' URLs, so that they can be cached for good.
pub static VERSION: LazyLock<String> = LazyLock::new(|| {
    let hashes: Vec<_> =
        Assets::iter().filter_map(|name| Assets::get(&name)).flat_map(|file| file.metadata.sha256_hash()).collect();
    blake3::hash(&hashes).to_hex()[..10].into()
});

pub async fn serve(Path(name): Path<String>) -> Response {
    let Some(file) = Assets::get(&name) else { return StatusCode::NOT_FOUND.into_response() };
    let headers = [
        (header::CONTENT_TYPE, file.metadata.mimetype()),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
    ];
    (headers, file.data).into_response()
}
