//! Names that say a value is a secret.

use super::match_cache::MatchCache;
use crate::analysis::text::regex;

/// An annotation under one of these, such as `…/auth-secret`, holds the name or the path of a secret.
pub const ANNOTATION_PREFIXES: [&str; 2] = ["kubernetes.io/", "vault.hashicorp.com/"];

/// `db_password`, `clientSecret`, `API_KEY`; not `secret_arn`, `token_ttl` or `kms_key`.
pub fn says_secret(name: &str) -> bool {
    thread_local!(static CACHE: MatchCache = MatchCache::default());
    CACHE.with(|cache| cache.answer(name, has_secret_words))
}

fn has_secret_words(name: &str) -> bool {
    may_say_secret(name)
        && !ANNOTATION_PREFIXES.iter().any(|prefix| name.contains(prefix))
        && {
            let words = words(name);
            let secret = regex!(
                r"(password|passwd|passphrase|secret|token|credential|apikey|kubeconfig)s?(_|$)|(^|_)(pass|pwd|psk|authorization|dsn|salt|pepper|cookie|storepass|keypass|requirepass)$|snmp_\w*community$|community_string$|(^|_)(private|api|access|account|shared|preshared|master|licen[cs]e|signing|encryption|auth|client|ssh|app|application|routing|integration|subscription|session|storage|hmac|admin|tls|write)_?keys?(_|$)|key_material|connection_?string|_wo$"
            );
            secret.is_match(&words)
                && !only_describes(&words)
                && !regex!("public|nopasswd|(^|_)(existing|max)_|pull_secret|password_key$").is_match(&words)
        }
}

/// Nearly every name fails this cheap test.
fn may_say_secret(name: &str) -> bool {
    name.ends_with("_wo")
        || name.as_bytes().windows(3).any(|three| {
            let lower = [three[0] | 0x20, three[1] | 0x20, three[2] | 0x20];
            matches!(
                &lower,
                b"pas"
                    | b"pwd"
                    | b"psk"
                    | b"sec"
                    | b"tok"
                    | b"cre"
                    | b"key"
                    | b"aut"
                    | b"kub"
                    | b"dsn"
                    | b"onn"
                    | b"sal"
                    | b"pep"
                    | b"coo"
                    | b"uni"
            )
        })
}

/// Whether a field of a secret block is metadata rather than the secret itself.
pub fn describes_a_secret(name: &str) -> bool {
    let words = words(name);
    only_describes(&words) || matches!(words.as_str(), "key" | "user" | "username" | "login" | "email" | "items")
}

fn only_describes(words: &str) -> bool {
    regex!(
        r"(^|_)(id|arn|name|namespace|ttl|length|type|kind|polic(y|ie)|url|uri|endpoint|path|file|version|enabled|count|age|expiry|expires|expiration|ref|reference|from|mode|format|day|hour|minute|second|time|timeout|at|date|lifetime|validity|duration|period|interval|unit|use|source|method|algorithm|provider|prefix|header|field|size|limit|required|status|state|scope|cidr|issuer|audience|claim|role|description|label|tag|region|project|store|manager|engine|fingerprint|rotation|rule|scanning|protection|authentication|host|port|setting|config|configuration|option|selector|usage|strategy|location|stdin)s?$"
    )
    .is_match(words)
}

/// In a provider's settings, even a vaguer name is a credential.
pub fn says_credential(name: &str) -> bool {
    let words = words(name);
    says_secret(name)
        || (regex!(r"(^|_)(key|auth|jwt|bearer|cookie|pat)s?(_|$)").is_match(&words) && !only_describes(&words))
}

/// Whether a vague name, such as `primary_key`, holds a value that looks randomly generated.
pub fn holds_random_key(name: &str, value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let is_hex = || value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_random = || {
        let separators = value.bytes().filter(|byte| b"/_-".contains(byte)).count();
        value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte))
            && value.bytes().filter(u8::is_ascii_digit).count() >= 2
            && separators * 8 < value.len()
            && (is_hex() || (has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase)))
    };
    let is_vague = |name: &str| {
        let words = words(name);
        regex!("(_key|auth|seed|community|signature|jwt|_pat)$").is_match(&words)
            && !regex!("public|kms|host|cache|object|s3_|site|idempotency").is_match(&words)
    };
    thread_local!(static CACHE: MatchCache = MatchCache::default());
    (16..=512).contains(&value.len())
        && name.len() > 3
        && CACHE.with(|cache| cache.answer(name, is_vague))
        && is_random()
}

/// Whether a name such as `basic_auth` holds a user and a password, with a colon or a slash between them.
pub fn holds_login(name: &str, value: &str) -> bool {
    (name.ends_with("_auth") || name.ends_with("_AUTH"))
        && regex!(r"^[a-zA-Z0-9_.@-]+[:/][^\s/:$][^\s/:]{5,}$").is_match(value)
}

/// Whether an item of a command's arguments, such as `--db-password`, says that the next one is secret.
pub fn is_secret_flag(argument: &str) -> bool {
    argument.starts_with('-') && !argument.contains(['=', ' ']) && says_secret(argument)
}

/// Whether a value is a keyword or a reference, and so is not secret even under a secret's name.
pub fn is_public(value: &str) -> bool {
    regex!(
        r"(?i)^(true|false|null|none|yes|no|on|off|required|optional|enabled|disabled|default|auto|string|bearer|basic|token|read|write|inherit|files|seconds|minutes|hours|days|aws_iam|custom|jwt|cognito_user_pools)$|^(arn:|@Microsoft\.KeyVault\(|op://|/(usr|etc|var|run|srv|opt|home|mnt)/|projects/|/subscriptions/|ssh-(rsa|ed25519) |\$\{|\{\{|\$\(|-----BEGIN (CERTIFICATE|PUBLIC)[^-]*-----[^-]*-----END [^-]*-----\s*$)"
    )
    .is_match(value)
}

/// `clientSecret`, `client-secret` and `CLIENT.SECRET` all become `client_secret`.
fn words(name: &str) -> String {
    let (mut words, mut after_lower) = (String::with_capacity(name.len() + 4), false);
    for c in name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_').chars() {
        if c.is_ascii_uppercase() && after_lower {
            words.push('_');
        }
        after_lower = c.is_ascii_lowercase();
        words.push(if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' });
    }
    words
}
