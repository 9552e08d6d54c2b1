//! One row for each prefix with clients that never retry over TCP.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::net::IpAddr;
use std::time::Duration;

use dnsgauge_profile::{Delivery, Timestamp};
use dnsgauge_traffic::Exchange;
use ipnet::IpNet;

use super::cell::Cell;

/// The lengths of the prefixes, for IPv4 and IPv6.
const PREFIXES: [u8; 2] = [24, 48];

/// The retry of a reply that is this close to the end of the capture may yet have come.
const GRACE: Duration = Duration::from_millis(500);

const MAX_CLIENTS: usize = 2_000_000;

/// What one client, or all of a prefix that never use TCP, asked.
#[derive(Clone, Default)]
struct Asked {
    clients: i64,
    exchanges: i64,
    /// The replies that are truncated, today and under each plan.
    truncated: Vec<i64>,
    first_truncated: Option<Timestamp>,
    uses_tcp: bool,
}

#[derive(Default)]
pub struct ClientsWithoutTcp {
    clients: HashMap<IpAddr, Asked>,
    end: Timestamp,
}

impl ClientsWithoutTcp {
    /// The columns, for these prefixes of the columns of today and of each plan.
    pub fn columns<'a>(plans: impl Iterator<Item = &'a str>) -> Vec<(String, Cell)> {
        let counts = ["clients", "exchanges"].map(String::from).into_iter();
        let counts = counts.chain(plans.map(|plan| format!("{plan}_lost")));
        let prefix = [("prefix".into(), Cell::Text(None))].into_iter();
        let others = ("others_use_tcp".into(), Cell::Flag(false));
        prefix.chain(counts.map(|name| (name, Cell::Number(None)))).chain([others]).collect()
    }

    /// Takes an exchange, with whether it is truncated today and under each plan.
    pub fn add(&mut self, it: &Exchange, fallbacks: impl Iterator<Item = bool>) -> io::Result<()> {
        let head = it.layout.layout.head;
        self.end = self.end.max(it.time);
        let Some(address) = it.client.filter(|_| !head.own_query) else { return Ok(()) };
        let client = self.clients.entry(address).or_default();
        client.exchanges += 1;
        client.uses_tcp |= matches!(head.delivery, Delivery::Tcp | Delivery::Retried);
        if head.delivery == Delivery::Truncated {
            client.first_truncated =
                Some(client.first_truncated.map_or(it.time, |first| first.min(it.time)));
        }
        client.add_truncated(fallbacks.map(i64::from));
        if self.clients.len() > MAX_CLIENTS {
            return Err(io::Error::other(
                "there are over 2,000,000 clients; export fewer captures at a time",
            ));
        }
        Ok(())
    }

    /// The prefixes, first those that lose most under the last plan.
    pub fn rows(self) -> impl Iterator<Item = Vec<Cell>> {
        let mut prefixes: BTreeMap<IpNet, Asked> = BTreeMap::new();
        for (address, client) in self.clients {
            let prefix = IpNet::new_assert(address, PREFIXES[usize::from(address.is_ipv6())]);
            let sum = prefixes.entry(prefix.trunc()).or_default();
            sum.uses_tcp |= client.uses_tcp;
            if !client.uses_tcp
                && client.first_truncated.is_some_and(|it| it.after(GRACE) <= self.end)
            {
                (sum.clients, sum.exchanges) = (sum.clients + 1, sum.exchanges + client.exchanges);
                sum.add_truncated(client.truncated.into_iter());
            }
        }
        let mut prefixes = Vec::from_iter(prefixes.into_iter().filter(|it| it.1.clients > 0));
        prefixes.sort_by_key(|it| std::cmp::Reverse(it.1.truncated.last().copied()));
        prefixes.into_iter().map(|(prefix, it)| {
            let counts = [it.clients, it.exchanges].into_iter().chain(it.truncated);
            let prefix = [Cell::Text(Some(prefix.to_string()))].into_iter();
            prefix
                .chain(counts.map(|it| Cell::Number(Some(it))))
                .chain([Cell::Flag(it.uses_tcp)])
                .collect()
        })
    }
}

impl Asked {
    fn add_truncated(&mut self, counts: impl Iterator<Item = i64>) {
        for (index, count) in counts.enumerate() {
            self.truncated.resize(self.truncated.len().max(index + 1), 0);
            self.truncated[index] += count;
        }
    }
}
