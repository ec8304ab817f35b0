use std::collections::hash_map::{Entry};
use std::collections::{HashMap};

use axum::extract::{Path, State};
use axum::{Json};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value};

use crate::analysis::classify::{Part, ProofKind, Read, self};
use crate::analysis::remedy::{Versions, Workaround, self};
use crate::analysis::vocabulary::{Action, Cause, Confidence, Harm, Pattern};
use crate::server::error::{Error, Result};
use crate::server::service::{summary};
use crate::server::store::findings::{Stored, self};
use crate::server::store::{Conn, Scope, runs, workspaces};
use crate::server::web::caller::{Reader};
use crate::server::web::query::{Query};
use crate::server::web::site::{Site};
use crate::server::web::{App};
use crate::{clock};
use super::list::{List, Paging};




/// One attribute of one resource instance, or the whole instance, that flaps in one workspace.
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Finding {
    pub id: i64,
    pub url: String,
    pub problem: i64,
    pub workspace: String,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    /// Markdown for the provider's tracker, with stand-ins for names and values.
    pub bug_report: String,
}

/// What flaps, why, and what to do.
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Diagnosis {
    pub address: String,
    /// A path as Terraform writes one, or null for the whole resource.
    #[schema(required)]
    pub attribute: Option<String>,
    pub provider: String,
    pub pattern: Pattern,
    pub cause: Cause,
    pub confidence: Confidence,
    pub active: bool,
    pub harm: Harm,
    /// What the latest plan that showed it would do to the resource.
    pub action: Action,
    /// The parts of the attribute that flap, the least harmless first. At most 20.
    pub differences: Vec<Difference>,
    /// The provider tried to delete the resource while it was only reading, so even a plan is unsafe.
    pub deletes_while_reading: bool,
    /// The source of the module that declares it, if that is not a local folder.
    #[schema(required)]
    pub module_source: Option<String>,
    /// The version of the provider with which it began or ended, with the evidence.
    #[schema(required)]
    pub version_note: Option<String>,
    /// Null also where it lies in a workspace that the caller may not see.
    #[schema(required)]
    pub rival: Option<Rival>,
    pub explanation: String,
    pub evidence: Evidence,
    /// Best first.
    pub workarounds: Vec<Workaround>,
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Rival {
    pub workspace: String,
    pub address: String,
    /// Null where the whole resource is the rival.
    #[schema(required)]
    pub attribute: Option<String>,
}

/// The two sides, as the latest plan that showed it had them. A secret is a fingerprint, and an
/// unknown is `(known after apply)`.
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Difference {
    pub attribute: String,
    pub remote: Value,
    pub wanted: Value,
    /// The values are cut short or read from text.
    pub partial: bool,
    /// The remote side has returned more than one value.
    pub remote_varies: bool,
    /// The attribute under which the remote side has the wanted value instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sibling: Option<String>,
    /// It stands for all the keys with this prefix that something adds to the map.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_prefix: Option<String>,
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Evidence {
    pub summary: String,
    pub first_seen: DateTime<Utc>,
    pub last_seen: DateTime<Utc>,
    /// How many plans showed it.
    pub plans: u32,
    pub failed_applies: u32,
    /// The runs and applies that show it: the first few and the latest.
    pub steps: Vec<EvidenceStep>,
    /// For a suspicion, why it is one and what would settle it.
    pub to_settle: Option<String>,
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct EvidenceStep {
    pub run: i64,
    pub at: DateTime<Utc>,
    pub shows: ProofKind,
}

impl Diagnosis {
    pub fn new(finding: &classify::Finding, workspace: &str, scope: &Scope, versions: &Versions) -> Self {
        let rival = finding.rival.as_ref().map(|rival| Rival {
            workspace: rival.workspace.as_deref().unwrap_or(workspace).into(),
            address: rival.address.to_string(),
            attribute: (!rival.path.is_whole()).then(|| rival.path.to_string()),
        });
        let evidence = &finding.evidence;
        let step = |proof: &classify::Proof| EvidenceStep {
            run: proof.moment.run,
            at: clock::moment(proof.moment.at),
            shows: proof.kind,
        };
        Self {
            address: finding.address.to_string(),
            attribute: finding.attribute(),
            provider: finding.provider.clone(),
            pattern: finding.pattern,
            cause: finding.cause,
            confidence: finding.confidence,
            active: finding.active,
            harm: finding.harm(),
            action: finding.action,
            differences: finding.parts.iter().map(Difference::from).collect(),
            deletes_while_reading: finding.read == Some(Read::TriedToDelete),
            module_source: finding.foreign_module.clone(),
            version_note: remedy::version_note(finding, versions),
            rival: rival.filter(|rival| scope.includes(&rival.workspace)),
            explanation: finding.explanation(),
            evidence: Evidence {
                summary: finding.record(),
                first_seen: clock::moment(evidence.first.at),
                last_seen: clock::moment(evidence.last.at),
                plans: evidence.plans,
                failed_applies: evidence.failed_applies,
                steps: evidence.proofs.iter().map(step).collect(),
                to_settle: finding.doubt().map(String::from),
            },
            workarounds: remedy::workarounds(finding, versions),
        }
    }
}

impl From<&Part> for Difference {
    fn from(part: &Part) -> Self {
        Self {
            attribute: part.path.to_string(),
            remote: part.remote.clone(),
            wanted: part.wanted.clone(),
            partial: part.partial,
            remote_varies: part.remote_varies,
            sibling: part.sibling.clone(),
            key_prefix: part.key_prefix.clone(),
        }
    }
}

async fn present(conn: &mut Conn, rows: Vec<Stored>, scope: &Scope, site: &Site) -> Result<Vec<Finding>> {
    let last_runs: Vec<_> = rows.iter().map(|stored| stored.finding.evidence.last.run).collect();
    let tools = runs::terraform_versions(conn, &last_runs).await?;
    let (mut versions, mut findings) = (HashMap::new(), Vec::new());
    for stored in rows {
        let versions = match versions.entry(stored.problem_id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) if stored.finding.evidence.versions.is_empty() => slot.insert(Versions::default()),
            Entry::Vacant(slot) => slot.insert(summary::versions(conn, scope, Some(&stored)).await?),
        };
        let terraform_version = tools.get(&stored.finding.evidence.last.run).map(String::as_str);
        findings.push(Finding {
            bug_report: remedy::bug_report(&stored.finding, terraform_version),
            id: stored.id,
            url: site.link(format_args!("/findings/{}", stored.id)),
            problem: stored.problem_id,
            diagnosis: Diagnosis::new(&stored.finding, &stored.workspace, scope, versions),
            workspace: stored.workspace,
        });
    }
    Ok(findings)
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Parameters {
    workspace: Option<String>,
    problem: Option<i64>,
    address: Option<String>,
    /// By default, both those that are active and those that have stopped.
    active: Option<bool>,
}

/// List findings, oldest first.
#[utoipa::path(get, path = "/api/v1/findings", tag = "findings", params(Parameters, Paging), responses((status = 200, description = "A page", body = List<Finding>)))]
pub async fn list_findings(
    State(app): State<App>,
    caller: Reader,
    site: Site,
    Query(given): Query<Parameters>,
    Query(paging): Query<Paging>,
) -> Result<Json<List<Finding>>> {
    let conn = &mut app.read().await?;
    let workspace = workspaces::id_filter(conn, given.workspace.as_deref()).await?;
    let filter =
        findings::Filter { workspace, problem: given.problem, address: given.address.as_deref(), active: given.active };
    let mut rows = findings::list(conn, &caller.scope, &filter, paging.after()?.unwrap_or(0), paging.wanted()).await?;
    let next = paging.cut(&mut rows, |stored| stored.id);
    Ok(Json(List { items: present(conn, rows, &caller.scope, &site).await?, next }))
}

/// Get a finding.
#[utoipa::path(get, path = "/api/v1/findings/{id}", tag = "findings", params(("id" = i64, Path)), responses((status = 200, description = "The finding", body = Finding)))]
pub async fn get_finding(
    State(app): State<App>,
    caller: Reader,
    site: Site,
    Path(id): Path<i64>,
) -> Result<Json<Finding>> {
    let conn = &mut app.read().await?;
    let stored = findings::get(conn, id).await?.filter(|stored| caller.scope.includes(&stored.workspace));
    present(conn, Vec::from_iter(stored), &caller.scope, &site)
        .await?
        .pop()
        .map(Json)
        .ok_or_else(|| Error::no_such("finding", id))
}
