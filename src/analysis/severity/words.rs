//! The words that say what an attribute is for, and what a value means.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use self::Meaning::*;
use crate::analysis::vocabulary::Effect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// Turning it on lets in more.
    Exposure,
    /// Turning it off lets in more.
    Privacy,
    /// Turning it on weakens protection.
    Risk,
    /// Turning it off weakens protection.
    Protection,
    Encryption,
    Tls,
    Logging,
    /// Less of it weakens protection.
    Retention,
    Requirement,
    /// Reverses the words after it.
    Negation,
    /// Reverses the words around it.
    Off,
    /// Names no subject, so the enclosing name does.
    Switch,
    /// Who gets in, or what they may do.
    Grant,
    /// The same, but only as a list or in a resource that grants.
    Grantee,
    Group,
    /// A resource or a block whose job is to grant.
    Binding,
    Allowance,
    Denial,
    Condition,
    /// Holds a value such as `allow` or `deny`.
    Verdict,
    /// Holds a value such as `private` or `public-read`.
    Audience,
    /// A rule for network traffic.
    Firewall,
    SecurityGroup,
    Source,
    Egress,
    Destination,
    Port,
    Protocol,
    Priority,
    Capacity,
    /// A unit or a measure, after the word that it measures.
    Amount,
    /// After the word for the thing that it identifies.
    Identifier,
    Description,
    Tags,
    /// Ends the part of a name that holds its subject.
    Preposition,
    /// Any other word, and the phrases in which a listed word means something else.
    Other,
}

impl Meaning {
    pub const ABOUT_ACCESS: &[Self] =
        &[Exposure, Grant, Grantee, Binding, Allowance, Denial, Audience, Firewall, SecurityGroup, Egress];
}

/// A phrase has one or two words. It also matches with a final `s`, and two words win over one.
pub const WORDS: &[(Meaning, &str)] = &[
    (
        Exposure,
        "public, publicly, anonymous, unauthenticated, guest access, internet facing, external ip, nat, privileged, \
         privilege escalation, superuser, super user, sudo, admin, administrator, root access, host pid, host ipc, \
         host network, create role, create database, bypass row, bypass rls, cross tenant",
    ),
    (Privacy, "private, internal"),
    (
        Risk,
        "insecure, unsafe, unencrypted, unsigned, unverified, untrusted, plaintext, force destroy, force delete, \
         force push, force pushes, allow deletion, allows deletion, api termination, legacy imds, legacy abac, \
         legacy endpoint, local auth, local authentication, basic auth, basic authentication, \
         password authentication, password auth, http allowed, allow http",
    ),
    (
        Protection,
        "protection, protect, protected, delete protection, soft delete, prevent destroy, skip destroy, auth, \
         authentication, authenticated, authorization, mfa, mfa delete, 2fa, two factor, multi factor, http token, \
         versioning, snapshot, recovery, pitr, multi az, redundant, redundancy, validation, validate, verify, \
         verification, status check, signed, signature, signing, scan, scanning, rotation, shielded, secure, \
         security, isolation, immutable, immutability, object lock, waf, rbac, dnssec, vtpm, integrity, monitor, \
         monitoring, tracing, alert, threat, defender, detector, non root, read only, readonly, network policy, \
         uniform bucket",
    ),
    (Encryption, "encrypt, encrypted, encryption, kms, cmk, cmek, sse"),
    (Tls, "tls, ssl, https, mtls, sslmode, cert, certificate, security policy, protocol version"),
    (Logging, "log, logging, audit, auditing, trail, cloudtrail"),
    (
        Retention,
        "retention, retain, retained, backup, recovery window, deletion window, review, reviewer, approval, \
         approver, password length",
    ),
    (Requirement, "require, required, enforce, enforced, enforcement, mandatory"),
    (Negation, "no, non, not, skip, without, ignore, bypass, block, restrict, prevent, reject, delete, suppress"),
    (Off, "disable, disabled, off, suspended"),
    (Switch, "enable, enabled, is, are, status, state, mode, active, value, type, configuration, config, setting"),
    (Grant, "role, member, principal, privilege, permission, grant, grantee, collaborator, access level, policy arn"),
    (
        Grantee,
        "policy, policies, user, owner, subject, team, reader, writer, scope, verb, capabilities, entitlement, \
         ssh key, service account",
    ),
    (Group, "group"),
    (Binding, "iam, binding, membership, assignment, statement, access policy, policy attachment, role ref"),
    (Allowance, "allow, allowed, allowlist, whitelist, permit, permitted, authorized, trusted, bound"),
    (
        Denial,
        "deny, denied, denylist, blocked, blocklist, blacklist, disallowed, forbidden, drop, permissions boundary",
    ),
    (Condition, "condition"),
    (Verdict, "action, effect"),
    (Audience, "acl, access, visibility, scheme"),
    (
        Firewall,
        "ingress, inbound, firewall, network acl, nacl, security rule, network rule, ip rule, ip restriction, \
         source range",
    ),
    (SecurityGroup, "security group, secgroup, security list"),
    (Source, "source, src, remote"),
    (Egress, "egress, outbound"),
    (Destination, "destination, dest, dst, route, routing"),
    (Port, "port, port range"),
    (Protocol, "protocol"),
    (Priority, "priority, precedence, rule no, rule number, sequence"),
    (
        Capacity,
        "capacity, replica, nodes, instances, shard, workers, throughput, node count, instance count, worker count, \
         desired count, desired size, min size, max size, min count, max count, target size, cluster size, \
         cache clusters, processing unit",
    ),
    (Amount, "count, size, unit, number, num, day, hour, minute, second, week, month, year, ms, period, duration"),
    (Identifier, "id, arn, name, email, entity, object, uri, identifier, list"),
    (Description, "description, comment, note"),
    (
        Tags,
        "tag, tags all, label, default tags, freeform tags, defined tags, user labels, resource labels, \
         effective labels, terraform labels",
    ),
    (Preposition, "to, for, on, in, of, per, with"),
    (
        Other,
        "public key, private key, private dns, admin state, admin username, nat gateway, block device, cidr block, \
         log level, termination policies, scaling policies, lifecycle policies, role name, route table",
    ),
];

/// A value that turns a setting on or off.
pub fn is_on(value: &str) -> Option<bool> {
    match value.to_lowercase().as_str() {
        "true" | "on" | "yes" | "enable" | "enabled" | "active" | "required" | "enforced" | "always" => Some(true),
        "false" | "off" | "no" | "disable" | "disabled" | "inactive" | "optional" | "suspended" | "none" => Some(false),
        _ => None,
    }
}

/// Whether a value such as `Allow`, `deny(403)` or `deny-ssh` lets traffic or a request in.
pub fn allows(value: &str) -> Option<bool> {
    match value.split(|c: char| !c.is_alphabetic()).next()?.to_lowercase().as_str() {
        "allow" | "accept" | "permit" | "pass" => Some(true),
        "deny" | "block" | "drop" | "reject" => Some(false),
        _ => None,
    }
}

pub fn is_everything(value: &str) -> bool {
    matches!(value.to_lowercase().as_str(), "*" | "-1" | "all" | "any" | "internet")
}

/// How much a role or an audience lets in. Higher is more.
pub fn level(value: &str) -> Option<u8> {
    let of_word = |word: &str| match word {
        "none" | "private" | "deny" => Some(0),
        "read" | "reader" | "readonly" | "view" | "viewer" | "pull" | "guest" | "internal" => Some(1),
        "triage" | "reporter" | "member" => Some(2),
        "write" | "writer" | "push" | "edit" | "editor" | "contributor" | "developer" => Some(3),
        "maintain" | "maintainer" => Some(4),
        "admin" | "administrator" | "owner" | "root" | "superuser" | "sudo" => Some(5),
        _ => None,
    };
    of_word(&value.strip_prefix("roles/").unwrap_or(value).to_lowercase())
}

pub fn is_plain_protocol(value: &str) -> bool {
    matches!(value.to_lowercase().as_str(), "http" | "tcp" | "ftp" | "ldap" | "allow-all" | "http-only" | "plaintext")
}

/// What the words of one name mean.
#[derive(Clone, Copy)]
pub struct Name {
    /// One bit for each meaning.
    all: u64,
    pub first: Meaning,
    /// The last word that is no identifier and no amount.
    pub head: Meaning,
    /// If it names a setting that is on or off: the harmful state, and what that does.
    pub harmful_state: Option<(bool, Effect)>,
}

impl Name {
    pub fn of(name: &str) -> Self {
        // A large plan has the same few names a great many times.
        const MAX_CACHED: usize = 4096;
        thread_local!(static CACHE: RefCell<foldhash::HashMap<Box<str>, Name>> = RefCell::default());
        CACHE.with_borrow_mut(|cache| {
            cache.get(name).copied().unwrap_or_else(|| {
                if cache.len() == MAX_CACHED {
                    cache.clear();
                }
                *cache.entry(name.into()).or_insert(Self::read(name))
            })
        })
    }

    fn read(name: &str) -> Self {
        let meanings = meanings(name);
        let is_head = |one: &&Meaning| !matches!(one, Identifier | Amount | Preposition);
        Self {
            all: meanings.iter().fold(0, |all, one| all | 1 << *one as u64),
            first: meanings.first().copied().unwrap_or(Other),
            head: meanings.iter().rfind(is_head).or(meanings.last()).copied().unwrap_or(Other),
            harmful_state: harmful_state(&meanings),
        }
    }

    pub fn has(self, meaning: Meaning) -> bool {
        self.has_any(&[meaning])
    }

    pub fn has_any(self, meanings: &[Meaning]) -> bool {
        self.all & bits(meanings) != 0
    }

    pub fn has_only(self, meanings: &[Meaning]) -> bool {
        self.all & !bits(meanings) == 0
    }

    /// `tag` is a block of tags if it has inner values, and otherwise the tag of an image.
    pub fn is_descriptive(self, has_inner_values: bool) -> bool {
        self.head == Description || (self.has_only(&[Tags]) && self.has(Tags) && has_inner_values)
    }
}

fn bits(meanings: &[Meaning]) -> u64 {
    meanings.iter().fold(0, |all, one| all | 1 << *one as u64)
}

fn meanings(name: &str) -> Vec<Meaning> {
    static TABLE: LazyLock<HashMap<&str, Meaning>> = LazyLock::new(|| {
        WORDS.iter().flat_map(|(meaning, phrases)| phrases.split(", ").map(|phrase| (phrase, *meaning))).collect()
    });
    let find = |phrase: &str| TABLE.get(phrase).or_else(|| TABLE.get(phrase.strip_suffix('s')?)).copied();
    let name = heck::ToSnakeCase::to_snake_case(name);
    let (mut words, mut meanings) = (name.split('_').peekable(), Vec::new());
    while let Some(word) = words.next() {
        let pair = words.peek().and_then(|next| find(&format!("{word} {next}")));
        meanings.push(pair.inspect(|_| _ = words.next()).or_else(|| find(word)).unwrap_or(Other));
    }
    meanings
}

fn harmful_state(meanings: &[Meaning]) -> Option<(bool, Effect)> {
    let of_subject = |meaning: &Meaning| match meaning {
        Exposure => Some((true, Effect::OpensAccess)),
        Privacy => Some((false, Effect::OpensAccess)),
        Risk => Some((true, Effect::WeakensProtection)),
        Protection | Encryption | Tls | Logging | Retention => Some((false, Effect::WeakensProtection)),
        _ => None,
    };
    let has_subject = |part: &&[Meaning]| part.iter().any(|one| of_subject(one).is_some() || *one == Requirement);
    let part = meanings.split(|one| *one == Preposition).find(has_subject)?;
    let position = |wanted: &[Meaning]| part.iter().position(|one| wanted.contains(one));
    let at = position(&[Requirement])
        .or_else(|| position(&[Risk, Exposure]))
        .or_else(|| part.iter().rposition(|one| of_subject(one).is_some()))?;
    let (state, effect) = of_subject(&part[at]).unwrap_or((false, Effect::WeakensProtection));
    let negations = part[..at].iter().filter(|one| matches!(one, Negation | Denial)).count();
    let is_reversed = (negations + meanings.iter().filter(|one| **one == Off).count()) % 2 == 1;
    Some((state != is_reversed, effect))
}
