//! All the work on a plan that needs no lock.

use sha2::{Digest as _, Sha256};

use crate::observe::{Observation, Roster};
use crate::plan::value::Digest;
use crate::plan::{Document, ReadError, input};
use crate::redact::{self, Key, Redacted, Traces};
use crate::store::blobs::{Blob, Known};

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

pub fn prepare(body: &[u8], limit: usize, key: &Key, earlier: &Traces, known: &Known) -> Result<Prepared, ReadError> {
    let bytes = input::unpack(body, limit)?;
    let text = input::decode_plan(&bytes)?;
    let json = input::plan_json(&text)?;
    let (document, (digest, printed_digest)) = rayon::join(|| Document::parse(&json), || digests(&json, &bytes, key));
    let (document, traces) = redact::plan(document?, key, earlier);
    let ((observation, roster), pieces) = rayon::join(
        || (document.derive(Observation::of), document.derive(Roster::of)),
        || Blob::pieces(&document, known),
    );
    let has_traces = !observation.printed;
    let mut blobs = vec![Blob::of(&observation, known), Blob::of(&roster, known)];
    blobs.extend(has_traces.then(|| Blob::of(&traces, known)).into_iter().chain(pieces));
    Ok(Prepared {
        observation,
        roster,
        blobs,
        has_traces,
        timestamp: document.timestamp().map(|at| at.timestamp()),
        terraform_version: document.terraform_version(),
        digest,
        printed_digest,
    })
}

/// Of the JSON alone, and of the file: which, if it is only the JSON, has lost its last newline.
fn digests(json: &str, file: &[u8], key: &Key) -> (i64, i64) {
    let hasher = Sha256::new_with_prefix(json);
    let printed = match file.strip_prefix(json.as_bytes()) {
        Some([]) => hasher.clone().chain_update("\n"),
        Some(rest) => hasher.clone().chain_update(rest),
        None => Sha256::new_with_prefix(file),
    };
    (keyed(key, &hasher.finalize()), keyed(key, &printed.finalize()))
}
