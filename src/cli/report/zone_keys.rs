//! The report of `dnsgauge zone keygen` and `dnsgauge zone sign`.

use dnsgauge_render::number::{count, duration};
use dnsgauge_render::{Document, Report, Row};
use dnsgauge_signing::Key;
use dnsgauge_wire::{Name, Type};
use dnsgauge_zone::dnssec::Role;
use dnsgauge_zone::dnssec::digest_type::SHA256;
use dnsgauge_zone::text::record_without_ttl;
use serde::Serialize;
use serde_json::json;

#[derive(Serialize)]
pub struct KeyReport {
    pub origin: String,
    pub keys: Vec<KeyRow>,
    #[serde(flatten)]
    pub signed: Option<Signed>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct KeyRow {
    role: Role,
    algorithm: String,
    key_tag: u16,
    /// Without its ending.
    file: Option<String>,
    ds: Option<String>,
    /// Where resolvers will look for it, if it is out of band.
    urls: Vec<String>,
}

#[derive(Serialize)]
pub struct Signed {
    pub records: u64,
    pub signatures: u64,
    pub seconds: f64,
    /// The folder of the files to publish.
    pub key_files: Option<String>,
}

impl KeyRow {
    pub fn new(key: &Key, origin: Name<'_>, file: Option<String>) -> Self {
        let needs_ds = key.role != Role::Zsk && !key.dnskey().is_revoked();
        let ds = key.dnskey().ds(origin, SHA256).filter(|_| needs_ds);
        Self {
            role: key.role,
            algorithm: key.algorithm.name.clone(),
            key_tag: key.dnskey().tag(),
            file,
            urls: key
                .dnskey()
                .reference()
                .into_iter()
                .flat_map(|it| it.locations)
                .map(|it| it.url)
                .collect(),
            ds: ds.map(|data| record_without_ttl(origin, Type::DS, &data)),
        }
    }
}

impl Report for KeyReport {
    const SCHEMA: &'static str = "dnsgauge.zone.keys/1";

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// All but the DS records is a comment, so that the output is a zone file for the parent.
    fn document(&self) -> Document {
        let signed = self.signed.iter().map(|Signed { records, signatures, seconds, .. }| {
            format!(
                "; {} has {} records, {} of them signatures, made in {}.",
                self.origin,
                count(*records),
                count(*signatures),
                duration(*seconds)
            )
        });
        let keys = self.keys.iter().flat_map(|key| {
            let file = key
                .file
                .as_ref()
                .map(|file| format!(", in {file}.key and .private"))
                .unwrap_or_default();
            let line = format!("; {} {} of {}{file}", key.role.name(), key.key_tag, key.algorithm);
            [line].into_iter().chain(key.urls.iter().map(|url| format!(";   at {url}")))
        });
        let folder = self.signed.iter().flat_map(|it| &it.key_files);
        let folder = folder.map(|it| format!("; Publish the files in {it} before the zone."));
        let lines = signed
            .chain(keys)
            .chain(folder)
            .chain(self.keys.iter().filter_map(|key| key.ds.clone()));
        Document::of_lines("Keys", lines)
    }

    fn rows(&self) -> Vec<Row> {
        let row = |key: &KeyRow| {
            vec![
                ("role", json!(key.role)),
                ("algorithm", json!(key.algorithm)),
                ("key_tag", json!(key.key_tag)),
                ("file", json!(key.file)),
                ("ds", json!(key.ds)),
                ("urls", json!(key.urls.join(" "))),
            ]
        };
        self.keys.iter().map(row).collect()
    }
}
