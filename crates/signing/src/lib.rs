//! Key generation, signing and verification.
