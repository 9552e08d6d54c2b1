//! Writes a message again from its parts, with all the compression that RFC 1035 §4.1.4 allows.

const MAX_POINTER: usize = 0x3fff;

/// Searching more names would make a large message quadratic.
const MAX_KNOWN: usize = 512;

pub struct Writer<'a> {
    pub data: Vec<u8>,
    known: Vec<(&'a [u8], u16)>,
}

/// The name at the start of some bytes, and the rest.
fn split_name(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut at = 0;
    while let length @ 1.. = *bytes.get(at).filter(|&&it| it < 64 && at < 255)? {
        at += 1 + usize::from(length);
    }
    Some(bytes.split_at(at + 1))
}

impl<'a> Writer<'a> {
    pub fn new(id: u16, flags: u16) -> Self {
        let mut data = Vec::with_capacity(512);
        data.extend([id, flags, 0, 0, 0, 0].map(u16::to_be_bytes).as_flattened());
        Self { data, known: Vec::new() }
    }

    /// Counts one more entry of a section, the question being 0.
    pub fn count(&mut self, section: usize) {
        let field = &mut self.data[4 + 2 * section..][..2];
        let count = u16::from_be_bytes([field[0], field[1]]).saturating_add(1);
        field.copy_from_slice(&count.to_be_bytes());
    }

    pub fn question(&mut self, name: &'a [u8], type_and_class: [u16; 2]) -> Option<()> {
        self.name(split_name(name)?.0);
        self.data.extend(type_and_class.map(u16::to_be_bytes).as_flattened());
        self.count(0);
        Some(())
    }

    /// None if it is no record, or the message is full.
    pub fn record(
        &mut self,
        section: usize,
        owner: &'a [u8],
        [rtype, class]: [u16; 2],
        ttl: u32,
        data: &'a [u8],
    ) -> Option<()> {
        let owner =
            split_name(owner).filter(|_| self.data.len() + data.len() <= u16::MAX.into())?.0;
        self.name(owner);
        self.data.extend(
            [rtype, class, (ttl >> 16) as u16, ttl as u16, 0].map(u16::to_be_bytes).as_flattened(),
        );
        // The types of RFC 1035, with the bytes before their names and the number of those.
        let (before, names) = match rtype {
            2..=5 | 7..=9 | 12 => (0, 1),
            6 | 14 => (0, 2),
            15 => (2, 1),
            _ => (0, 0),
        };
        let (start, (fixed, mut rest)) = (self.data.len(), data.split_at(before.min(data.len())));
        self.data.extend_from_slice(fixed);
        for _ in 0..names {
            let Some((name, after)) = split_name(rest) else { break };
            self.name(name);
            rest = after;
        }
        self.data.extend_from_slice(rest);
        let length = (self.data.len() - start) as u16;
        self.data[start - 2..start].copy_from_slice(&length.to_be_bytes());
        self.count(section);
        Some(())
    }

    fn name(&mut self, mut name: &'a [u8]) {
        while let [length @ 1..=u8::MAX, ..] = *name {
            if let Some(&(_, at)) =
                self.known.iter().find(|known| known.0.eq_ignore_ascii_case(name))
            {
                return self.data.extend((0xc000 | at).to_be_bytes());
            } else if self.data.len() <= MAX_POINTER && self.known.len() < MAX_KNOWN {
                self.known.push((name, self.data.len() as u16));
            }
            let label;
            (label, name) = name.split_at(1 + usize::from(length));
            self.data.extend_from_slice(label);
        }
        self.data.push(0);
    }
}
