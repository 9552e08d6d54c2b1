//! Builds DNS messages.

pub const A: u16 = 1;
pub const NS: u16 = 2;
pub const TXT: u16 = 16;
pub const AXFR: u16 = 252;

pub const RESPONSE: u16 = 0x8000;
pub const AA: u16 = 0x0400;
pub const TC: u16 = 0x0200;
pub const RD: u16 = 0x0100;
pub const RA: u16 = 0x0080;

pub const ANSWER: usize = 1;
pub const AUTHORITY: usize = 2;
pub const ADDITIONAL: usize = 3;

#[derive(Clone)]
pub struct Message(pub Vec<u8>);

pub fn wire(name: &str) -> Vec<u8> {
    let labels = name.split_terminator('.').filter(|label| !label.is_empty());
    labels.flat_map(|label| [&[label.len() as u8], label.as_bytes()].concat()).chain([0]).collect()
}

impl Message {
    pub fn bare(id: u16, flags: u16) -> Self {
        Self([id, flags, 0, 0, 0, 0].map(u16::to_be_bytes).concat())
    }

    pub fn new(id: u16, flags: u16, name: &str, rtype: u16) -> Self {
        Self::bare(id, flags)
            .append(0, &[wire(name), [rtype, 1].map(u16::to_be_bytes).concat()].concat())
    }

    pub fn record(self, section: usize, owner: &str, rtype: u16, data: &[u8]) -> Self {
        let fields = [rtype, 1, 0, 300, data.len() as u16].map(u16::to_be_bytes).concat();
        self.append(section, &[&wire(owner), &fields, data].concat())
    }

    /// A record, and a P-256 RRSIG over it.
    pub fn signed(
        self,
        section: usize,
        owner: &str,
        rtype: u16,
        data: &[u8],
        signer: &str,
    ) -> Self {
        let rrsig =
            [&rtype.to_be_bytes()[..], &[13, 2], &[0; 14], &wire(signer), &[7; 64]].concat();
        self.record(section, owner, rtype, data).record(section, owner, 46, &rrsig)
    }

    /// OPT, with DO set.
    pub fn edns(self, size: u16) -> Self {
        self.append(
            ADDITIONAL,
            &[&[0][..], &[41, size, 0, 0x8000, 0].map(u16::to_be_bytes).concat()].concat(),
        )
    }

    /// With the length prefix of TCP.
    pub fn framed(&self) -> Vec<u8> {
        [&(self.0.len() as u16).to_be_bytes()[..], &self.0].concat()
    }

    pub fn len(&self) -> u64 {
        self.0.len() as u64
    }

    fn append(mut self, section: usize, bytes: &[u8]) -> Self {
        let count = &mut self.0[4 + 2 * section..][..2];
        count.copy_from_slice(&(u16::from_be_bytes([count[0], count[1]]) + 1).to_be_bytes());
        self.0.extend(bytes);
        self
    }
}

/// A signed answer of `www.example.` with `size` bytes of text.
pub fn answer(id: u16, size: usize) -> Message {
    Message::new(id, RESPONSE | AA, "www.example.", TXT).signed(
        ANSWER,
        "www.example.",
        TXT,
        &vec![0; size],
        "example.",
    )
}

pub fn query(id: u16) -> Message {
    Message::new(id, 0, "www.example.", TXT)
}
