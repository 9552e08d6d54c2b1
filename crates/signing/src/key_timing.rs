//! When a key is published, signs, is revoked and is announced to the parent.
//!
//! The rules are those of `dnssec-signzone -S`. Dates come from the `.private` file. The `.state`
//! file of a `dnssec-policy` overrides them, and a state in it takes precedence over any date.

use dnsgauge_zone::text::parse_time;

use crate::key_files::{KeyFileError, fields_of};

/// The metadata of one key.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    /// Whether the private file is older than format 1.3, which introduced the dates.
    pub is_old_format: bool,
    /// Whether the state file says that it is a KSK.
    pub is_ksk: Option<bool>,
    /// Whether the state file says that it is a ZSK. A key may be both.
    pub is_zsk: Option<bool>,
    created: Option<u32>,
    publish: Option<u32>,
    activate: Option<u32>,
    revoke: Option<u32>,
    inactive: Option<u32>,
    delete: Option<u32>,
    sync_publish: Option<u32>,
    sync_delete: Option<u32>,
    /// When its DS was last seen to appear or disappear at the parent.
    seen_at_parent: Option<u32>,
    dnskey: RecordState,
    zone_signatures: RecordState,
    key_signatures: RecordState,
    ds: RecordState,
}

/// What is to be done with a key at one time.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct KeyUse {
    /// Its DNSKEY is added to the zone.
    pub is_published: bool,
    /// It makes signatures.
    pub signs: bool,
    /// Its DNSKEY gets the REVOKE flag (RFC 5011 §2.1).
    pub is_revoked: bool,
    /// Its DNSKEY is taken out of a zone that has it.
    pub is_deleted: bool,
    /// Whether its CDS and CDNSKEY are added or removed. With `None` they stay as the zone has
    /// them.
    pub is_synced: Option<bool>,
}

/// How far one kind of record of a key has spread to caches.
#[derive(Clone, Copy, Debug, Default)]
struct RecordState {
    state: Option<State>,
    changed: Option<u32>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum State {
    Hidden,
    Rumoured,
    Omnipresent,
    Unretentive,
}

impl Timing {
    /// Reads the texts of the files `name.private` and `name.state`.
    pub fn read(name: &str, private: &str, state: Option<&str>) -> Result<Self, KeyFileError> {
        let failed = |ending: &str, cause| KeyFileError::Other(format!("{name}.{ending}"), cause);
        let format = fields_of(private).find(|field| field.1 == "Private-key-format");
        let minor = format.and_then(|field| field.2.strip_prefix("v1.")?.parse::<u32>().ok());
        let minor = minor.ok_or_else(|| {
            failed("private", "line 1: it does not start with Private-key-format: v1.x".into())
        })?;
        if state.is_some_and(|text| !fields_of(text).any(|field| field.1 == "Algorithm")) {
            return Err(failed(
                "state",
                "it names no Algorithm, so it is not the state of a key".into(),
            ));
        }
        let mut timing = Self { is_old_format: minor < 3, ..Self::default() };
        for (ending, text) in [("private", private), ("state", state.unwrap_or_default())] {
            for (line, field, value) in fields_of(text) {
                // Only the first word counts, because a date is followed by the same date in words.
                let value = value.split_whitespace().next().unwrap_or_default();
                timing.set(field, value).map_err(|form| {
                    failed(ending, format!("line {line}: {field} is not {form}"))
                })?;
            }
        }
        Ok(timing)
    }

    /// Whether the files have no dates at all. A spare key is not undated, as it has a creation
    /// date.
    pub fn is_undated(&self) -> bool {
        self.is_old_format || self.created.is_none() && self.is_unused()
    }

    /// What is to be done at the time `now` with a key that has or lacks the SEP flag.
    pub fn at(&self, now: u32, is_entry_point: bool) -> KeyUse {
        if self.is_old_format {
            return KeyUse::default();
        }
        let has_come = |date: Option<u32>| date.is_some_and(|date| date <= now);
        // The signatures of a KSK follow its dates even where it has a state.
        let signatures = self.zone_signatures.is_wanted();
        let is_active = signatures
            .filter(|_| self.is_zsk.unwrap_or(!is_entry_point))
            .unwrap_or(has_come(self.activate) && !has_come(self.inactive));
        let is_published = self.dnskey.is_wanted().unwrap_or(has_come(self.publish))
            || is_active && self.publish.is_none();
        let is_revoked = is_published && has_come(self.revoke);
        let is_deleted = !self.is_unused()
            && self.dnskey.is_wanted().map_or(has_come(self.delete), |is_wanted| !is_wanted);
        let synced_by_date = match has_come(self.sync_delete) {
            true => Some(false),
            false => has_come(self.sync_publish).then_some(true),
        };
        KeyUse {
            is_published: is_published && !is_deleted,
            signs: (is_active || is_revoked) && !is_deleted,
            is_revoked,
            is_deleted,
            is_synced: self.ds.is_wanted().or(synced_by_date),
        }
    }

    /// Whether nothing was ever planned for it, as with a key from `dnssec-keygen -G`.
    fn is_unused(&self) -> bool {
        let dates = [self.publish, self.activate, self.revoke, self.inactive, self.delete];
        let for_parent = [self.sync_publish, self.sync_delete, self.seen_at_parent];
        let records = [self.dnskey, self.zone_signatures, self.key_signatures, self.ds];
        dates.iter().chain(&for_parent).all(Option::is_none)
            && records.iter().all(|it| it.changed.is_none() || it.state == Some(State::Hidden))
    }

    /// Stores one field, by its name in either file. An error describes the form that the value
    /// should have.
    fn set(&mut self, field: &str, value: &str) -> Result<(), &'static str> {
        let date = || {
            let time = parse_time(value.as_bytes()).filter(|_| value.len() == 14);
            time.map(Some).ok_or("a time as YYYYMMDDHHMMSS")
        };
        let answer = || match value {
            "yes" | "no" => Ok(Some(value == "yes")),
            _ => Err("yes or no"),
        };
        let state = || match value {
            "hidden" => Ok(Some(State::Hidden)),
            "rumoured" => Ok(Some(State::Rumoured)),
            "omnipresent" => Ok(Some(State::Omnipresent)),
            "unretentive" => Ok(Some(State::Unretentive)),
            _ => Err("hidden, rumoured, omnipresent or unretentive"),
        };
        match field {
            "KSK" => self.is_ksk = answer()?,
            "ZSK" => self.is_zsk = answer()?,
            "Created" | "Generated" => self.created = date()?,
            "Publish" | "Published" => self.publish = date()?,
            "Activate" | "Active" => self.activate = date()?,
            "Revoke" | "Revoked" => self.revoke = date()?,
            "Inactive" | "Retired" => self.inactive = date()?,
            "Delete" | "Removed" => self.delete = date()?,
            // BIND writes these to a state file under other names, and does not read those back.
            "SyncPublish" => self.sync_publish = date()?,
            "SyncDelete" => self.sync_delete = date()?,
            "DSPublish" | "DSRemoved" => self.seen_at_parent = date()?,
            "DNSKEYChange" => self.dnskey.changed = date()?,
            "ZRRSIGChange" => self.zone_signatures.changed = date()?,
            "KRRSIGChange" => self.key_signatures.changed = date()?,
            "DSChange" => self.ds.changed = date()?,
            "DNSKEYState" => self.dnskey.state = state()?,
            "ZRRSIGState" => self.zone_signatures.state = state()?,
            "KRRSIGState" => self.key_signatures.state = state()?,
            "DSState" => self.ds.state = state()?,
            _ => {}
        }
        Ok(())
    }
}

impl RecordState {
    /// Whether the records belong in the zone, if there is a state to say so.
    fn is_wanted(self) -> Option<bool> {
        self.state.map(|state| matches!(state, State::Rumoured | State::Omnipresent))
    }
}
