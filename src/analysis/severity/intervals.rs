//! Address ranges and port ranges.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;

use super::words::Meaning::{Port, Protocol, Source};
use super::words::{self, Name};
use crate::analysis::plan::value::scalar_text;

/// The first and the last number of a range. IPv6 addresses have `true`, so that the two families never overlap.
pub type Interval = ((bool, u128), (bool, u128));

const ALL_PORTS: Interval = ((false, 0), (false, 65_535));

/// Sorted, and with neighbours joined.
pub struct Intervals(Vec<Interval>);

impl Intervals {
    pub fn new(all: impl IntoIterator<Item = Interval>) -> Self {
        let mut all = Vec::from_iter(all);
        all.sort_unstable();
        all.dedup_by(|(start, end), (_, joined)| {
            let touches = *start <= (joined.0, joined.1.saturating_add(1));
            *joined = if touches { (*joined).max(*end) } else { *joined };
            touches
        });
        Self(all)
    }

    pub fn covers(&self, (start, end): Interval) -> bool {
        self.0[..self.0.partition_point(|one| one.0 <= start)].last().is_some_and(|one| one.1 >= end)
    }
}

/// The addresses of `10.0.0.0/8` or `203.0.113.7`, and whether those are all that there are.
pub fn addresses(text: &str) -> Option<(Interval, bool)> {
    let network: IpNet = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).ok()?;
    let number = |address| match address {
        IpAddr::V4(address) => (false, address.to_bits().into()),
        IpAddr::V6(address) => (true, address.to_bits()),
    };
    Some(((number(network.network()), number(network.broadcast())), network.prefix_len() == 0))
}

/// The ports to which a rule applies.
pub fn ports(rule: &Value) -> Vec<Interval> {
    let number = |text: &str| Some((false, text.trim().parse().ok()?));
    let range = |value: &Value| match &*scalar_text(value)? {
        text if words::is_everything(text) => Some(ALL_PORTS),
        text => text.split_once('-').map_or_else(|| number(text).zip(number(text)), |(a, b)| number(a).zip(number(b))),
    };
    let (mut bounds, mut ports) = (Vec::new(), Vec::new());
    for (key, value) in rule.as_object().into_iter().flatten() {
        let name = Name::of(key);
        let is_bound = ["from", "to", "min", "max"].iter().any(|word| key.split('_').any(|own| own == *word));
        if name.head == Protocol && range(value) == Some(ALL_PORTS) {
            return vec![ALL_PORTS];
        } else if name.has(Port) && !name.has(Source) {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            if is_bound { &mut bounds } else { &mut ports }.extend(items.iter().filter_map(range));
        }
    }
    ports.extend(bounds.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))));
    ports
}

/// Such as "port 22", "ports 80 to 90" or "all ports".
pub fn describe_ports(ports: &[Interval]) -> Option<String> {
    Some(match ports {
        [] => return None,
        _ if ports.contains(&ALL_PORTS) => "all ports".into(),
        [((_, first), (_, last))] if first == last => format!("port {first}"),
        [((_, first), (_, last))] => format!("ports {first} to {last}"),
        _ => "several ports".into(),
    })
}
