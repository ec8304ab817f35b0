//! Encrypts the few secrets that the server must be able to use again.

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::analysis::redact::Key;

/// What is sealed as one type does not open as another.
pub trait Encrypted: Serialize + DeserializeOwned {
    const PURPOSE: &str;
}

#[derive(Clone)]
pub struct SecretCipher([u8; 32]);

impl SecretCipher {
    /// Its key is derived from the server's.
    pub fn new(key: &Key) -> Self {
        Self(key.digest("vault", &[]).into())
    }

    fn key(&self) -> RandomizedNonceKey {
        RandomizedNonceKey::new(&AES_256_GCM, &self.0).expect("a key of the right length")
    }

    pub fn encrypt<T: Encrypted>(&self, value: &T) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(value).expect("plain data serialises");
        let nonce = self.key().seal_in_place_append_tag(Aad::from(T::PURPOSE), &mut bytes).expect("a short message");
        [nonce.as_ref().as_slice(), &bytes].concat()
    }

    /// `None` if it was sealed under another key, or has been altered.
    pub fn decrypt<T: Encrypted>(&self, sealed: &[u8]) -> Option<T> {
        let (nonce, bytes) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let mut bytes = bytes.to_vec();
        let plain = self.key().open_in_place(Nonce::from(nonce), Aad::from(T::PURPOSE), &mut bytes).ok()?;
        serde_json::from_slice(plain).ok()
    }

    /// Moves a encrypt into another cipher. One that does not open here stays as it is.
    pub fn reencrypt<T: Encrypted>(&self, sealed: &mut Vec<u8>, to: &Self) {
        if let Some(value) = self.decrypt::<T>(sealed) {
            *sealed = to.encrypt(&value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Encrypted for String {
        const PURPOSE: &str = "a test";
    }

    impl Encrypted for Box<str> {
        const PURPOSE: &str = "another test";
    }

    #[test]
    fn a_seal_opens_only_whole_under_its_key_and_for_its_purpose() {
        let (cipher, secret) = (SecretCipher::new(&Key::from_secret("1")), "hunter2".to_owned());
        let mut sealed = cipher.encrypt(&secret);
        assert_ne!(sealed, cipher.encrypt(&secret));
        assert_eq!(cipher.decrypt(&sealed), Some(secret));
        assert_eq!(cipher.decrypt::<Box<str>>(&sealed), None);
        assert_eq!(SecretCipher::new(&Key::from_secret("2")).decrypt::<String>(&sealed), None);
        assert_eq!(cipher.decrypt::<String>(&sealed[..5]), None);
        sealed[NONCE_LEN] ^= 1;
        assert_eq!(cipher.decrypt::<String>(&sealed), None);
    }
}
