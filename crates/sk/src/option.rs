//! The fields of the EDNS option.

/// Makes the MAC of each response unique to its query.
pub type Nonce = [u8; 16];

/// The first byte of the option.
pub mod kind {
    pub const CERTIFICATE: u8 = 1;
    pub const REQUEST: u8 = 2;
    pub const RESPONSE: u8 = 3;
}

/// The second byte of the option in a response.
pub mod status {
    pub const NO_CUT: u8 = 0;
    pub const PLAIN_CHILD: u8 = 1;
    pub const GRANT: u8 = 2;
}
