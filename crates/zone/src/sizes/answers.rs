//! The sizes of a zone's answers, and the share of them that a server truncates.

use std::collections::BTreeMap;

use dnsgauge_profile::Bytes;
use dnsgauge_software::Server;
use dnsgauge_wire::{Name, NameBuf, Type};
use rayon::prelude::*;
use serde::Serialize;

use super::keys::KeySet;
use super::ladders::PerResponse;
use super::layout::{Answering, Layout};
use crate::answer::{Authority, Ending, Style};
use crate::{Node, Status};

/// The number of non-existent names that are tried below the apex. At most as many again are tried
/// below other names.
const MISSING_NAMES: usize = 500;
const MISSING_LABEL_BYTES: usize = 10;

/// One kind of answer under one plan.
#[derive(Clone, Debug, Serialize)]
pub struct AnswerSizes {
    /// `positive`, `referral`, `nodata` or `nxdomain`.
    pub kind: &'static str,
    /// The number of questions that were tried.
    pub questions: u64,
    /// The mean size of the complete answer.
    pub mean_bytes: f64,
    /// A question with the smallest answer.
    pub smallest: Example,
    /// A question with an answer of the median size.
    pub median: Example,
    /// A question with the largest answer.
    pub largest: Example,
    /// The share whose required records exceed the UDP limit.
    pub share_truncated: f64,
    /// The same share for each server with its default settings. It is empty if a server was named.
    pub share_truncated_by_server: BTreeMap<&'static str, f64>,
    /// The share that is truncated and would fit without its signatures. If no server was named, it
    /// is the largest share of any.
    pub share_moved_to_tcp: f64,
    /// The share whose required records exceed 65,535 bytes.
    pub share_undeliverable: f64,
}

/// A question, with the size of its complete answer.
#[derive(Clone, Debug, Serialize)]
pub struct Example {
    /// The QNAME.
    pub name: String,
    /// The QTYPE.
    #[serde(rename = "type")]
    pub rtype: String,
    /// The size of the complete answer.
    pub bytes: u64,
    /// The size without the records that the server leaves out rather than set TC.
    pub required_bytes: u64,
}

/// The number of questions whose answers have one layout, and the first of those questions.
type Asked = (u64, NameBuf, Type);

/// The questions that were tried, grouped by the layout of their answers.
#[derive(Default)]
pub(super) struct Layouts(BTreeMap<Layout, Asked>);

impl Layouts {
    /// Asks for every RRset and delegation of these nodes, and for one absent type at each.
    pub fn of_names(authority: &Authority, nodes: &[Node], style: Style) -> Self {
        let parts = nodes.par_iter().filter(is_asked).fold(Self::default, |mut layouts, node| {
            let present = node
                .sets()
                .iter()
                .map(|set| set.rtype)
                .filter(|_| node.status == Status::Authoritative);
            let present = present.filter(|&it| {
                !matches!(it, Type::DNSKEY | Type::NSEC | Type::NSEC3 | Type::NSEC3PARAM)
            });
            let missing =
                [Type::AAAA, Type::TXT, Type::HINFO].into_iter().find(|&it| node.get(it).is_none());
            // Clients ask for names that the wildcard matches, whose answers also need a proof.
            let parent = node.name().parent().filter(|_| node.name().is_wildcard());
            let matched = parent.and_then(|parent| parent.child(&[b'w'; MISSING_LABEL_BYTES]));
            let name = matched.as_ref().map_or(node.name(), NameBuf::name);
            present.chain(missing).for_each(|rtype| layouts.ask(authority, name, rtype, style));
            layouts
        });
        parts.reduce(Self::default, Self::join)
    }

    /// Asks for names that do not exist, below the apex and below other names.
    pub fn add_missing_names(&mut self, authority: &Authority, style: Style) {
        let nodes = authority.zone().nodes();
        let mut random = fastrand::Rng::with_seed(1);
        let others = Vec::from_iter(
            nodes
                .iter()
                .skip(1)
                .filter(is_asked)
                .filter(|node| node.status == Status::Authoritative),
        );
        let others = others.iter().step_by(others.len() / MISSING_NAMES + 1).copied();
        for parent in std::iter::repeat_n(&nodes[0], MISSING_NAMES).chain(others) {
            let label = Vec::from_iter(
                std::iter::repeat_with(|| random.u8(b'a'..=b'z')).take(MISSING_LABEL_BYTES),
            );
            parent
                .name()
                .child(&label)
                .iter()
                .for_each(|name| self.ask(authority, name.name(), Type::A, style));
        }
    }

    fn ask(&mut self, authority: &Authority, name: Name<'_>, rtype: Type, style: Style) {
        let answer = authority.answer(name, rtype, style);
        let layout = Layout::of(&answer, (name, rtype), authority.zone().origin());
        self.0.entry(layout).or_insert_with(|| (0, name.to_buf(), rtype)).0 += 1;
    }

    pub fn join(mut self, other: Self) -> Self {
        for (layout, (count, name, rtype)) in other.0 {
            self.0.entry(layout).or_insert((0, name, rtype)).0 += count;
        }
        self
    }

    pub fn sizes(
        &self,
        keys: &KeySet<'_>,
        once: PerResponse,
        udp_limit: u64,
        server: Option<&Server>,
    ) -> Vec<AnswerSizes> {
        let kinds = [
            (Ending::Positive, "positive"),
            (Ending::Referral, "referral"),
            (Ending::NoData, "nodata"),
            (Ending::NxDomain, "nxdomain"),
        ];
        let of_kind = |(ending, kind)| {
            let rows_of = |answering: Answering| {
                let layouts = self.0.iter().filter(|(layout, _)| layout.ending == ending);
                let row =
                    |(layout, asked)| Row::of(layout, asked, keys, once, udp_limit, answering);
                Vec::from_iter(layouts.map(row))
            };
            let others = Server::authoritative().filter(|_| server.is_none());
            let by_server = others.map(|it| (it.name, rows_of(Answering::of(Some(it))))).collect();
            AnswerSizes::of(kind, rows_of(Answering::of(server)), udp_limit, by_server)
        };
        kinds.into_iter().filter_map(of_kind).collect()
    }
}

/// The answers of one layout, as one server sends them under one plan.
struct Row<'a> {
    bytes: u64,
    required_bytes: u64,
    /// Whether it is truncated, and would fit without its signatures.
    is_moved_to_tcp: bool,
    asked: &'a Asked,
}

impl<'a> Row<'a> {
    fn of(
        layout: &Layout,
        asked: &'a Asked,
        keys: &KeySet<'_>,
        once: PerResponse,
        udp_limit: u64,
        answering: Answering,
    ) -> Self {
        let room = layout.room(Bytes::of(udp_limit as usize));
        let (mut parts, room) = once.add_to(layout.parts(keys, answering), room);
        let bytes = room.complete(&parts).count();
        let required_bytes = answering.rules.required_size(&parts, room).count();
        parts.iter_mut().for_each(|part| part.signatures = Bytes(0));
        let is_moved_to_tcp = required_bytes > udp_limit
            && answering.rules.required_size(&parts, room).count() <= udp_limit;
        Self { bytes, required_bytes, is_moved_to_tcp, asked }
    }
}

impl AnswerSizes {
    /// Sums up the rows of one kind of answer. Returns `None` if there are none.
    fn of(
        kind: &'static str,
        mut rows: Vec<Row<'_>>,
        udp_limit: u64,
        by_server: Vec<(&'static str, Vec<Row<'_>>)>,
    ) -> Option<Self> {
        rows.sort_by_key(|row| (row.bytes, row.required_bytes));
        let questions: u64 = rows.iter().map(|row| row.asked.0).sum();
        let mean = |rows: &[Row<'_>], of: &dyn Fn(&Row<'_>) -> u64| {
            rows.iter().map(|row| of(row) as f64 * row.asked.0 as f64).sum::<f64>()
                / questions as f64
        };
        let at_rank = |rank: u64| {
            let mut passed = 0;
            let &Row { bytes, required_bytes, asked: (_, name, rtype), .. } =
                rows.iter().find(|row| {
                    passed += row.asked.0;
                    passed >= rank
                })?;
            Some(Example {
                name: name.to_string(),
                rtype: rtype.to_string(),
                bytes,
                required_bytes,
            })
        };
        let truncated = |rows| mean(rows, &|row| (row.required_bytes > udp_limit).into());
        let moved = |rows| mean(rows, &|row| row.is_moved_to_tcp.into());
        Some(Self {
            kind,
            questions,
            mean_bytes: mean(&rows, &|row| row.bytes),
            smallest: at_rank(1)?,
            median: at_rank(questions.div_ceil(2))?,
            largest: at_rank(questions)?,
            share_truncated: truncated(&rows),
            share_truncated_by_server: by_server
                .iter()
                .map(|it| (it.0, truncated(&it.1)))
                .collect(),
            share_moved_to_tcp: by_server
                .iter()
                .map(|it| moved(&it.1))
                .fold(moved(&rows), f64::max),
            share_undeliverable: mean(&rows, &|row| (row.required_bytes > u16::MAX.into()).into()),
        })
    }
}

fn is_asked(node: &&Node) -> bool {
    node.status != Status::Occluded && !node.is_hashed()
}
