//! Finds the parts of a capture that are sampled, when the rest is whole.
//!
//! A sample has few messages, so it hardly shows in the totals. Each captured machine's traffic is
//! therefore judged in blocks of one second.

use dnsgauge_capture::Address;
use dnsgauge_profile::{Leg, Pairing, PerLeg, Timestamp};

/// Machines are told apart by a hash of their address, of this many bits.
const ADDRESS_BITS: u32 = 8;

/// A query is known to be unanswered up to two minutes after it was sent.
const OPEN_BLOCKS: usize = 128;

/// Blocks are joined until they hold this many responses, and then judged together.
const LEAST_RESPONSES: u64 = 50;

/// A part is sampled if over one in this many of both its queries and its responses are unpaired.
const UNPAIRED_ONE_IN: u64 = 4;

#[derive(Clone, Default)]
struct Machine {
    /// Each with its second. It is empty until the first message.
    open: Vec<(u64, Pairing)>,
    /// The closed blocks that are too few to judge yet.
    joined: Pairing,
}

pub struct SampledParts {
    machines: PerLeg<Vec<Machine>>,
    sampled: PerLeg<Pairing>,
}

impl SampledParts {
    pub fn new() -> Self {
        let machines = PerLeg::from_fn(|_| vec![Machine::default(); 1 << ADDRESS_BITS]);
        Self { machines, sampled: PerLeg::default() }
    }

    /// Counts messages of the captured machine that has `address`.
    #[inline]
    pub fn add(&mut self, leg: Leg, address: Address, time: Timestamp, messages: Pairing) {
        let hash = address.0.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let machine = &mut self.machines[leg][(hash >> (u64::BITS - ADDRESS_BITS)) as usize];
        let second = time.second();
        let index = second as usize % OPEN_BLOCKS;
        if machine.open.is_empty() {
            machine.open = vec![Default::default(); OPEN_BLOCKS];
        }
        if machine.open[index].0 != second {
            let (_, closed) = std::mem::replace(&mut machine.open[index], (second, messages));
            machine.close(closed, &mut self.sampled[leg]);
        } else {
            machine.open[index].1.add(messages);
        }
    }

    /// The sum of the sampled parts.
    pub fn finish(mut self) -> PerLeg<Pairing> {
        for leg in Leg::ALL {
            for machine in &mut self.machines[leg] {
                let mut open = std::mem::take(&mut machine.open);
                open.sort_by_key(|block| block.0);
                open.into_iter().for_each(|block| machine.close(block.1, &mut self.sampled[leg]));
                machine.judge(&mut self.sampled[leg]);
            }
        }
        self.sampled
    }
}

impl Machine {
    #[cold]
    fn close(&mut self, block: Pairing, sampled: &mut Pairing) {
        // A block that is large enough by itself would hide a sample that ends before it.
        if block.responses >= LEAST_RESPONSES {
            self.judge(sampled);
        }
        self.joined.add(block);
        if self.joined.responses >= LEAST_RESPONSES {
            self.judge(sampled);
        }
    }

    fn judge(&mut self, sampled: &mut Pairing) {
        let part = std::mem::take(&mut self.joined);
        let lacks_pairs = |all: u64| all - part.pairs > all.max(LEAST_RESPONSES) / UNPAIRED_ONE_IN;
        if lacks_pairs(part.queries) && lacks_pairs(part.responses) {
            sampled.add(part);
        }
    }
}
