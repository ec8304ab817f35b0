use super::sql::{Sql, sql};

/// The workspaces that a query may see. A name must match at least one prefix in every inner list.
#[derive(Clone, Debug, Default)]
pub struct Scope(Vec<Vec<String>>);

impl Scope {
    #[must_use]
    pub fn narrowed(mut self, prefixes: impl IntoIterator<Item = String>) -> Self {
        self.0.push(prefixes.into_iter().collect());
        self
    }

    pub fn is_everything(&self) -> bool {
        self.0.is_empty()
    }

    /// The prefixes that it has been narrowed to.
    pub fn prefixes(&self) -> Vec<String> {
        self.0.concat()
    }

    pub fn includes(&self, workspace: &str) -> bool {
        self.0
            .iter()
            .all(|prefixes| prefixes.iter().any(|prefix| workspace == prefix || workspace.starts_with(&stem(prefix))))
    }

    /// A condition on `w.name`.
    pub(super) fn names(&self) -> Option<Sql> {
        let matches = |prefix: &String| {
            let stem = stem(prefix);
            sql!("w.name = ? OR (w.name >= ? AND w.name < ?)", prefix, &stem, format!("{stem}{}", char::MAX))
        };
        let any = |prefixes: &Vec<String>| {
            sql!("(")
                .then(Sql::joined(prefixes.iter().map(matches), "OR").unwrap_or_else(|| sql!("FALSE")))
                .then(sql!(")"))
        };
        Sql::joined(self.0.iter().map(any), "AND")
    }

    /// A condition on a column that holds a workspace's id.
    pub(super) fn ids(&self, column: &'static str) -> Option<Sql> {
        Some(sql!(column).then(sql!("IN (SELECT w.id FROM workspaces w WHERE")).then(self.names()?).then(sql!(")")))
    }
}

/// `prod` covers `prod/eu` but not `production`; `prod-` covers `prod-eu`.
fn stem(prefix: &str) -> String {
    if prefix.ends_with(char::is_alphanumeric) { format!("{prefix}/") } else { prefix.into() }
}
