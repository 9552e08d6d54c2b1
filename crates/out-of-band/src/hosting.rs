//! Serving key files.

use std::collections::BTreeMap;
use std::rc::Rc;

use dnsgauge_web::{Bytes, Handler, Request, Response};
use dnsgauge_wire::{Name, Record, Type};
use dnsgauge_zone::Zone;
use dnsgauge_zone::out_of_band::key_file_name;

use crate::chunks::chunk_records;

/// The key files that a server hosts. The name of each is its digest.
#[derive(Default)]
pub struct KeyFiles(BTreeMap<String, Bytes>);

impl KeyFiles {
    /// Adds a file.
    pub fn add(&mut self, file: Vec<u8>) {
        self.0.insert(key_file_name(&file), file.into());
    }

    /// Whether there are no files.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Serves the files over HTTP or FTP. Any path that ends in a file's name works.
    pub fn handler(&self) -> Handler {
        let files = self.0.clone();
        Rc::new(move |request: &Request<'_>| {
            match request.path.rsplit('/').next().and_then(|name| files.get(name)) {
                Some(file) => Response::new("application/octet-stream", file.clone())
                    .cached("public, max-age=31536000, immutable"),
                None => Response::error(404, "No such key\n"),
            }
        })
    }

    /// Makes an unsigned zone of the files' chunks. Returns `None` if `host` is too long for that.
    pub fn zone(&self, host: Name<'_>) -> Option<Zone> {
        let record = |rtype, data: &[u8]| Record {
            owner: host.to_buf(),
            rtype,
            ttl: 3600,
            data: data.into(),
        };
        let times = [1, 3600, 3600, 86_400, 60].map(u32::to_be_bytes);
        let soa = [host.wire(), host.wire(), times.as_flattened()].concat();
        let mut records = vec![record(Type::SOA, &soa), record(Type::NS, host.wire())];
        for (name, file) in &self.0 {
            records.extend(chunk_records(host, name, file)?);
        }
        Zone::new(records, Some(host)).ok().map(|made| made.0)
    }
}
