//! A notice in words, for every kind of channel.

use crate::analysis::text::{code, counted, some_names};
use crate::analysis::vocabulary::{Category, Severity};
use crate::clock;
use crate::server::store::channels::DigestPeriod;
use crate::server::store::notices::{About, Digest, Drifted, Hazard, Notice, NoticeContent, NoticeTopic};

/// The most notices that a message shows in full.
const MAX_PARAGRAPHS: usize = 10;
const MAX_ITEMS: usize = 12;

/// In its lines and items, text between backticks is code.
pub struct Paragraph<'a> {
    /// The words before the workspace's name, which link to `path`.
    pub lead: &'static str,
    pub path: String,
    pub workspace: &'a str,
    pub lines: Vec<String>,
    /// Each with the path that it links to, if any.
    pub items: Vec<(String, Option<String>)>,
    /// How many items there are, including those left out.
    pub total: usize,
}

/// The most urgent of a batch of notices.
pub fn most_urgent(due: &[Notice]) -> Vec<&Notice> {
    let mut due = Vec::from_iter(due);
    due.sort_by_key(|notice| (notice.news.topic, !notice.news.has_high_drift()));
    due.truncate(MAX_PARAGRAPHS);
    due
}

impl NoticeContent {
    fn lead(&self) -> &'static str {
        match self.topic {
            NoticeTopic::Hazard => "Hazard in",
            NoticeTopic::Drift => "Changed outside Terraform in",
            NoticeTopic::FailedApply => "An apply failed in",
            NoticeTopic::Waiting => "A change waits for an apply in",
            NoticeTopic::Failing => "Plans fail in",
            NoticeTopic::Regressed => "Regressed in",
            NoticeTopic::New => "New problem in",
            NoticeTopic::Spreading => "Spreading to",
            NoticeTopic::Silent => "No plans from",
            NoticeTopic::Recovered => "Plans pass again in",
            NoticeTopic::Digest => match self.about {
                About::Digest(Digest { period: DigestPeriod::Daily, .. }) => "Daily digest of",
                _ => "Weekly digest of",
            },
        }
    }

    fn gist(&self) -> String {
        match &self.about {
            About::Problem { title, .. } => title.clone(),
            About::Hazards { count, .. } => counted(*count, "hazardous change"),
            About::Drift { first, .. } if first.len() == 1 => first[0].title.clone(),
            About::Drift { count, .. } => counted(*count, "resource"),
            About::Workspace { since, .. } => {
                let since = clock::moment(*since).format("%-d %b %Y, %H:%M UTC");
                match self.topic {
                    NoticeTopic::Silent => format!("The last one was made on {since}"),
                    NoticeTopic::FailedApply => format!("It failed on {since}"),
                    NoticeTopic::Waiting => format!("It was first planned on {since}"),
                    NoticeTopic::Recovered => format!("They had failed since {since}"),
                    _ => format!("The first failed on {since}"),
                }
            }
            About::Digest(digest) => {
                let of = |category| digest.plans.get(&category).unwrap_or(&0);
                let (all, clean) = (digest.plans.values().sum::<i64>(), of(Category::Clean) + of(Category::Edits));
                format!("{}, {clean} of them clean or with only edits", counted(all, "plan"))
            }
        }
    }

    /// A one-line summary without markup.
    pub fn headline(&self) -> String {
        let others = if self.others.count > 0 { format!(" and {} more", self.others.count) } else { String::new() };
        format!("{} {}{others}: {}", self.lead(), self.workspace, self.gist().replace('`', ""))
    }
}

impl Notice {
    /// The path of the page that the notice links to.
    pub fn path(&self) -> String {
        match (&self.news.about, self.run_id) {
            (About::Problem { id, .. }, _) => format!("/problems/{id}"),
            (About::Workspace { id, .. }, _) if self.news.topic == NoticeTopic::Silent => format!("/workspaces/{id}"),
            (About::Digest(Digest { team: Some(team), .. }), _) => {
                format!("/?team={}", String::from_iter(url::form_urlencoded::byte_serialize(team.as_bytes())))
            }
            (_, Some(run)) => format!("/runs/{run}"),
            (_, None) => "/".into(),
        }
    }

    pub(super) fn paragraph(&self) -> Paragraph<'_> {
        let news = &self.news.0;
        let (mut lines, mut items, total): (_, Vec<_>, _) = match &news.about {
            About::Problem { title, pattern, cause, confidence, workspaces, .. } => {
                let (pattern, cause) = (pattern.label(), cause.label().to_lowercase());
                let facts = format!("{pattern} · {cause} · {confidence} · {}", counted(*workspaces, "workspace"));
                (vec![title.clone(), facts], Vec::new(), 0)
            }
            About::Hazards { first, count } => (Vec::new(), first.iter().map(hazard).collect(), *count),
            About::Drift { first, count } => (Vec::new(), first.iter().map(drifted).collect(), first.len().max(*count)),
            About::Workspace { .. } => (vec![news.gist() + "."], Vec::new(), 0),
            About::Digest(digest) => {
                let alerts = digest.alerts.iter().flat_map(|group| &group.items);
                let items = alerts.map(|one| (format!("{}: {}.", code(&one.workspace), one.title), Some(one.path())));
                let total = digest.alerts.iter().map(|group| group.total as usize).sum();
                ([news.gist() + "."].into_iter().chain(figures(digest)).collect(), items.collect(), total)
            }
        };
        if news.others.count > 0 {
            let names = Vec::from_iter(news.others.first.iter().take(8).map(|(name, _)| name.clone()));
            let which = if names.len() < news.others.count { ", among them" } else { ":" };
            lines.push(format!(
                "Also in {}{which} {}.",
                counted(news.others.count, "more workspace"),
                some_names(&names, 8)
            ));
        }
        items.truncate(MAX_ITEMS);
        Paragraph { lead: news.lead(), path: self.path(), workspace: &news.workspace, lines, items, total }
    }
}

fn hazard(hazard: &Hazard) -> (String, Option<String>) {
    (
        format!("{} {}. {}", hazard.action.label(), code(&hazard.address), hazard.note.as_deref().unwrap_or_default()),
        None,
    )
}

fn drifted(drift: &Drifted) -> (String, Option<String>) {
    let outlook = if drift.reverts == Some(true) { " The next apply would undo it." } else { "" };
    let severity = if drift.severity == Severity::High { "High severity: " } else { "" };
    (format!("{severity}{}.{outlook}", drift.title), Some(format!("/drift/{}", drift.id)))
}

fn figures(digest: &Digest) -> [String; 2] {
    let Digest { new_drift, new_problems, fixed_problems, open_problems, alerts, .. } = digest;
    let waiting = Vec::from_iter(alerts.iter().map(|group| group.counted()));
    [
        format!(
            "New drift: {new_drift}. Problems: {new_problems} new or back, {fixed_problems} fixed, {open_problems} open."
        ),
        if waiting.is_empty() { "Nothing needs attention.".into() } else { format!("Now: {}.", waiting.join(", ")) },
    ]
}
