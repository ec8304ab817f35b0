//! Who gets in, and as what. A person is known by issuer and subject. An e-mail address only ever
//! claims an account that single sign-on has not been used for, and only if it is verified.

use serde_json::{Value};

use crate::analysis::vocabulary::{Role};
use crate::server::error::{Error, Result, line};
use crate::server::store::people::{Person, self};
use crate::server::store::{Conn};
use super::provider::{Claims};
use super::{Options, Provider};



fn refused(why: impl std::fmt::Display) -> Error {
    Error::Forbidden(format!("{why} Ask an administrator."))
}

pub async fn admit(conn: &mut Conn, provider: &Provider, claims: &Claims) -> Result<Person> {
    let options = &provider.options;
    let text = |claim| claims.get(claim).and_then(Value::as_str);
    let subject = format!("{} {}", provider.issuer, line("sub", text("sub").unwrap_or_default(), 255)?);
    let email = text("email").and_then(|email| line("email", email, 254).ok());
    let is_verified = match claims.get("email_verified") {
        // Some providers write it as a string.
        Some(said) => *said == true || said == "true",
        None => options.oidc_trust_email,
    };
    if !options.admits(email.as_deref().filter(|_| is_verified)) {
        return Err(refused(
            "Only verified e-mail addresses in certain domains may sign in here, and yours is not one.",
        ));
    }
    let by_groups = (!options.oidc_groups.is_empty()).then(|| {
        let role = options.role_of_groups(claims).or(options.oidc_default_role);
        role.ok_or_else(|| refused("You are in none of the groups that may use Driftline."))
    });
    let by_groups = by_groups.transpose()?;

    conn.lock_fleet().await?;
    let mut person = match people::with_subject(conn, &subject).await? {
        Some(person) => person,
        None => {
            let email =
                email.ok_or_else(|| refused("The provider gave no e-mail address; it needs the scope `email`."))?;
            if !is_verified {
                return Err(refused(format_args!("The provider does not say that {email} is verified.")));
            }
            let name = text("name").and_then(|name| line("name", name, 254).ok());
            newcomer(conn, provider, &email, name, by_groups.or(options.oidc_default_role)).await?
        }
    };
    if person.disabled {
        return Err(refused("Your account is disabled."));
    }
    (person.subject, person.role) = (Some(subject), by_groups.unwrap_or(person.role));
    people::save(conn, &person).await?;
    Ok(person)
}

async fn newcomer(
    conn: &mut Conn,
    provider: &Provider,
    email: &str,
    name: Option<String>,
    role: Option<Role>,
) -> Result<Person> {
    let taken = || refused(format_args!("The account of {email} belongs to another identity at the provider."));
    // After a move to another provider, the old subjects mean nothing.
    let is_of_this_issuer = |subject: &String| subject.split(' ').next() == Some(&provider.issuer);
    match (people::with_email(conn, email).await?, role) {
        (Some(person), _) if person.subject.as_ref().is_some_and(is_of_this_issuer) => Err(taken()),
        // An invitation without a name has the address for one.
        (Some(person), _) if person.name.eq_ignore_ascii_case(email) => {
            Ok(Person { name: name.unwrap_or(person.name), ..person })
        }
        (Some(person), _) => Ok(person),
        (None, Some(role)) => {
            people::create(conn, email, name.as_deref().unwrap_or(email), role).await?.ok_or_else(taken)
        }
        (None, None) => Err(refused(format_args!("{email} has not been invited."))),
    }
}

impl Options {
    fn admits(&self, verified_email: Option<&str>) -> bool {
        let own = verified_email.and_then(|email| email.rsplit_once('@')).map(|(_, domain)| domain);
        let is_own = |domain: &String| own.is_some_and(|own| own.eq_ignore_ascii_case(domain.trim()));
        self.oidc_domains.is_empty() || self.oidc_domains.iter().any(is_own)
    }

    /// The highest that any of the person's groups has.
    fn role_of_groups(&self, claims: &Claims) -> Option<Role> {
        let claim = claims.get(&self.oidc_groups_claim)?;
        let own = claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
        self.oidc_groups.iter().filter(|(group, _)| own.iter().any(|one| one == group)).map(|(_, role)| *role).max()
    }
}
