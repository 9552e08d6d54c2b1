//! Where the server meets SK-DNSSEC. The protocol itself is in `dnsgauge_sk`.

use dnsgauge_sk::SkServer;
use dnsgauge_wire::{ExtendedError, Name, Query, Rcode, ResponseWriter, Transport, flag};
use dnsgauge_zone::answer::Authority;

use super::write::write;

/// What it takes to answer a query that has the SK-DNSSEC option.
pub struct SkZones<'a> {
    pub keys: &'a SkServer,
    /// Finds the zone with exactly this origin.
    pub find: &'a dyn Fn(Name<'_>) -> Option<&'a Authority>,
    pub minimal: bool,
}

impl SkZones<'_> {
    pub fn answer(
        &self,
        message: &[u8],
        query: &Query<'_>,
        writer: ResponseWriter<'_>,
        now: u32,
        out: &mut Vec<u8>,
    ) {
        let session = match self.keys.session(query, writer.transport, now) {
            Ok(session) => session,
            // An honest resolver retries over TCP, which has a limit of its own.
            Err(ExtendedError::TOO_MANY_REQUESTS) if writer.transport == Transport::Udp => {
                ResponseWriter { flags: flag::TC, ..writer }.write(query, [], out);
                return;
            }
            Err(reason) => return writer.fail(query, Rcode::REFUSED, reason, out),
        };
        let Some(zone) = (self.find)(session.zone) else {
            return writer.fail(query, Rcode::REFUSED, ExtendedError::NOT_AUTHORITATIVE, out);
        };
        let prepared = self.keys.answer(&session, zone, *query, message.len(), self.minimal, now);
        let signed = prepared.and_then(|it| {
            write(&it.answer, &it.query, ResponseWriter { sk: Some(&it.option), ..writer }, out);
            session.sign(message, out)
        });
        if signed.is_none() {
            writer.fail(query, Rcode::SERVFAIL, ExtendedError::CANNOT_SIGN, out);
        }
    }
}
