//! Links to the audit log that can tell who changed an object. Driftline itself calls no cloud.

use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::json;

use super::observe::Drift;
use super::text::regex;

/// What a template can name between braces.
pub const FIELDS: [&str; 8] = ["id", "remote_id", "region", "project", "address", "workspace", "from", "to"];

/// A drift, and the times of the plans between which it came.
pub struct AuditQuery<'a> {
    pub drift: &'a Drift,
    pub workspace: &'a str,
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
}

fn encoded(text: &str) -> String {
    String::from_iter(url::form_urlencoded::byte_serialize(text.as_bytes())).replace('+', "%20")
}

impl AuditQuery<'_> {
    /// The log's name and the link. An administrator's `template` comes before those that are built in.
    pub fn link(&self, template: Option<&str>) -> Option<(&'static str, String)> {
        match (template, self.drift.address.implied_provider()) {
            (Some(template), _) => Some(("the audit log", self.filled(template)?)),
            (_, "aws" | "awscc") => Some(("CloudTrail", self.cloudtrail()?)),
            (_, "azurerm" | "azapi") => Some(("Azure's activity log", self.activity_log()?)),
            (_, "google") => Some(("Google's audit logs", self.logs_explorer()?)),
            _ => None,
        }
    }

    fn field(&self, name: &str) -> Option<String> {
        let (object, time) = (&self.drift.object, |at: DateTime<Utc>| at.to_rfc3339_opts(SecondsFormat::Millis, true));
        let part = |pattern: &regex::Regex| Some(pattern.captures(object.name()?)?[1].to_owned());
        match name {
            "id" => object.id.clone(),
            "remote_id" => object.name().map(String::from),
            "region" => part(regex!(r"^arn:[^:]*:[^:]*:([^:]+):")).or(object.region.clone()),
            "project" => object.project.clone().or(part(regex!(r"(?:^|/)projects/([^/]+)"))),
            "address" => Some(self.drift.address.to_string()),
            "workspace" => Some(self.workspace.into()),
            "from" => Some(time(self.from)),
            "to" => Some(time(self.to)),
            _ => None,
        }
    }

    /// `None` if the drift lacks a field that the template names.
    fn filled(&self, template: &str) -> Option<String> {
        let mut used =
            FIELDS.into_iter().map(|name| (name, format!("{{{name}}}"))).filter(|(_, mark)| template.contains(mark));
        used.try_fold(template.to_owned(), |link, (name, mark)| Some(link.replace(&mark, &encoded(&self.field(name)?))))
    }

    fn cloudtrail(&self) -> Option<String> {
        let (host, global) = match self.drift.object.name()?.split(':').nth(1) {
            Some("aws-us-gov") => ("console.amazonaws-us-gov.com", "us-gov-west-1"),
            Some("aws-cn") => ("console.amazonaws.cn", "cn-north-1"),
            _ => ("console.aws.amazon.com", "us-east-1"),
        };
        // A service without regions, such as IAM, logs in one region.
        let region = encoded(self.field("region").as_deref().unwrap_or(global));
        let events = self.filled("ResourceName={id}&StartTime={from}&EndTime={to}")?;
        Some(format!("https://{host}/cloudtrailv2/home?region={region}#/events?{events}"))
    }

    fn activity_log(&self) -> Option<String> {
        let id = self.field("id")?;
        let subscription = &regex!("(?i)^/subscriptions/([^/]+)").captures(&id)?[1];
        let query = json!({"query": {"searchString": id, "subscriptions": [subscription], "timeSpan": "3",
            "startTime": self.field("from"), "endTime": self.field("to")}});
        let blade = "https://portal.azure.com/#blade/Microsoft_Azure_ActivityLog/ActivityLogBlade/queryInputs";
        Some(format!("{blade}/{}", encoded(&query.to_string())))
    }

    fn logs_explorer(&self) -> Option<String> {
        let name = json!(self.field("id")?.rsplit('/').next()?);
        let query = encoded(&format!("logName:\"cloudaudit.googleapis.com\" protoPayload.resourceName:{name}"));
        let project = self.filled("?project={project}").unwrap_or_default();
        let times = self.filled("startTime={from};endTime={to}")?;
        Some(format!("https://console.cloud.google.com/logs/query;query={query};{times}{project}"))
    }
}

/// Fails unless a template makes a web link from known fields.
pub fn check_template(template: &str) -> Result<(), String> {
    let named = regex!(r"\{(\w+)\}").captures_iter(template).map(|found| found[1].to_owned());
    if let Some(name) = named.into_iter().find(|name| !FIELDS.contains(&name.as_str())) {
        return Err(format!("`{{{name}}}` is not a field. Use {}.", FIELDS.join(", ")));
    }
    match regex!(r"^https?://[^\s/]\S*$").is_match(template) {
        true => Ok(()),
        false => Err("The link must begin with https:// or http://, and have no spaces.".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::plan::Address;

    fn link(address: &str, id: &str, full_name: Option<&str>, template: Option<&str>) -> Option<String> {
        let object = serde_json::from_value(json!({"id": id, "full_name": full_name})).unwrap();
        let drift = Drift {
            address: Address::new(address),
            provider: String::new(),
            gone: true,
            attributes: Vec::new(),
            object,
            digests: [0; 2],
        };
        let [from, to] = [0, 60].map(|seconds| DateTime::from_timestamp(seconds, 0).unwrap());
        AuditQuery { drift: &drift, workspace: "a/b", from, to }.link(template).map(|(_, link)| link)
    }

    #[test]
    fn a_link_names_the_object_and_the_time_between_the_plans() {
        let group = link("aws_security_group.a", "sg-1", Some("arn:aws:ec2:eu-west-1:1:security-group/sg-1"), None);
        let times = "StartTime=1970-01-01T00%3A00%3A00.000Z&EndTime=1970-01-01T00%3A01%3A00.000Z";
        assert!(group.unwrap().ends_with(&format!("region=eu-west-1#/events?ResourceName=sg-1&{times}")));
        assert!(
            link("aws_iam_role.a", "ci", Some("arn:aws:iam::1:role/ci"), None).unwrap().contains("region=us-east-1")
        );
        assert!(link("azurerm_subnet.a", "/subscriptions/s1/x", None, None).unwrap().contains("%5B%22s1%22%5D"));
        let firewall = link("google_compute_firewall.a", "projects/shop/global/firewalls/ssh", None, None).unwrap();
        assert!(firewall.contains("%22ssh%22") && firewall.ends_with("?project=shop"), "{firewall}");
        assert_eq!(link("vault_policy.a", "x", None, None), None);
        let own = link("vault_policy.a", "a {to}&", None, Some("https://logs.example.com/?q={id}&in={workspace}"));
        assert_eq!(own.unwrap(), "https://logs.example.com/?q=a%20%7Bto%7D%26&in=a%2Fb");
        assert_eq!(link("vault_policy.a", "x", None, Some("https://logs.example.com/{region}")), None);
        assert!(check_template("javascript:alert(1)").is_err() && check_template("https://a.example/{who}").is_err());
    }
}
