//! The features of a query by which a resolver's software is recognised.

use dnsgauge_wire::{HEADER_BYTES, edns_options, option};

/// Randomised letter case shows in any part of a name, so only this many bytes are checked.
const CASE_BYTES: usize = 16;

/// What a query with the DO bit shows beyond its question. It takes only one byte, because
/// very many queries may be waiting for a response.
#[derive(Clone, Copy, Debug, Default)]
pub struct QueryStyle(u8);

impl QueryStyle {
    /// Takes a whole query, the offset after its question, and the data of its OPT record.
    #[inline]
    pub(super) fn of(query: &[u8], question_end: usize, options: &[u8]) -> Self {
        let checking_disabled = query.get(3).is_some_and(|flags| flags & 0x10 != 0);
        let asks_for_ad = query.get(3).is_some_and(|flags| flags & 0x20 != 0);
        // The question ends in its type and class. Length bytes are below 64, and so no letters.
        let name = query.get(HEADER_BYTES..question_end.saturating_sub(4)).unwrap_or_default();
        let has_mixed_case = match name.first_chunk::<CASE_BYTES>() {
            // Without a branch for each byte, this is a few vector instructions.
            Some(start) => start.iter().filter(|byte| byte.is_ascii_uppercase()).count() > 0,
            None => name.iter().any(u8::is_ascii_uppercase),
        };
        let has_cookie = edns_options(options).any(|it| it.code == option::COOKIE);
        Self(
            u8::from(checking_disabled)
                | u8::from(has_cookie) << 1
                | u8::from(has_mixed_case) << 2
                | u8::from(asks_for_ad) << 3,
        )
    }

    pub fn checking_disabled(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn has_cookie(self) -> bool {
        self.0 & 2 != 0
    }

    pub fn has_mixed_case(self) -> bool {
        self.0 & 4 != 0
    }

    /// Whether AD is set, which asks the server to say if it validated (RFC 6840 §5.7).
    pub fn asks_for_ad(self) -> bool {
        self.0 & 8 != 0
    }
}
