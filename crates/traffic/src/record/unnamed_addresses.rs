//! Notices when much of a capture involves none of the addresses that the user named.

use dnsgauge_profile::{InputProblem, Reading};

/// Smaller shares of the responses change no conclusion.
const NOTABLE_ONE_IN: u64 = 20;

#[derive(Default)]
pub struct UnnamedAddresses {
    responses: u64,
    between_others: u64,
}

impl UnnamedAddresses {
    /// `is_between_others` if the user named addresses, and neither end of the response is among them.
    #[inline]
    pub fn add(&mut self, is_between_others: bool) {
        self.responses += 1;
        self.between_others += u64::from(is_between_others);
    }

    /// The warning holds no count, so that merged Profiles repeat it only once.
    pub fn finish(self, reading: &mut Reading) {
        let Self { responses, between_others } = self;
        if between_others > responses / NOTABLE_ONE_IN {
            let message = "over 5% of the responses involve no address that was named as the \
                resolver's, and still count in sizes, fallbacks and their CPU; name every address of \
                the resolver, or filter the capture";
            reading.note(InputProblem::UnnamedAddresses, message.into());
        }
    }
}
