//! What a caller may see. Every route gets its scope and its records through here.
//!
//! Anything outside a caller's scope is treated as nonexistent.

use std::collections::BTreeSet;

use super::Caller;
use crate::analysis::plan::{Address, Path};
use crate::analysis::vocabulary::Role;
use crate::server::error::{Error, Result};
use crate::server::store::drifts::{self, Drift};
use crate::server::store::findings::Stored;
use crate::server::store::problems::{self, Problem};
use crate::server::store::reviews::{self, Review};
use crate::server::store::runs::{self, Run};
use crate::server::store::teams::{self, Team};
use crate::server::store::workspaces::{self, Workspace};
use crate::server::store::{Conn, Scope, people};

/// The workspaces that someone is looking at: a team's, or all that they may see.
#[derive(Clone, Default)]
pub struct View {
    pub scope: Scope,
    pub team: Option<Team>,
}

impl View {
    pub async fn problem(&self, conn: &mut Conn, id: i64) -> Result<Problem> {
        problems::get(conn, &self.scope, id).await?.ok_or_else(|| Error::no_such("problem", id))
    }
}

impl Caller {
    pub async fn workspace(&self, conn: &mut Conn, id: i64) -> Result<Workspace> {
        workspaces::get(conn, id)
            .await?
            .filter(|one| self.scope.includes(&one.name))
            .ok_or_else(|| Error::no_such("workspace", id))
    }

    pub async fn run(&self, conn: &mut Conn, id: i64) -> Result<Run> {
        runs::get(conn, id)
            .await?
            .filter(|run| self.scope.includes(&run.workspace))
            .ok_or_else(|| Error::no_such("run", id))
    }

    pub async fn drift(&self, conn: &mut Conn, id: i64) -> Result<Drift> {
        drifts::get(conn, id)
            .await?
            .filter(|drift| self.scope.includes(&drift.workspace))
            .ok_or_else(|| Error::no_such("drift", id))
    }

    pub fn may_post_to(&self, workspace: &str) -> Result<()> {
        if self.scope.includes(workspace.trim()) {
            return Ok(());
        }
        Err(Error::Forbidden(
            "This token or account is limited to another prefix or team. Check the name, or use another token.".into(),
        ))
    }

    /// Whether the caller may see every workspace that these patterns could match.
    pub fn owns_workspaces(&self, patterns: &[String]) -> bool {
        self.scope.includes_patterns(patterns)
    }

    pub async fn view(&self, conn: &mut Conn, team: Option<&str>) -> Result<View> {
        let Some(name) = team else {
            let only = self.teams.first().filter(|_| self.is_limited && self.teams.len() == 1);
            return Ok(View { scope: self.scope.clone(), team: only.cloned() });
        };
        let team = self.visible_teams(conn).await?.into_iter().find(|team| team.name == name);
        let team = team.ok_or_else(|| Error::no_such("team", name))?;
        Ok(View { scope: self.scope.clone().matching(conn, team.prefixes()).await?, team: Some(team) })
    }

    pub async fn narrowed(&self, conn: &mut Conn, team: Option<&str>, prefix: Option<&str>) -> Result<Scope> {
        let scope = self.view(conn, team).await?.scope;
        Ok(prefix.into_iter().fold(scope, |scope, prefix| scope.narrowed([prefix.trim().to_owned()])))
    }

    pub async fn visible_teams(&self, conn: &mut Conn) -> Result<Vec<Team>> {
        Ok(if self.is_limited || self.role == Role::Ci { self.teams.clone() } else { teams::all(conn).await? })
    }

    /// The names of the people and teams that the caller may see.
    pub async fn assignees(&self, conn: &mut Conn) -> Result<Vec<String>> {
        let mut names = BTreeSet::from([self.name.clone()]);
        for team in self.visible_teams(conn).await? {
            if self.is_limited {
                names.extend(teams::members(conn, team.id).await?.into_iter().map(|(_, name)| name));
            }
            names.insert(team.name);
        }
        if !self.is_limited {
            names.extend(people::all(conn).await?.into_iter().filter(|one| !one.disabled).map(|one| one.name));
        }
        Ok(names.into_iter().collect())
    }

    /// The team whose reviews the caller gets, or `None` for the fleet's. A limited caller never gets the fleet's.
    pub fn reviewing_team<'a>(&'a self, team: Option<&'a str>) -> Result<Option<&'a str>> {
        if !self.is_limited {
            return Ok(team);
        }
        let own = self.teams.iter().find(|own| team.is_none_or(|name| own.name == name));
        own.map(|own| Some(own.name.as_str())).ok_or_else(|| Error::no_such("team", team.unwrap_or("of yours")))
    }

    pub async fn review(&self, conn: &mut Conn, id: i64) -> Result<Review> {
        let is_own = |review: &Review| self.teams.iter().any(|team| Some(&team.name) == review.team.as_ref());
        let review = reviews::get(conn, id).await?.filter(|review| !self.is_limited || is_own(review));
        review.ok_or_else(|| Error::no_such("review", id))
    }

    /// Hides a rival's workspace, address and path if the caller may not see that workspace.
    pub fn conceal_rival(&self, stored: &mut Stored) {
        if let Some(rival) = &mut stored.finding.0.rival
            && rival.workspace.as_ref().is_some_and(|name| !self.scope.includes(name))
        {
            (rival.workspace, rival.address, rival.path) =
                (Some("another workspace".into()), Address::new("a resource"), Path::default());
        }
    }
}
