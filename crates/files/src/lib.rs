//! Reading small text files, and writing any file whole or not at all.
//!
//! Every output of every command goes through this crate, which never replaces a file that the
//! command reads, a private key or a capture.

mod error;
mod file_id;
#[cfg(all(unix, feature = "signals"))]
mod interrupts;
mod ledger;
mod paths;
mod permissions;
mod private_keys;
mod read;
mod replacement;
mod scratch;
mod text;
mod write;

#[cfg(not(all(unix, feature = "signals")))]
mod interrupts {
    pub use self::postpone as postpone_in_this_thread;

    pub fn postpone<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
}

pub use self::error::FileError;
pub use self::file_id::is_same_file;
#[cfg(all(unix, feature = "signals"))]
pub use self::interrupts::is_ignored;
pub use self::ledger::{
    allow_adding_to_profile, check_sum_is_elsewhere, note_input, note_traffic, start_command,
};
pub use self::paths::{is_dash, stem};
pub use self::read::{read_text, read_text_from};
pub use self::scratch::UnnamedFile;
pub use self::text::decode_text;
pub use self::write::{
    check_capture_writable, check_not_input, check_writable, write, write_capture,
};
#[cfg(unix)]
pub use self::write::{write_all_new, write_new};
