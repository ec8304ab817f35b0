//! Encrypts the few secrets that the server must be able to use again.

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use serde::de::{DeserializeOwned};
use serde::{Serialize};


/// What is sealed as one type does not open as another.
pub trait Sealed: Serialize + DeserializeOwned {
    const PURPOSE: &str;
}

#[derive(Clone)]
pub struct Vault([u8; 32]);

impl Vault {
    /// What its key is derived from the server's for.
    pub const PURPOSE: &str = "vault";

    pub fn new(key: [u8; 32]) -> Self {
        Self(key)
    }

    fn key(&self) -> RandomizedNonceKey {
        RandomizedNonceKey::new(&AES_256_GCM, &self.0).expect("a key of the right length")
    }

    pub fn seal<T: Sealed>(&self, value: &T) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(value).expect("plain data serialises");
        let nonce = self.key().seal_in_place_append_tag(Aad::from(T::PURPOSE), &mut bytes).expect("a short message");
        [nonce.as_ref().as_slice(), &bytes].concat()
    }

    /// `None` if it was sealed under another key, or has been altered.
    pub fn open<T: Sealed>(&self, sealed: &[u8]) -> Option<T> {
        let (nonce, bytes) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let mut bytes = bytes.to_vec();
        let plain = self.key().open_in_place(Nonce::from(nonce), Aad::from(T::PURPOSE), &mut bytes).ok()?;
        serde_json::from_slice(plain).ok()
    }

    /// Moves a seal into another vault. One that does not open here stays as it is.
    pub fn hand_over<T: Sealed>(&self, sealed: &mut Vec<u8>, to: &Self) {
        if let Some(value) = self.open::<T>(sealed) {
            *sealed = to.seal(&value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Sealed for String {
        const PURPOSE: &str = "a test";
    }

    impl Sealed for Box<str> {
        const PURPOSE: &str = "another test";
    }

    #[test]
    fn a_seal_opens_only_whole_under_its_key_and_for_its_purpose() {
        let (vault, secret) = (Vault::new([1; 32]), "hunter2".to_owned());
        let mut sealed = vault.seal(&secret);
        assert_ne!(sealed, vault.seal(&secret));
        assert_eq!(vault.open(&sealed), Some(secret));
        assert_eq!(vault.open::<Box<str>>(&sealed), None);
        assert_eq!(Vault::new([2; 32]).open::<String>(&sealed), None);
        assert_eq!(vault.open::<String>(&sealed[..5]), None);
        sealed[NONCE_LEN] ^= 1;
        assert_eq!(vault.open::<String>(&sealed), None);
    }
}
