//! Notes on rules and workspaces, which have no triage status. The notes go into a review's minutes.

use super::Service;
use super::accounts::Caller;
use super::decisions::long_text;
use super::rules::own_rule;
use crate::analysis::triage::ActivityKind;
use crate::server::error::{Error, Result};
use crate::server::store::activity::{self, Subject};

pub enum NoteSubject {
    Rule(i64),
    /// A workspace that has a hazard, is failing or is silent.
    Workspace(i64),
}

impl Service {
    pub async fn add_note(&self, caller: &Caller, subject: NoteSubject, note: Option<String>) -> Result<()> {
        let note = long_text("note", note)?.ok_or_else(Error::empty_note)?;
        let mut conn = self.database.write().await?;
        let subject = match subject {
            NoteSubject::Rule(id) => Subject::Rule(own_rule(&mut conn, caller, id).await?.id),
            NoteSubject::Workspace(id) => Subject::Workspace(caller.workspace(&mut conn, id).await?.id),
        };
        activity::add(&mut conn, &activity::New::by(&caller.name, subject, ActivityKind::Noted, &note)).await?;
        Ok(conn.commit().await?)
    }
}
