//! Tries edits on the files, and keeps those that a plan confirms.

use anyhow::anyhow;

use super::folder::Folder;
use super::planner::Planner;
use super::progress::{FixOutcome, FixProgress};
use super::status;
use super::{journal, summary};
use crate::analysis::remedy::{Attempt, Case, Proof, Rejection, Schema, Snapshot, Sources, new_change};
use crate::analysis::text::counted;

/// The inner error rejects one edit. The outer error aborts `fix`.
type TrialResult<T> = anyhow::Result<Result<T, Rejection>>;

pub struct FixRunner<'l> {
    planner: Planner,
    folder: Folder,
    progress: &'l mut FixProgress,
    schema: Schema,
    /// The plan of the files with only the kept edits applied.
    plan: Snapshot,
    /// `validate` takes no variables, so it rejects some configurations that plan successfully.
    validates: bool,
}

impl<'l> FixRunner<'l> {
    pub async fn start(mut planner: Planner, folder: Folder, progress: &'l mut FixProgress) -> anyhow::Result<Self> {
        status("Planning the configuration as it is.");
        let advice =
            "Nothing was edited. `fix --write` needs a folder in which `plan` works; arguments for it go after --";
        let explain = |why| anyhow!("{why}. {advice}");
        let plan = planner.plan().await?.map_err(explain)?;
        let schema = planner.schema().await?.map_err(explain)?;
        let validates = planner.validate().await?.is_ok();
        Ok(Self { planner, folder, progress, schema, plan, validates })
    }

    pub fn into_sources(self) -> Sources {
        self.folder.sources
    }

    pub async fn fix_all(&mut self) -> anyhow::Result<()> {
        self.close_cases_needing_no_edit();
        self.fix_together().await?;
        loop {
            // An edit to a shared value may have fixed other cases too.
            self.close_cases_needing_no_edit();
            let Some(case) = self.progress.cases(Some(&self.plan)).into_iter().next() else { return Ok(()) };
            let case_outcome = self.fix_case(&case).await?;
            self.progress.end(&case, case_outcome);
        }
    }

    fn close_cases_needing_no_edit(&mut self) {
        self.progress.close_cases_needing_no_edit(Some(&self.plan), &self.folder.sources, &self.schema);
    }

    /// Verifies all the best edits with one plan, because a plan may take minutes and these edits nearly always work.
    async fn fix_together(&mut self) -> anyhow::Result<()> {
        let (mut edited, mut batch) = (self.folder.sources.clone(), Vec::<(Case, Attempt)>::new());
        for case in self.progress.cases(Some(&self.plan)) {
            if batch.iter().any(|(other, _)| case.places.iter().any(|&at| other.is_rival_of(&self.progress.known[at])))
            {
                continue;
            }
            let mut attempts = self.progress.attempts(&case).into_iter();
            let best = attempts.find_map(|attempt| Some((self.edit(&edited, &case, &attempt).ok()?, attempt)));
            if let Some((sources, attempt)) = best {
                edited = sources;
                batch.push((case, attempt));
            }
        }
        if batch.len() < 2 {
            return Ok(());
        }
        status(&format!("Trying {} together.", counted(batch.len(), "edit")));
        let pairs: Vec<_> = batch.iter().map(|(case, attempt)| (case, attempt)).collect();
        match self.try_edit(&pairs, &edited).await? {
            Ok(proofs) => {
                for ((case, attempt), proof) in batch.into_iter().zip(proofs) {
                    self.progress.end(&case, FixOutcome::Kept(attempt.workaround, proof));
                }
            }
            Err(why) => status(&format!("  Undone: {why}. Trying one at a time.")),
        }
        Ok(())
    }

    async fn fix_case(&mut self, case: &Case) -> anyhow::Result<FixOutcome> {
        let (mut tried, mut texts) = (Vec::new(), Vec::<Sources>::new());
        for attempt in self.progress.attempts(case) {
            let outcome = match self.edit(&self.folder.sources, case, &attempt) {
                // Two workarounds may produce the same text.
                Ok(edited) if texts.iter().any(|earlier| earlier.changes(&edited).is_empty()) => continue,
                Ok(edited) => {
                    status(&format!(
                        "Trying for {}: {}.",
                        summary::subject(self.progress, &case.places),
                        attempt.workaround.title
                    ));
                    let outcome = self.try_edit(&[(case, &attempt)], &edited).await?;
                    texts.push(edited);
                    outcome.inspect_err(|why| status(&format!("  Undone: {why}.")))
                }
                Err(why) => Err(why),
            };
            match outcome {
                Ok(proofs) => return Ok(FixOutcome::Kept(attempt.workaround, proofs[0])),
                Err(why) => tried.push((attempt.workaround.title, why)),
            }
        }
        Ok(FixOutcome::Left { why: None, tried })
    }

    fn edit(&self, sources: &Sources, case: &Case, attempt: &Attempt) -> Result<Sources, Rejection> {
        let edited = self.progress.edited(sources, case, attempt, &self.schema)?;
        case.check_scope(attempt, &self.progress.known, &self.plan).map(|()| edited)
    }

    /// Writes `edited`, and reverts the files unless a plan confirms the edit.
    async fn try_edit(&mut self, tried: &[(&Case, &Attempt)], edited: &Sources) -> TrialResult<Vec<Proof>> {
        let before = self.folder.sources.clone();
        journal::open(&self.folder, edited)?;
        let outcome = match self.folder.write(edited) {
            Ok(()) => self.prove(tried).await,
            Err(error) => Err(error),
        };
        if !matches!(outcome, Ok(Ok(_))) {
            self.folder.write(&before)?;
        }
        journal::close(&self.folder)?;
        outcome
    }

    async fn prove(&mut self, tried: &[(&Case, &Attempt)]) -> TrialResult<Vec<Proof>> {
        if self.validates
            && let Err(why) = self.planner.validate().await?
        {
            return Ok(Err(Rejection::Failed(why)));
        }
        let judged = self.planner.plan().await?.map_err(Rejection::Failed).and_then(|after| {
            let proofs: Vec<_> =
                tried.iter().map(|(case, attempt)| case.proof(attempt, &after)).collect::<Result<_, _>>()?;
            new_change(tried, &self.progress.known, &self.plan, &after).map(|()| (proofs, after))
        });
        let (proofs, after) = match judged {
            Ok(judged) => judged,
            Err(why) => return Ok(Err(why)),
        };
        if proofs.contains(&Proof::Steady) {
            let again = self.planner.plan().await?.map_err(Rejection::Failed);
            let steady =
                again.and_then(|again| tried.iter().try_for_each(|(case, _)| case.check_steady(&after, &again)));
            if let Err(why) = steady {
                return Ok(Err(why));
            }
        }
        self.plan = after;
        Ok(Ok(proofs))
    }
}
