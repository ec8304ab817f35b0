use serde::{Deserialize, Serialize};

/// One page of a list.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct List<T> {
    pub items: Vec<T>,
    /// Give it as `cursor` for the next page. Null on the last.
    #[cfg_attr(feature = "server", schema(required))]
    pub next: Option<String>,
}
