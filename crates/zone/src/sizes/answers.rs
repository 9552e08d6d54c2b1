//! The sizes of a zone's answers, and the share of them that a server truncates.

use std::collections::BTreeMap;

use dnsgauge_profile::Bytes;
use dnsgauge_software::Server;
use serde::Serialize;

use super::keys::KeySet;
use super::ladders::PerResponse;
use super::layout::{Answering, Layout};
use super::questions::Asked;
use crate::answer::Ending;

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

/// Each distinct layout of a zone's answers, with the questions that have it.
pub(super) struct Layouts(pub Vec<(Layout, Asked)>);

impl Layouts {
    pub fn sizes<'a>(
        &'a self,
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
        let signatures = keys.signatures();
        let of_kind = |(ending, kind)| {
            let rows_of = |answering: Answering| {
                let layouts = self.0.iter().filter(|(layout, _)| layout.ending == ending);
                let row = |(layout, asked): &'a (Layout, Asked)| {
                    Row::of(layout, asked, signatures, once, udp_limit, answering)
                };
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
        signatures: [(u64, u64); 2],
        once: PerResponse,
        udp_limit: u64,
        answering: Answering,
    ) -> Self {
        let room = layout.room(Bytes::of(udp_limit as usize));
        let (mut parts, room) = once.add_to(layout.parts(signatures, answering), room);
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
