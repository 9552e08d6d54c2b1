//! Finds the parts of a capture that lack packets of both directions, when the rest is whole.
//!
//! Such a part has few messages, so it hardly shows in the totals. Each file is therefore judged by
//! itself, and each captured machine's traffic in blocks of one second.

use std::time::Duration;

use dnsgauge_capture::Address;
use dnsgauge_profile::{Leg, Losses, Pairing, PerLeg, Timestamp};

/// Machines are told apart by a hash of their address, of this many bits.
const ADDRESS_BITS: u32 = 8;

/// A query is known to be unanswered up to two minutes after it was sent.
const OPEN_BLOCKS: usize = 128;

/// Blocks are joined until they hold this many responses, and then judged together.
const LEAST_RESPONSES: u64 = 50;

/// A part is sampled if over one in this many of both its queries and its responses are unpaired.
const UNPAIRED_ONE_IN: u64 = 4;

/// For this long after a capture starts, a response may answer a query from before it.
const IN_FLIGHT: Duration = Duration::from_millis(250);

/// What follows a longer silence may be another capture that was joined to the file.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
struct Machine {
    /// Each with its second. It is empty until the first message.
    open: Vec<(u64, Pairing)>,
    /// The closed blocks that are too few to judge yet.
    joined: Pairing,
    /// The queries without a response in the block that was closed last.
    unanswered_before: u64,
}

#[derive(Clone, Default)]
struct File {
    start: Timestamp,
    latest: Timestamp,
    messages: PerLeg<Pairing>,
}

pub struct SampledParts {
    machines: PerLeg<Vec<Machine>>,
    /// By their numbers.
    files: Vec<File>,
    losses: Losses,
}

impl SampledParts {
    pub fn new() -> Self {
        let machines = PerLeg::from_fn(|_| vec![Machine::default(); 1 << ADDRESS_BITS]);
        Self { machines, files: Vec::new(), losses: Losses::default() }
    }

    /// Counts messages of the captured machine that has `address`, by their time and their file.
    #[inline]
    pub fn add(
        &mut self,
        leg: Leg,
        address: Address,
        (time, file): (Timestamp, u16),
        messages: Pairing,
    ) {
        if self.files.len() <= usize::from(file) {
            self.files.resize(usize::from(file) + 1, File::default());
        }
        let file = &mut self.files[usize::from(file)];
        if time > file.latest.after(LONGEST_SILENCE) {
            file.start = time;
        }
        file.latest = file.latest.max(time);
        if messages.responses > messages.pairs && file.start.distance(time) < IN_FLIGHT {
            return;
        }
        file.messages[leg].add(messages);

        let hash = address.0.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let machine = &mut self.machines[leg][(hash >> (u64::BITS - ADDRESS_BITS)) as usize];
        let second = time.second();
        let index = second as usize % OPEN_BLOCKS;
        if machine.open.is_empty() {
            machine.open = vec![Default::default(); OPEN_BLOCKS];
        }
        if machine.open[index].0 != second {
            let closed = std::mem::replace(&mut machine.open[index], (second, messages));
            machine.close(leg, closed, &mut self.losses);
        } else {
            machine.open[index].1.add(messages);
        }
    }

    pub fn finish(mut self) -> Losses {
        for leg in Leg::ALL {
            for machine in &mut self.machines[leg] {
                let mut open = std::mem::take(&mut machine.open);
                open.sort_by_key(|block| block.0);
                open.into_iter().for_each(|block| machine.close(leg, block, &mut self.losses));
                machine.judge(leg, &mut self.losses);
            }
        }
        self.files.iter().for_each(|file| self.losses.add_file(&file.messages));
        self.losses
    }
}

impl Machine {
    #[cold]
    fn close(&mut self, leg: Leg, (second, block): (u64, Pairing), losses: &mut Losses) {
        // A run of lost packets leaves queries before it and responses after it.
        let before = std::mem::replace(&mut self.unanswered_before, block.queries - block.pairs);
        losses.add_second(leg, second, Pairing { queries: block.queries + before, ..block });
        // A block that is large enough by itself would hide a sample that ends before it.
        if block.responses >= LEAST_RESPONSES {
            self.judge(leg, losses);
        }
        self.joined.add(block);
        if self.joined.responses >= LEAST_RESPONSES {
            self.judge(leg, losses);
        }
    }

    fn judge(&mut self, leg: Leg, losses: &mut Losses) {
        let part = std::mem::take(&mut self.joined);
        let lacks_pairs = |all: u64| all - part.pairs > all.max(LEAST_RESPONSES) / UNPAIRED_ONE_IN;
        if lacks_pairs(part.queries) && lacks_pairs(part.responses) {
            losses.add_sampled_part(leg, part);
        }
    }
}
