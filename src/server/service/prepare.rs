//! All the work on a plan that needs no lock.

use sha2::{Digest as _, Sha256};

use crate::analysis::observe::{Observation, Roster};
use crate::analysis::plan::value::{Digest};
use crate::analysis::plan::{Document, ReadError};
use crate::analysis::redact::{Key, Redacted, Traces, self};
use crate::analysis::{input};
use crate::server::store::blobs::{Blob, Known};



pub struct Prepared {
    pub observation: Redacted<Observation>,
    pub roster: Redacted<Roster>,
    /// The observation, the roster, the traces if the plan has masks, and then the plan's pieces.
    pub blobs: Vec<Blob>,
    pub has_traces: bool,
    pub timestamp: Option<i64>,
    pub terraform_version: Option<String>,
    pub digest: i64,
    pub printed_digest: i64,
}

/// A bare SHA-256 of a plan would let its secrets be guessed from the rest of it.
pub fn keyed(key: &Key, sha256: &[u8]) -> i64 {
    Digest::from(key.digest("plan", sha256)).0.cast_signed()
}

/// `known` is asked for only when it is needed, so that it can be loaded meanwhile.
pub fn prepare(
    body: &[u8],
    limit: usize,
    key: &Key,
    earlier: &Traces,
    known: impl FnOnce() -> Known,
) -> Result<Prepared, ReadError> {
    let bytes = input::unpack(body, limit)?;
    let trimmed = bytes.trim_ascii_end();
    std::thread::scope(|threads| {
        // Nearly always the file is the JSON, so hashing need not wait to find out.
        let hashing = threads.spawn(|| Sha256::new_with_prefix(trimmed));
        let text = input::decode_plan(&bytes)?;
        let json = input::plan_json(&text)?;
        let (document, traces) = redact::plan(Document::parse(&json)?, key, earlier);

        let known = known();
        let observe = || {
            let (observation, roster) = (document.derive(Observation::of), document.derive(Roster::of));
            let mut blobs = vec![Blob::of(&observation, &known), Blob::of(&roster, &known)];
            blobs.extend((!observation.printed).then(|| Blob::of(&traces, &known)));
            (observation, roster, blobs)
        };
        let ((observation, roster, mut blobs), pieces) = rayon::join(observe, || Blob::pieces(&document, &known));
        blobs.extend(pieces);

        let mut of_json = hashing.join().expect("hashing does not panic");
        let of_file = match &bytes[trimmed.len()..] {
            _ if !std::ptr::eq(json.as_bytes(), trimmed) && json.as_bytes() != trimmed => {
                std::mem::replace(&mut of_json, Sha256::new_with_prefix(&*json)).chain_update(&bytes[trimmed.len()..])
            }
            // A shell's `$(…)` drops the newline that Terraform printed.
            [] => of_json.clone().chain_update("\n"),
            ending => of_json.clone().chain_update(ending),
        };
        Ok(Prepared {
            has_traces: !observation.printed,
            observation,
            roster,
            blobs,
            timestamp: document.timestamp().map(|at| at.timestamp()),
            terraform_version: document.terraform_version(),
            digest: keyed(key, &of_json.finalize()),
            printed_digest: keyed(key, &of_file.finalize()),
        })
    })
}
