//! What the names of files say about their order and their content.

use crate::analysis::text::regex;

/// Sorts `9` before `10`.
pub fn sort_key(name: &str) -> String {
    regex!(r"\d+").replace_all(name, |number: &regex::Captures<'_>| format!("{:0>20}", &number[0])).into_owned()
}

pub fn says_apply(name: &str) -> bool {
    regex!("(?i)apply[^/]*$").is_match(name)
}

/// Keeps the order, but puts `02.apply.txt` just after `02.plan.json`.
pub fn plans_before_their_applies<T>(files: Vec<(String, T)>) -> Vec<(String, T)> {
    let stems: Vec<_> = files.iter().map(|(name, _)| regex!(r"\.[^./]*$").replace(name, "").into_owned()).collect();
    let plan_of = |at: usize| {
        let (head, tail) = stems[at].rsplit_once("apply")?;
        stems.iter().position(|stem| *stem == [head, "plan", tail].concat())
    };
    let mut numbered: Vec<_> = files.into_iter().enumerate().collect();
    numbered.sort_by_cached_key(|(at, _)| plan_of(*at).map_or((*at, false), |plan| (plan, true)));
    numbered.into_iter().map(|(_, file)| file).collect()
}
