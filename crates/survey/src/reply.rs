//! A response, together with the query that it answers.

use dnsgauge_wire::{
    HEADER_BYTES, NameBuf, Query, RECORD_FIELDS_BYTES, Rcode, Response, Section, Type, flag,
    read_name, read_u16, skip_name,
};

/// A response that matches its query.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The query as it was sent.
    pub query: Vec<u8>,
    /// The response as it came.
    pub message: Vec<u8>,
    /// What the response holds.
    pub response: Response,
}

impl Reply {
    /// Returns `None` unless the message is a well-formed response with the query's ID and question
    /// (RFC 5452 §9.1). The socket has already matched the addresses and ports.
    pub fn to(query: &[u8], message: &[u8]) -> Option<Self> {
        let (asked, response) = (Query::read(query)?.ok()?, Response::read(message)?);
        let is_same_question = match &response.question {
            Some((name, rtype)) => name.name() == asked.name && *rtype == asked.rtype,
            // Some servers send only a header with an error.
            None => [Rcode::FORMERR, Rcode::NOTIMP, Rcode::REFUSED].contains(&response.rcode),
        };
        let is_response = response.has(flag::QR) && !response.has(flag::OPCODE);
        (is_response && response.id == asked.id && is_same_question).then(|| Self {
            query: query.into(),
            message: message.into(),
            response,
        })
    }

    /// Whether TC is set.
    pub fn is_truncated(&self) -> bool {
        self.response.has(flag::TC)
    }

    /// Whether it says what there is, or that there is nothing, as opposed to an error.
    pub(crate) fn is_answer(&self) -> bool {
        matches!(self.response.rcode, Rcode::NOERROR | Rcode::NXDOMAIN)
    }

    /// The section, the owner and the type of each RRset, in the order of the message.
    pub fn rrsets_in_order(&self) -> Vec<(Section, NameBuf, Type)> {
        let mut sets = Vec::new();
        for record in self.records().filter(|it| it.2 != Type::RRSIG && !it.2.is_meta()) {
            if !sets.contains(&record) {
                sets.push(record);
            }
        }
        sets
    }

    /// The same of each record, as far as they can be read.
    pub(crate) fn records(&self) -> impl Iterator<Item = (Section, NameBuf, Type)> {
        let message = &self.message[..];
        let count = move |at| usize::from(read_u16(message, at).unwrap_or(0));
        let sections = [(Section::Answer, 6), (Section::Authority, 8), (Section::Additional, 10)];
        let sections =
            sections.into_iter().flat_map(move |it| std::iter::repeat_n(it.0, count(it.1)));
        let start = skip_name(message, HEADER_BYTES).map_or(message.len(), |end| end + 4);
        sections.scan(start, move |at, section| {
            let (owner, end) = read_name(message, *at)?;
            let fields_end = end + RECORD_FIELDS_BYTES;
            *at = fields_end + usize::from(read_u16(message, fields_end - 2)?);
            Some((section, owner, Type(read_u16(message, end)?)))
        })
    }
}
