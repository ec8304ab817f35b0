//! Secrets and keys that cannot be guessed.

/// 192 random bits, with a prefix that secret scanners can recognise.
pub fn secret() -> String {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).expect("the system has randomness");
    format!("dl_{}", hex::encode(bytes))
}
