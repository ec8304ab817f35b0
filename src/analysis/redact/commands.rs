//! Finds secrets by where a command, a statement or a configuration file expects one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The rest of one shell command, up to the argument that follows.
const ARGUMENTS: &str = r"(?:[^\n|;&]|&[^&\s]|\\\r?\n)*?\s";
/// One shell word. Its three groups are the three ways to quote it.
const WORD: &str = r#"(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"';&|<>-][^\s"';&|<>]*))"#;

/// Every pattern contains one of these words, in some letter case. Text without any is not searched.
pub const HINT: &str = "pass|mysql|mariadb|mongo|curl|login|redis-cli|sqlcmd|ldap|net user|rabbitmqctl|securestring|identified|masterauth|rootpw|bindpw|community|secret|@tcp|@unix|jdbc:oracle|sqlplus|authorization|cookie|sess|stats auth|encrypt|_auth|honeycomb";

/// Programs, and the short flag that their password follows.
const PASSWORD_FLAGS: [(&str, &str); 4] = [
    (r"sshpass|mongo(?:sh|dump|restore|import|export)?|(?:docker|podman|az|helm registry|oc|cf) login", "-p"),
    ("redis-cli", "-a"),
    ("sqlcmd", "-P"),
    ("ldap[a-z]+", "-w"),
];
/// How far before a flag its program is looked for in a list of arguments, in bytes.
const MAX_ARGUMENTS_LENGTH: usize = 500;

/// The secret is the last group that matched.
static PATTERNS: LazyLock<Regex> = LazyLock::new(|| {
    let flag = |programs: &str, flag: &str| format!(r"(?-u:\b)(?:{programs}){ARGUMENTS}{flag}{WORD}");
    let others = [
        flag(r"mysql[a-z]*|mariadb[a-z-]*", "-p"),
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
        r"vault login +([a-zA-Z0-9.]{20,})".into(),
        r"stats auth [^\s:]+:(\S+)".into(),
        r#"(?m:^)\s*encrypt *= *"([^"\n]{16,})""#.into(),
        r#":(?:[0-9]+|\*):[^\s:]+:[^\s:]+:([^\s"']+)["']? *>>? *\S*\.pgpass"#.into(),
        r"chpasswd:\s+(?:expire: \S+\s+)?list: *\|?\s+(?:- )?[a-zA-Z0-9_.-]+:(\S+)".into(),
        r"machine\s+\S+\s+login\s+\S+\s+password\s+(\S+)".into(),
        r"[a-zA-Z0-9_.-]+:(\S+)@(?:tcp|unix)\(".into(),
        r"(?:jdbc:oracle:[a-z]+:|sqlplus (?:-[a-zA-Z]+ )*)[a-zA-Z0-9_]+/([^\s@]+)@".into(),
        r#"(?i:authorization)["']?:\s*["']?[a-zA-Z-]+ ([^\s"',]{12,})"#.into(),
        r#"(?i:cookie:\s*[a-z0-9_.-]+|(?-u:\b)(?:j?session(?:_?id)?|phpsessid))=([a-zA-Z0-9_%.+/=-]{16,})"#.into(),
        r#"_AUTH["']?(?:=|: +)["']?[a-zA-Z0-9_.@-]+[:/]([^\s"'/:]{6,})(?:["'\s]|$)"#.into(),
        r#"(?i:x-honeycomb-team)["']?[=:] *["']?([a-zA-Z0-9_]{16,})"#.into(),
    ];
    let flags = PASSWORD_FLAGS.iter().map(|(programs, letter)| flag(programs, &format!("{letter} ?")));
    let all = Vec::from_iter(flags.chain(others));
    Regex::new(&all.join("|")).expect("a valid pattern")
});

pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    let secrets = PATTERNS.captures_iter(text).filter_map(|groups| groups.iter().flatten().last());
    let is_literal = |secret: &regex::Match<'_>| {
        !secret.as_str().starts_with(['$', '/']) && !super::names::is_public(secret.as_str())
    };
    found.extend(secrets.filter(is_literal).map(|secret| secret.range()));
}

/// Whether a password follows `flag` in a JSON list of arguments. `before` is the list's text up to the flag.
pub fn is_password_flag(before: &str, flag: &str) -> bool {
    static PROGRAMS: LazyLock<[Regex; PASSWORD_FLAGS.len()]> = LazyLock::new(|| {
        PASSWORD_FLAGS.map(|(programs, _)| {
            Regex::new(&format!(r#"["/](?:{})""#, programs.replace(' ', r#"",\s*""#))).expect("a valid pattern")
        })
    });
    PASSWORD_FLAGS.iter().position(|(_, own)| *own == flag).is_some_and(|at| {
        PROGRAMS[at].is_match(&before[before.floor_char_boundary(before.len().saturating_sub(MAX_ARGUMENTS_LENGTH))..])
    })
}
