//! All the work on a plan that needs no lock.

use sha2::{Digest as _, Sha256};

use crate::analysis::input::{self, Input};
use crate::analysis::observe::{Observation, ResourceInventory};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Document, ReadError};
use crate::analysis::redact::{self, Key, Redacted, SecretDigests};
use crate::server::store::blobs::{Blob, Known};

pub struct Prepared {
    pub observation: Redacted<Observation>,
    pub inventory: Redacted<ResourceInventory>,
    /// The observation, the inventory, the secret digests if the plan has masks, and then the plan's chunks.
    pub blobs: Vec<Blob>,
    pub has_secret_digests: bool,
    pub timestamp: Option<i64>,
    pub terraform_version: Option<String>,
    pub digest: i64,
    pub printed_digest: i64,
}

/// A bare SHA-256 of a plan would let its secrets be guessed from the rest of it.
pub fn keyed(key: &Key, sha256: &[u8]) -> i64 {
    Digest::from(key.digest("plan", sha256)).0.cast_signed()
}

/// `known` is called as late as possible, so that it can load concurrently.
pub fn prepare(
    body: &[u8],
    limit: usize,
    key: &Key,
    earlier: &SecretDigests,
    known: impl FnOnce() -> Known,
) -> Result<Prepared, ReadError> {
    let bytes = input::unpack(body, limit)?;
    let input = Input::new(&bytes);
    let json = input.plan()?;
    std::thread::scope(|threads| {
        let hashing = threads.spawn(|| Sha256::new_with_prefix(&*json));
        let (document, secret_digests) = redact::plan(Document::parse(&json)?, key, earlier);

        let known = known();
        let observe = || {
            let (observation, inventory) = (document.derive(Observation::of), document.derive(ResourceInventory::of));
            let mut blobs = vec![Blob::of(&observation, &known), Blob::of(&inventory, &known)];
            blobs.extend((!observation.printed).then(|| Blob::of(&secret_digests, &known)));
            (observation, inventory, blobs)
        };
        let ((observation, inventory, mut blobs), chunks) = rayon::join(observe, || Blob::chunks(&document, &known));
        blobs.extend(chunks);

        let of_json = hashing.join().expect("hashing does not panic");
        let of_file = input.sha256_from(&json, of_json.clone());
        Ok(Prepared {
            has_secret_digests: !observation.printed,
            observation,
            inventory,
            blobs,
            timestamp: document.timestamp().map(|at| at.timestamp()),
            terraform_version: document.terraform_version(),
            digest: keyed(key, &of_json.finalize()),
            printed_digest: keyed(key, &of_file),
        })
    })
}
