//! Turns a fit into layouts with whole counts.

use dnsgauge_logs::rssac002::BIN_BYTES;
use dnsgauge_profile::{Bytes, Delivery, Head, Layout, Leg, RrSet, Section, Tally};
use dnsgauge_wire::HEADER_BYTES;

use crate::answers::{Group, ZoneAnswers};
use crate::exchanges::{Answering, Client, Exchange, Typical};
use crate::fit::{BINS, Fit, Lean, bins};
use crate::layouts::Lists;

/// Every validator fetches the keys, though they may be too rare for a histogram to show. A plan
/// whose keys fit no message must not pass for lack of them.
const LEAST_SHARE_OF_KEYS: f64 = 0.002;

const LARGE_BUFFER: Bytes = Bytes(4096);

/// Exchanges with one layout.
pub(crate) struct Row<'a> {
    pub layout: Layout,
    pub tally: Tally,
    pub zone: Option<&'a ZoneAnswers>,
    pub dnssec_ok: bool,
}

/// A fit, with what it leaves to be assumed.
pub(crate) struct Mix<'a, 'zone> {
    pub fit: &'a Fit<'a>,
    pub answers: &'a [Typical<'zone>],
    pub answering: Answering,
    pub lean: Option<Lean>,
    pub is_udp_limit_shown: bool,
    pub ipv6_share: f64,
}

/// A number of exchanges that need not be whole.
#[derive(Clone, Copy)]
struct Share<'a> {
    exchange: &'a Exchange,
    delivery: Delivery,
    is_ipv6: bool,
    count: f64,
}

impl<'a, 'zone> Mix<'a, 'zone> {
    /// About `most` rows or fewer. Rarer exchanges are counted with the next larger one of their sort.
    pub fn rows(&self, most: usize, lists: &mut Lists) -> Vec<Row<'zone>> {
        let mut shares = self.shares();
        let sort =
            |it: &Share<'_>| (it.exchange.group, it.delivery, it.exchange.client, it.is_ipv6);
        shares.sort_by_key(|it| (sort(it), it.exchange.complete));
        let least = (shares.iter().map(|it| it.count).sum::<f64>() / most as f64).max(1.0);
        let (mut rows, mut carried) = (Vec::new(), 0.5);
        for alike in shares.chunk_by(|a, b| sort(a) == sort(b)) {
            // The commonest of those that are counted together stands for them.
            let mut commonest = None::<&Share<'_>>;
            for (index, share) in alike.iter().enumerate() {
                let leader = commonest.filter(|it| it.count > share.count).unwrap_or(share);
                (commonest, carried) = (Some(leader), carried + share.count);
                if carried >= least || index + 1 == alike.len() && carried >= 1.0 {
                    rows.push(self.row(leader, carried as u64, lists));
                    (commonest, carried) = (None, carried.fract());
                }
            }
        }
        rows.extend(self.fit.unreachable().map(|(bin, count)| self.unexplained(bin, count as u64)));
        rows
    }

    /// Pairs truncated replies with retries. An empty one does not show its answer, so it goes with
    /// any response over TCP whose answer is truncated to the same size.
    fn shares(&self) -> Vec<Share<'a>> {
        let all = Vec::from_iter(self.fit.exchanges.iter().map(|it| (it, self.fit.responses(it))));
        let mut by_bin = vec![[0.0f64; 2]; BINS];
        for (exchange, responses) in all.iter().filter(|it| it.0.udp.is_truncated) {
            let [truncated, over_tcp] = &mut by_bin[bins(exchange)[0]];
            *truncated += responses.udp;
            *over_tcp += responses.retries + responses.direct;
        }
        let mut shares = Vec::new();
        for (exchange, responses) in all {
            let (over_udp, paired) = match (exchange.udp.is_truncated, by_bin[bins(exchange)[0]]) {
                (true, [udp, tcp]) if udp > 0.0 && tcp > 0.0 => {
                    (Delivery::Truncated, [udp, tcp].map(|it| udp.min(tcp) / it))
                }
                (true, _) => (Delivery::Truncated, [0.0; 2]),
                (false, _) => (Delivery::Udp, [0.0; 2]),
            };
            let over_tcp = responses.retries + responses.direct;
            let counts = [
                (over_udp, responses.udp * (1.0 - paired[0])),
                (Delivery::Retried, over_tcp * paired[1]),
                (Delivery::Tcp, over_tcp * (1.0 - paired[1])),
            ];
            for (delivery, count) in counts {
                let families = [(false, 1.0 - self.ipv6_share), (true, self.ipv6_share)];
                let both = families.map(|(is_ipv6, share)| Share {
                    exchange,
                    delivery,
                    is_ipv6,
                    count: count * share,
                });
                shares.extend(both.into_iter().filter(|it| it.count > 0.0));
            }
        }
        self.add_keys(&mut shares);
        shares
    }

    fn add_keys(&self, shares: &mut Vec<Share<'a>>) {
        let is_keys = |it: &Exchange| it.group == Group::Dnskey && it.client > Client::Do512;
        let total: f64 = shares.iter().map(|it| it.count).sum();
        let keys: f64 = shares.iter().filter(|it| is_keys(it.exchange)).map(|it| it.count).sum();
        let count = (total * LEAST_SHARE_OF_KEYS).max(1.0).min(total) - keys;
        if let Some(exchange) = self.fit.exchanges.iter().find(|it| is_keys(it) && count > 0.0) {
            shares.iter_mut().for_each(|it| it.count *= 1.0 - count / total);
            let delivery =
                if exchange.udp.is_truncated { Delivery::Retried } else { Delivery::Udp };
            shares.push(Share { exchange, delivery, is_ipv6: false, count });
        }
    }

    fn row(&self, share: &Share<'_>, count: u64, lists: &mut Lists) -> Row<'zone> {
        let (&Share { exchange, delivery, is_ipv6, .. }, room) = (share, share.exchange.room);
        let typical = &self.answers[exchange.answer];
        let mut rrsets = typical.rrsets(exchange.client, &self.answering);
        let optional = match delivery {
            _ if typical.zone.is_none() => None,
            Delivery::Udp => {
                Some(rrsets.iter().filter(|it| it.purpose().is_optional()).copied().collect())
            }
            Delivery::Truncated => Some(rrsets.clone()),
            Delivery::Retried | Delivery::Tcp => None,
        };
        if matches!(delivery, Delivery::Udp | Delivery::Truncated) {
            let mut size = room.empty_reply();
            rrsets.retain(|set| {
                size += set.size();
                size <= exchange.udp.size
            });
        }
        let mut head = Head {
            leg: Leg::Upstream,
            kind: typical.answer.kind(),
            delivery,
            ipv6: is_ipv6,
            query: Some(room.empty_reply()),
            question: room.question,
            trailer: room.trailer,
            question_type: typical.answer.question_type,
            truncated: if delivery == Delivery::Retried { exchange.udp.size } else { Bytes(0) },
            optional: optional.map(|rrsets| lists.key(rrsets)),
            ..Head::default()
        };
        if delivery != Delivery::Tcp {
            let (edns_size, server_limit) = self.limits(exchange);
            (head.edns_size, head.server_limit) = (Some(edns_size), server_limit);
        }
        let layout = Layout { head, rrsets };
        let sent = match delivery {
            Delivery::Udp | Delivery::Truncated => exchange.udp.size,
            Delivery::Retried | Delivery::Tcp => exchange.complete + head.truncated,
        };
        let tally = Tally { count, bytes: sent.count() * count, combined: 0 };
        Row { layout, tally, zone: typical.zone, dnssec_ok: exchange.client.dnssec_ok() }
    }

    /// The client's EDNS buffer size and the server's UDP limit. A response that fitted shows only
    /// that both are at least its size.
    fn limits(&self, exchange: &Exchange) -> (Bytes, Bytes) {
        let (edns_size, limit) = (exchange.client.edns_size(), self.answering.udp_limit);
        match self.lean {
            _ if exchange.udp.is_truncated || edns_size == Bytes::CLASSIC_UDP => (edns_size, limit),
            Some(Lean::FewerFallbacks) if self.is_udp_limit_shown => (LARGE_BUFFER, limit),
            Some(Lean::FewerFallbacks) => (LARGE_BUFFER, LARGE_BUFFER),
            Some(Lean::MoreFallbacks) => (Bytes::DEFAULT_UDP.max(exchange.udp.size), limit),
            None => (edns_size, limit),
        }
    }

    /// Responses of a size that no answer has, such as those of zone transfers. No plan changes them.
    fn unexplained(&self, bin: usize, count: u64) -> Row<'zone> {
        let (first, half) = ((bin % BINS) as u32 * u32::from(BIN_BYTES), u32::from(BIN_BYTES / 2));
        let question = Bytes::of(HEADER_BYTES);
        let data = Bytes(first + half) - question;
        let head = Head {
            leg: Leg::Upstream,
            delivery: if bin < BINS { Delivery::Udp } else { Delivery::Tcp },
            question,
            edns_size: (bin < BINS).then_some(LARGE_BUFFER),
            server_limit: self.answering.udp_limit,
            ..Head::default()
        };
        let rrset = RrSet { required: true, section: Section::Answer, data, ..RrSet::default() };
        let layout = Layout { head, rrsets: vec![rrset] };
        let tally = Tally { count, bytes: layout.size().count() * count, combined: 0 };
        Row { layout, tally, zone: None, dnssec_ok: false }
    }
}
