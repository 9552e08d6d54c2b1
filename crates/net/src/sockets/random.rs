//! Random bytes from the system. They are drawn in blocks, as each call costs as much as a MAC.

use std::cell::RefCell;

const BLOCK_BYTES: usize = 4096;

thread_local! {
    static UNUSED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Fills `bytes` with unpredictable values.
pub fn fill_random(bytes: &mut [u8]) {
    UNUSED.with_borrow_mut(|unused| {
        if unused.len() < bytes.len() {
            unused.resize(BLOCK_BYTES.max(bytes.len()), 0);
            aws_lc_rs::rand::fill(unused).expect("AWS-LC aborts rather than fail to be random");
        }
        let start = unused.len() - bytes.len();
        bytes.copy_from_slice(&unused[start..]);
        unused[start..].fill(0);
        unused.truncate(start);
    });
}
