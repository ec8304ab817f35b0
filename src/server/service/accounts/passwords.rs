use std::sync::LazyLock;

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;

use crate::random;
use crate::server::error::{Error, Result};
use crate::server::store::people::{self, Person};
use crate::server::store::{Conn, sessions};

const SHORTEST: usize = 12;
const LONGEST: usize = 1024;

/// Runs at most two hashes at once, because each takes 19 MiB and a core.
async fn hashing<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    static AT_ONCE: Semaphore = Semaphore::const_new(2);
    let _permit = AT_ONCE.acquire().await;
    tokio::task::spawn_blocking(work).await.expect("hashing does not panic")
}

fn hash(password: &str) -> String {
    Argon2::default().hash_password(password.as_bytes()).expect("the default parameters are valid").to_string()
}

pub async fn hash_password(password: String) -> Result<String> {
    if password.chars().count() < SHORTEST || password.len() > LONGEST {
        return Err(Error::Invalid(format!(
            "A password needs from {SHORTEST} to {LONGEST} characters. A few unrelated words make a good one."
        )));
    }
    Ok(hashing(move || hash(&password)).await)
}

/// Also revokes the person's sessions and sign-in links.
pub async fn replace_password(conn: &mut Conn, person: i64, hash: &str) -> Result<()> {
    people::set_password(conn, person, hash).await?;
    Ok(sessions::close_all(conn, person).await?)
}

/// Takes as long for an unknown person as for a known one, so that timing does not tell them apart.
pub async fn verify_password(person: Option<&Person>, password: String) -> bool {
    static NOBODY: LazyLock<String> = LazyLock::new(|| hash(&random::secret()));
    let stored = person.filter(|person| !person.disabled).and_then(|person| person.password_hash.clone());
    let verify =
        move || Argon2::default().verify_password(password.as_bytes(), stored.as_deref().unwrap_or(&NOBODY)).is_ok();
    hashing(verify).await
}
