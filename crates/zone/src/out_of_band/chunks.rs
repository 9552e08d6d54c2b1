//! A key file as TXT records, each of which fits a datagram under any name.

use dnsgauge_wire::{Name, NameBuf, Record, Type};

/// The bytes of the file in each record but the last.
pub const CHUNK_BYTES: usize = 900;
const STRING_BYTES: usize = 225;

/// A name stands for its contents, so these never change.
const TTL: u32 = 86_400;

/// The owner of one chunk, counted from 0. None if the name would be too long.
pub fn chunk_name(host: Name<'_>, file_name: &str, number: usize) -> Option<NameBuf> {
    host.child(file_name.as_bytes())?.name().child(number.to_string().as_bytes())
}

/// The records of a file.
pub fn chunk_records(host: Name<'_>, file_name: &str, file: &[u8]) -> Option<Vec<Record>> {
    let record = |(number, chunk): (usize, &[u8])| {
        let strings = chunk.chunks(STRING_BYTES).flat_map(|it| [&[it.len() as u8], it].concat());
        let owner = chunk_name(host, file_name, number)?;
        Some(Record { owner, rtype: Type::TXT, ttl: TTL, data: strings.collect() })
    };
    file.chunks(CHUNK_BYTES).enumerate().map(record).collect()
}

/// The strings of a TXT record, joined.
pub fn read_chunk(mut data: &[u8]) -> Option<Vec<u8>> {
    let mut chunk = Vec::with_capacity(data.len());
    while let Some(&length) = data.split_off_first() {
        chunk.extend_from_slice(data.split_off(..usize::from(length))?);
    }
    Some(chunk)
}
