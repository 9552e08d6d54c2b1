//! The messages of captures themselves, for work that a Profile does not hold enough for.

use dnsgauge_profile::{Damage, Reading};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Cause, ReadError};
use crate::input::{Input, Meter, discover, read_in_time_order};
use crate::network::{Network, Payload, Sink};

/// One DNS message, as far as it was captured.
pub struct RawMessage<'a> {
    /// Its bytes.
    pub data: &'a [u8],
    /// How it was sent.
    pub over_tcp: bool,
    /// Stands for the address that asks.
    pub client: u64,
    /// Stands for both addresses and ports.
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

/// Shows every message on these ports to `each`, in time order. [`read`](crate::read) reports damage.
pub fn read_messages(
    inputs: &[Input],
    ports: &[u16],
    each: impl FnMut(RawMessage<'_>),
) -> Result<(), ReadError> {
    let meter = Meter::default();
    let found = discover(inputs, &meter, false)?;
    if let Some(profile) = found.profiles.first() {
        return Err(Cause::NoMessages.of(&profile.name));
    }
    let (mut network, mut sink) =
        (Network::new(if ports.is_empty() { vec![53] } else { ports.into() }), Each(each));
    read_in_time_order(found.captures, &meter, |captured| network.add(captured, &mut sink))?;
    network.finish(&mut sink, &mut Reading::default());
    Ok(())
}
