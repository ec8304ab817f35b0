//! Does this plan matter?

use askama::Template;
use axum::extract::{Path, State};
use axum::response::Redirect;

use super::forge::Forge;
use super::parts::*;
use super::{Frame, Page, render, resource_path};
use crate::analysis::classify::ClassifiedChange;
use crate::analysis::observe::Observation;
use crate::analysis::vocabulary::Class;
use crate::server::error::Result;
use crate::server::store::applies::{self, Apply};
use crate::server::store::runs::{self, Run, Wanted};
use crate::server::store::workspaces::Workspace;
use crate::server::store::{Conn, Position, blobs, findings};
use crate::server::web::App;
use crate::server::web::caller::{Administrator, Member, Reader};
use crate::server::web::query::{Form, Query};

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage {
    frame: Frame,
    run: Run,
    workspace: Workspace,
    forge: Option<Forge>,
    previous: Option<Run>,
    next: Option<Run>,
    changes: Changes,
    pager: Pager,
    observation: Observation,
    applies: Vec<Apply>,
}

pub async fn show(
    State(app): State<App>,
    caller: Reader,
    frame: Frame,
    Path(id): Path<i64>,
    Query(page): Query<PageNumber>,
) -> Page {
    let conn = &mut app.read().await?;
    let (run, page) = (caller.run(conn, id).await?, page.get());
    let workspace = caller.workspace(conn, run.workspace_id).await?;
    let (judged, observation) = contents(conn, &run).await?;
    let mut changes = Changes::page(run.current_verdict(), &judged, &observation, page);
    link_up(conn, &frame, &run, &mut changes.shown).await?;
    for hazard in changes.shown.iter_mut().filter(|one| one.judged.class == Class::Hazard && frame.may_triage()) {
        hazard.acknowledge = Some(format!("/runs/{id}/acknowledge{}", frame.carried()));
    }
    render(&RunPage {
        forge: workspace.repository.as_deref().and_then(|repository| Forge::of(repository, run.run_url.as_deref())),
        previous: runs::latest(conn, workspace.id, Wanted::Before(run.position)).await?,
        next: runs::between(conn, workspace.id, run.position, Position::END, 1).await?.pop(),
        pager: Pager::numbered(&frame, page, judged.len() > page * Changes::PER_PAGE),
        applies: applies::of_run(conn, id).await?,
        frame,
        run,
        workspace,
        changes,
        observation,
    })
}

impl RunPage {
    fn compare_with(&self, other: &Run) -> String {
        self.frame.to(&format!("/runs/{}/compare", self.run.id), "with", &other.id.to_string())
    }

    /// Where the plan came from: each fact's name, its text, and its link.
    fn sources(&self) -> Vec<(&'static str, String, Option<String>)> {
        let (run, forge) = (&self.run, self.forge.as_ref());
        let facts = [
            self.workspace.repository.clone().map(|name| ("Repository", name, forge.map(|forge| forge.home.clone()))),
            run.commit_id.as_ref().map(|id| ("Commit", id.abbreviated(), forge.and_then(|forge| forge.commit(id)))),
            run.branch.clone().map(|name| ("Branch", name, None)),
            run.pull_request.map(|number| {
                ("Pull request", format!("#{number}"), forge.and_then(|forge| forge.pull_request(number)))
            }),
            run.run_url.clone().map(|link| ("CI job", "Open the log".into(), Some(link))),
        ];
        facts.into_iter().flatten().collect()
    }
}

pub(super) async fn contents(conn: &mut Conn, run: &Run) -> Result<(Vec<ClassifiedChange>, Observation)> {
    Ok((blobs::get(conn, run.changes_blob).await?, blobs::get(conn, run.observation_blob).await?))
}

/// Links changes to their resources and their findings.
pub(super) async fn link_up(conn: &mut Conn, frame: &Frame, run: &Run, changes: &mut [PlannedChange]) -> Result<()> {
    let ids: Vec<_> = changes.iter().flat_map(PlannedChange::finding_ids).copied().collect();
    let known = findings::with_ids(conn, &ids).await?;
    for change in changes {
        change.link = (!change.judged.address.starts_with("output."))
            .then(|| resource_path(run.workspace_id, &change.judged.address, frame.team()));
        change.all_values =
            run.manifest_blob.map(|_| frame.to(&format!("/runs/{}/values", run.id), "address", &change.judged.address));
        change.mention(|id| {
            known
                .iter()
                .find(|stored| stored.id == id)
                .map(|stored| (&*stored.finding, format!("/findings/{id}{}", frame.carried())))
        });
    }
    Ok(())
}

#[derive(serde::Deserialize)]
pub struct Acknowledgement {
    address: String,
    #[serde(default)]
    reason: String,
}

pub async fn acknowledge(
    State(app): State<App>,
    caller: Member,
    frame: Frame,
    Path(id): Path<i64>,
    Form(given): Form<Acknowledgement>,
) -> Result<Redirect> {
    let run = caller.run(&mut app.read().await?, id).await?;
    app.service.acknowledge(&run, Some(&given.address), &given.reason, &caller.name).await?;
    Ok(Redirect::to(&format!("/runs/{id}{}", frame.carried())))
}

pub async fn delete(State(app): State<App>, caller: Administrator, Path(id): Path<i64>) -> Result<Redirect> {
    let run = caller.run(&mut app.read().await?, id).await?;
    app.service.delete_run(id).await?;
    Ok(Redirect::to(&format!("/workspaces/{}", run.workspace_id)))
}
