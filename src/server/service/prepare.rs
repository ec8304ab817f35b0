//! All the work on a plan that needs no lock.

use sha2::{Digest as _, Sha256};

use crate::analysis::input::{self, Input};
use crate::analysis::observe::{Observation, ResourceInventory};
use crate::analysis::plan::value::Digest;
use crate::analysis::plan::{Document, ReadError};
use crate::analysis::redact::{self, Key, Redacted, SecretDigests};
use crate::server::store::blobs::{self, Blob, Known};
use crate::server::store::runs::Run;
use crate::server::store::{self, Conn};

pub struct Prepared {
    pub observation: Redacted<Observation>,
    pub inventory: Redacted<ResourceInventory>,
    pub blobs: PlanBlobs,
    pub timestamp: Option<i64>,
    pub terraform_version: Option<String>,
    pub digest: i64,
    pub printed_digest: i64,
}

/// What is stored of a plan.
pub struct PlanBlobs {
    /// The observation, the inventory, the secret digests if the plan has masks, and then the plan's chunks.
    all: Vec<Blob>,
    has_secret_digests: bool,
}

impl PlanBlobs {
    /// Stores them, and gives the run their ids.
    pub async fn store(&self, conn: &mut Conn, run: &mut Run) -> store::Result<()> {
        let ids = blobs::put(conn, run.workspace_id, &self.all).await?;
        let (own, chunks) = ids.split_at(2 + usize::from(self.has_secret_digests));
        (run.observation_blob, run.inventory_blob, run.secret_digests_blob) = (own[0], own[1], own.get(2).copied());
        run.manifest_blob = Some(blobs::put_one(conn, run.workspace_id, Blob::manifest(chunks)).await?);
        Ok(())
    }
}

pub fn observe(
    document: &Redacted<Document<'_>>,
    secret_digests: &Redacted<SecretDigests>,
    known: &Known,
) -> (Redacted<Observation>, Redacted<ResourceInventory>, PlanBlobs) {
    let observe = || {
        let (observation, inventory) = (document.derive(Observation::of), document.derive(ResourceInventory::of));
        let mut all = vec![Blob::of(&observation, known), Blob::of(&inventory, known)];
        all.extend((!observation.printed).then(|| Blob::of(secret_digests, known)));
        (observation, inventory, all)
    };
    let ((observation, inventory, mut all), chunks) = rayon::join(observe, || Blob::chunks(document, known));
    all.extend(chunks);
    let blobs = PlanBlobs { all, has_secret_digests: !observation.printed };
    (observation, inventory, blobs)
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

        let (observation, inventory, blobs) = observe(&document, &secret_digests, &known());
        let of_json = hashing.join().expect("hashing does not panic");
        let of_file = input.sha256_from(&json, of_json.clone());
        Ok(Prepared {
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
