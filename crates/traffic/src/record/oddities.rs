//! Signs that a capture is not one view of one service.

use dnsgauge_profile::Reading;

/// Smaller shares of the responses change no conclusion.
const NOTABLE_ONE_IN: u64 = 20;

#[derive(Default)]
pub struct Oddities {
    responses: u64,
    strangers: u64,
}

impl Oddities {
    /// `is_stranger` if the user named addresses, and neither end of the response is among them.
    #[inline]
    pub fn add(&mut self, is_stranger: bool) {
        self.responses += 1;
        self.strangers += u64::from(is_stranger);
    }

    /// The notes hold no counts, so that those of many Profiles join.
    pub fn finish(self, reading: &mut Reading) {
        let Self { responses, strangers, .. } = self;
        if strangers > responses / NOTABLE_ONE_IN {
            reading.note(String::from(
                "over 5% of the responses involve no address that was named as the resolver's, and still \
                 count in sizes, fallbacks and their CPU; name every address of the resolver, or filter \
                 the capture"
            ));
        }
    }
}
