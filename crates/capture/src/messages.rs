//! The messages of a capture one by one, for work that needs more than a Profile holds.

use dnsgauge_profile::{Damage, Reading};
use xxhash_rust::xxh3::xxh3_64;

use crate::decoder::{Decoder, Ports};
use crate::error::ReadError;
use crate::input::{Input, Meter, discover, read_in_time_order};
use crate::payload::{Payload, Sink};

/// One DNS message, as far as it was captured.
pub struct RawMessage<'a> {
    /// Its bytes.
    pub data: &'a [u8],
    /// Whether it went over TCP.
    pub over_tcp: bool,
    /// A number that identifies the client's address.
    pub client: u64,
    /// A hash of both addresses and both ports.
    pub conversation: u64,
}

struct Each<F>(F);

impl<F: FnMut(RawMessage<'_>)> Sink for Each<F> {
    fn payload(&mut self, Payload { route, over_tcp, data, .. }: Payload<'_>) {
        let mut ends = [
            [route.source.0, route.source_port.into()],
            [route.destination.0, route.destination_port.into()],
        ];
        if data.get(2).is_some_and(|flags| flags & 0x80 != 0) {
            ends.reverse();
        }
        let conversation =
            xxh3_64(ends.map(|end| end.map(u64::to_le_bytes)).as_flattened().as_flattened());
        self.0(RawMessage { data, over_tcp, client: ends[0][0], conversation });
    }

    fn damage(&mut self, _: Damage) {}
}

/// Shows every message on these ports to `each`, in time order. Damage is not reported.
pub fn read_messages(
    inputs: &[Input],
    ports: &[u16],
    each: impl FnMut(RawMessage<'_>),
) -> Result<(), ReadError> {
    let meter = Meter::default();
    let found = discover(inputs, &meter, false)?.without_profiles()?;
    let (mut decoder, mut sink) = (Decoder::new(Ports(ports)), Each(each));
    read_in_time_order(found.captures, &meter, |captured| decoder.add(captured, &mut sink))?;
    decoder.flush(None, &mut sink, &mut Reading::default());
    Ok(())
}
