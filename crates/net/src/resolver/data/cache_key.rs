//! The key of the caches.

use dnsgauge_wire::{Name, Type};

/// A name in lower case and a type, as a cache's key.
pub struct CacheKey([u8; 257], usize);

impl CacheKey {
    pub fn new(name: Name<'_>, rtype: Type) -> Self {
        let (mut bytes, length) = ([0; 257], name.wire().len());
        bytes[..length].copy_from_slice(name.wire());
        bytes[..length].make_ascii_lowercase();
        bytes[length..length + 2].copy_from_slice(&rtype.0.to_be_bytes());
        Self(bytes, length + 2)
    }
}

impl std::ops::Deref for CacheKey {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[..self.1]
    }
}
