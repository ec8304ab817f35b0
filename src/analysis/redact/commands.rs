//! Finds secrets by where a command, a statement or a configuration file expects one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The rest of one shell command, up to the argument that follows.
const ARGUMENTS: &str = r"(?:[^\n|;&]|&[^&\s]|\\\r?\n)*?\s";
/// One shell word. Its three groups are the three ways to quote it.
const WORD: &str = r#"(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"';&|<>-][^\s"';&|<>]*))"#;

/// Every pattern contains one of these words, in some letter case. Text without any is not searched.
pub const HINT: &str = "pass|mysql|mariadb|mongo|curl|login|redis-cli|sqlcmd|ldap|net user|rabbitmqctl|securestring|identified|masterauth|rootpw|bindpw|community|secret|@tcp|@unix|jdbc:oracle|sqlplus|authorization|cookie|sess|stats auth|encrypt";

/// The secret is the last group that matched.
static PATTERNS: LazyLock<Regex> = LazyLock::new(|| {
    let flag = |programs: &str, flag: &str| format!(r"(?-u:\b)(?:{programs}){ARGUMENTS}{flag}{WORD}");
    let all = [
        flag(r"mysql[a-z]*|mariadb[a-z-]*", "-p"),
        flag(r"sshpass|mongo(?:sh|dump|restore|import|export)?|(?:docker|podman|az|helm registry|oc|cf) login", "-p ?"),
        flag("redis-cli", "-a "),
        flag("sqlcmd", "-P ?"),
        flag("ldap[a-z]+", "-w ?"),
        format!(r#"(?-u:\b)curl{ARGUMENTS}(?:-[a-zA-Z]*[uU]|--user|--proxy-user)[ =]?["']?[^\s:"']*:([^\s"']+)"#),
        format!(
            r#"(?-u:\b)(?:htpasswd -[a-zA-Z]*b[a-zA-Z]* \S+ \S+|net user \S+|rabbitmqctl (?:add_user|change_password) \S+) +{WORD}"#
        ),
        r#"[a-zA-Z0-9_.-]+:([^\s"']+)["']?\s*\|\s*(?:sudo )?chpasswd"#.into(),
        format!(r"echo +(?:-n +)?{WORD}\s*\|[^\n|;&]*(?:passwd --stdin|--password-stdin)"),
        r#"-pass(?:in|out)? +["']?pass:([^\s"']+)"#.into(),
        r#"(?i:ConvertTo-SecureString\s+(?:-(?:AsPlainText|Force|String)\s+)*)["']([^"'\n]+)"#.into(),
        r#"["']([^"'\n]+)["']\s*\|\s*(?i:ConvertTo-SecureString)"#.into(),
        r"(?:PASSWORD|(?i:(?:with|login|encrypted)\s+password|identified\s+(?:with\s+\S+\s+)?by))\s+N?'([^'\n]+)'"
            .into(),
        format!(
            r"(?m:^)[ \t]*(?:requirepass|masterauth|rootpw|bindpw|auth_pass|r[ow]community6?|snmp-server community|enable secret(?: [0-9])?)[ \t]+{WORD}"
        ),
        r"stats auth [^\s:]+:(\S+)".into(),
        r#"(?m:^)\s*encrypt *= *"([^"\n]{16,})""#.into(),
        r#":(?:[0-9]+|\*):[^\s:]+:[^\s:]+:([^\s"']+)["']? *>>? *\S*\.pgpass"#.into(),
        r"chpasswd:\s+(?:expire: \S+\s+)?list: *\|?\s+(?:- )?[a-zA-Z0-9_.-]+:(\S+)".into(),
        r"machine\s+\S+\s+login\s+\S+\s+password\s+(\S+)".into(),
        r"[a-zA-Z0-9_.-]+:(\S+)@(?:tcp|unix)\(".into(),
        r"(?:jdbc:oracle:[a-z]+:|sqlplus (?:-[a-zA-Z]+ )*)[a-zA-Z0-9_]+/([^\s@]+)@".into(),
        r#"(?i:authorization)["']?:\s*["']?[a-zA-Z-]+ ([^\s"',]{12,})"#.into(),
        r#"(?i:cookie:\s*[a-z0-9_.-]+|(?-u:\b)(?:j?session(?:_?id)?|phpsessid))=([a-zA-Z0-9_%.+/=-]{16,})"#.into(),
    ];
    Regex::new(&all.join("|")).expect("a valid pattern")
});

pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    let secrets = PATTERNS.captures_iter(text).filter_map(|groups| groups.iter().flatten().last());
    let is_literal = |secret: &regex::Match<'_>| {
        !secret.as_str().starts_with(['$', '/']) && !super::names::is_public(secret.as_str())
    };
    found.extend(secrets.filter(is_literal).map(|secret| secret.range()));
}
