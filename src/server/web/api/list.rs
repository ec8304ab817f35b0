use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::server::error::{Error, Result};
use crate::wire::List;

const DEFAULT_LENGTH: i64 = 100;
const MAX_LENGTH: i64 = 500;

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    cursor: Option<String>,
    /// From 1 to 500; 100 by default.
    limit: Option<i64>,
}

impl<T> List<T> {
    pub fn whole(items: impl IntoIterator<Item = T>) -> Self {
        Self { items: items.into_iter().collect(), next: None }
    }
}

impl Paging {
    pub fn after<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let read = |cursor| serde_json::from_slice(&URL_SAFE_NO_PAD.decode(cursor).ok()?).ok();
        let wrong = || Error::Invalid("`cursor` is not one that this list gave. Pass `next` back unchanged.".into());
        self.cursor.as_ref().map(|cursor| read(cursor).ok_or_else(wrong)).transpose()
    }

    pub fn length(&self) -> i64 {
        self.limit.unwrap_or(DEFAULT_LENGTH).clamp(1, MAX_LENGTH)
    }

    /// The page length plus one. The extra row shows whether there is a next page.
    pub fn wanted(&self) -> i64 {
        self.length() + 1
    }

    /// Cuts the rows to the page, and returns the cursor for the next.
    pub fn cut<R, K: Serialize>(&self, rows: &mut Vec<R>, key: impl Fn(&R) -> K) -> Option<String> {
        (rows.len() as i64 > self.length()).then(|| rows.pop())?;
        Some(URL_SAFE_NO_PAD.encode(serde_json::to_vec(&key(rows.last()?)).ok()?))
    }

    pub fn list<R, K: Serialize, T>(
        &self,
        mut rows: Vec<R>,
        key: impl Fn(&R) -> K,
        item: impl FnMut(R) -> T,
    ) -> List<T> {
        List { next: self.cut(&mut rows, key), items: rows.into_iter().map(item).collect() }
    }
}
