//! Encrypts the few secrets that the server must be able to read back.

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::analysis::redact::Key;

/// A value encrypted as one type cannot be decrypted as another.
pub trait Encrypted: Serialize + DeserializeOwned {
    const PURPOSE: &str;
}

#[derive(Clone)]
pub struct SecretCipher([u8; 32]);

impl SecretCipher {
    /// Derives the cipher's key from the server's secret key.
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

    /// `None` if the ciphertext was encrypted under another key, or has been altered.
    pub fn decrypt<T: Encrypted>(&self, ciphertext: &[u8]) -> Option<T> {
        let (nonce, bytes) = ciphertext.split_first_chunk::<NONCE_LEN>()?;
        let mut bytes = bytes.to_vec();
        let plain = self.key().open_in_place(Nonce::from(nonce), Aad::from(T::PURPOSE), &mut bytes).ok()?;
        serde_json::from_slice(plain).ok()
    }

    /// Re-encrypts a ciphertext with `to`. Leaves it unchanged if this cipher cannot decrypt it.
    pub fn reencrypt<T: Encrypted>(&self, ciphertext: &mut Vec<u8>, to: &Self) {
        if let Some(value) = self.decrypt::<T>(ciphertext) {
            *ciphertext = to.encrypt(&value);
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
    fn decryption_needs_the_intact_ciphertext_the_same_key_and_the_same_purpose() {
        let (cipher, secret) = (SecretCipher::new(&Key::from_secret("1")), "hunter2".to_owned());
        let mut ciphertext = cipher.encrypt(&secret);
        assert_ne!(ciphertext, cipher.encrypt(&secret));
        assert_eq!(cipher.decrypt(&ciphertext), Some(secret));
        assert_eq!(cipher.decrypt::<Box<str>>(&ciphertext), None);
        assert_eq!(SecretCipher::new(&Key::from_secret("2")).decrypt::<String>(&ciphertext), None);
        assert_eq!(cipher.decrypt::<String>(&ciphertext[..5]), None);
        ciphertext[NONCE_LEN] ^= 1;
        assert_eq!(cipher.decrypt::<String>(&ciphertext), None);
    }
}
