//! A key file as TXT records, each small enough for a UDP response under any name.

use dnsgauge_web::{Scheme, Url};
use dnsgauge_wire::{Name, NameBuf, Record, Type};
use dnsgauge_zone::out_of_band::Reference;
use dnsgauge_zone::text::write_record;

/// The bytes of the file in each record but the last.
pub const CHUNK_BYTES: usize = 900;
const STRING_BYTES: usize = 225;

/// The owner name contains the file's digest, so a chunk never changes.
const TTL: u32 = 86_400;

/// The owner name of a chunk, counting from 0. Returns `None` if the name would be too long.
pub fn chunk_name(host: Name<'_>, file_name: &str, number: usize) -> Option<NameBuf> {
    host.child(file_name.as_bytes())?.name().child(number.to_string().as_bytes())
}

/// Splits a file into TXT records.
pub fn chunk_records(host: Name<'_>, file_name: &str, file: &[u8]) -> Option<Vec<Record>> {
    let record = |(number, chunk): (usize, &[u8])| {
        let strings = chunk.chunks(STRING_BYTES).flat_map(|it| [&[it.len() as u8], it].concat());
        let owner = chunk_name(host, file_name, number)?;
        Some(Record { owner, rtype: Type::TXT, ttl: TTL, data: strings.collect() })
    };
    file.chunks(CHUNK_BYTES).enumerate().map(record).collect()
}

/// The TXT records of a key file for each of its `dns://` locations, as zone text.
pub fn chunks_as_zone_text(reference: &Reference, file: &[u8]) -> String {
    let (name, mut text) = (reference.file_name(), String::new());
    let urls = reference.locations.iter().filter_map(|it| it.url.parse::<Url>().ok());
    let hosts = urls.filter(|url| url.scheme == Scheme::Dns).filter_map(|url| host_name(&url));
    for it in hosts.filter_map(|host| chunk_records(host.name(), &name, file)).flatten() {
        write_record(it.owner.name(), it.ttl, it.rtype, &it.data, &mut text);
    }
    text
}

/// Joins the strings of a TXT record.
pub fn read_chunk(mut data: &[u8]) -> Option<Vec<u8>> {
    let mut chunk = Vec::with_capacity(data.len());
    while let Some(&length) = data.split_off_first() {
        chunk.extend_from_slice(data.split_off(..usize::from(length))?);
    }
    Some(chunk)
}

pub(crate) fn host_name(url: &Url) -> Option<NameBuf> {
    url.host.to_string().parse().ok()
}
