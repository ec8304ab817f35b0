//! The two passes over a plan's values. Each distinct value is walked once.
//!
//! The first pass drafts a value's redaction from its own marks, names and shapes, and gathers the
//! secrets. The second only searches the draft for copies of them, and seldom has to walk it again.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::quality::RandomState;
use foldhash::{HashMap, HashSet};

use super::copies::{Copies, Secret};
use super::secrecy::{Marks, Place};
use super::walk::{Notes, Redactor};
use super::{Key, SecretDigests};

/// One value, mask, address or name to redact.
#[derive(Clone, Copy, Hash)]
pub enum Fragment<'a> {
    /// JSON, with the masks that mark it.
    Value(&'a str, Place<'a>, &'a [&'a str]),
    /// A mask, with those that mark its value.
    Mask(&'a str, &'a [&'a str]),
    Address(&'a str),
    Name(&'a str),
}

impl Fragment<'_> {
    fn text(&self) -> &str {
        let (Self::Value(text, ..) | Self::Mask(text, _) | Self::Address(text) | Self::Name(text)) = self;
        text
    }

    fn redacted_by(self, redactor: &Redactor<'_>) -> Option<Arc<str>> {
        let redacted = match self {
            Self::Value(json, place, masks) => redactor.json(json, place, &Marks::of(masks)),
            Self::Mask(mask, masks) => redactor.mask(mask, &Marks::of(masks)),
            Self::Address(address) => redactor.address(address),
            Self::Name(name) => redactor.name(name),
        };
        redacted.map(Arc::from)
    }
}

/// Returns a fragment's redacted text, or `None` to leave it unchanged.
pub type Pass<'a> = dyn Fn(Fragment<'_>) -> Option<Arc<str>> + Sync + 'a;

struct Draft {
    text: Option<Arc<str>>,
    /// Decoded or edited text that must be searched for copies but is not in `text`.
    unseen: Box<str>,
    finished: OnceLock<Option<Arc<str>>>,
}

/// Two hashes with random seeds, 128 bits in all.
struct Identities([RandomState; 2]);

impl Identities {
    fn of(&self, fragment: Fragment<'_>) -> [u64; 2] {
        self.0.each_ref().map(|hasher| hasher.hash_one(fragment))
    }
}

pub struct Drafts {
    identities: Identities,
    by_identity: HashMap<[u64; 2], Draft>,
}

impl Drafts {
    /// The first pass. `visit` must call the given pass on every fragment.
    pub fn of(key: &Key, visit: impl FnOnce(&Pass<'_>)) -> (Self, HashSet<Secret>) {
        let identities = Identities(Default::default());
        let gathered = Mutex::new((HashMap::default(), HashSet::default()));
        let lock = || gathered.lock().expect("no walk panicked");
        visit(&|fragment| {
            let identity = identities.of(fragment);
            if !lock().0.contains_key(&identity) {
                let notes = RefCell::new(Notes::default());
                let text = fragment.redacted_by(&Redactor::drafting(key, fragment.text(), &notes));
                let (Notes { secrets, unseen }, mut gathered) = (notes.into_inner(), lock());
                gathered.0.insert(identity, Draft { text, unseen: unseen.into(), finished: OnceLock::new() });
                gathered.1.extend(secrets);
            }
            None
        });
        let (by_identity, secrets) = gathered.into_inner().expect("no walk panicked");
        (Self { identities, by_identity }, secrets)
    }

    /// The second pass.
    pub fn finish(
        &self,
        fragment: Fragment<'_>,
        key: &Key,
        copies: &Copies,
        secret_digests: &SecretDigests,
    ) -> Option<Arc<str>> {
        let walk = || fragment.redacted_by(&Redactor::replacing(key, copies, secret_digests));
        let Some(draft) = self.by_identity.get(&self.identities.of(fragment)).filter(|_| secret_digests.is_empty())
        else {
            return walk();
        };
        let finish = || {
            let name = if let Fragment::Value(_, place, _) = fragment { place.name } else { "" };
            let searched = [draft.text.as_deref().unwrap_or(fragment.text()), &draft.unseen, name];
            if searched.iter().any(|text| copies.may_be_in(text)) { walk() } else { draft.text.clone() }
        };
        draft.finished.get_or_init(finish).clone()
    }
}
