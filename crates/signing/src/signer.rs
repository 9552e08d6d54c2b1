//! Signing a zone.

use std::hash::BuildHasher;
use std::io;

use dnsgauge_wire::{Name, NameBuf, RrSet, Type, Validity};
use dnsgauge_zone::dnssec::{Denial, Stripped};
use dnsgauge_zone::text::write_node;
use dnsgauge_zone::{Node, Zone};
use rayon::prelude::*;

use crate::error::{KeyError, SignError};
use crate::key::Key;
use crate::zonemd;

/// RSAMD5, DSA and RSASHA1, whose numbers tell validators that the zone has no NSEC3 (RFC 5155 §2).
const NSEC_ONLY: [u8; 3] = [1, 3, 5];

/// The number of names that are signed or checked in one batch. Batches keep the signatures from
/// all being in memory at once, and show progress even for a small zone with a slow algorithm.
pub(super) fn batch_size(zone: &Zone) -> usize {
    (zone.nodes().len() / 50).clamp(8 * rayon::current_num_threads().min(512), 4096)
}

/// Signs the RRsets of one zone.
pub struct Signer<'a> {
    origin: NameBuf,
    keys: &'a [Key],
    validity: Validity,
}

impl<'a> Signer<'a> {
    /// A signer for a zone whose keys and chain are in place, or are made on the fly.
    pub fn new(origin: Name<'_>, keys: &'a [Key], validity: Validity) -> Self {
        Self { origin: origin.to_buf(), keys, validity }
    }

    /// Adds the DNSKEY RRset and the NSEC or NSEC3 chain to a stripped zone. `others` are keys that
    /// are published and sign nothing.
    pub fn prepare(
        &self,
        zone: &mut Zone,
        stripped: &Stripped,
        others: &[Vec<u8>],
        denial: &Denial,
    ) -> Result<(), SignError> {
        let ttl = stripped.keys.as_ref().map_or(zone.soa().ttl, |keys| keys.ttl);
        let all = self.keys.iter().map(|key| &key.data).chain(others);
        zone.apex_mut().put(RrSet::new(Type::DNSKEY, ttl, all));
        self.add_chain(zone, denial)
    }

    /// Adds the NSEC or NSEC3 chain to a stripped zone whose keys are in place.
    pub fn add_chain(&self, zone: &mut Zone, denial: &Denial) -> Result<(), SignError> {
        let mut numbers = self.keys.iter().map(|key| key.dnskey().number());
        match numbers.find(|number| NSEC_ONLY.contains(number) && *denial != Denial::Nsec) {
            Some(old) => Err(SignError::NsecOnly(old)),
            None => Ok(zone.add_denial(denial)?),
        }
    }

    /// Signs one RRset with each key that should sign it, and returns the RRSIGs.
    pub fn sign_set(&self, owner: Name<'_>, set: &RrSet) -> Result<RrSet, KeyError> {
        let is_at_apex = owner == self.origin.name();
        let is_of_keys = is_at_apex && set.rtype.is_signed_by_ksk();
        // A hash spreads the times as evenly as random numbers would, and is repeatable.
        let spread = foldhash::quality::FixedState::with_seed(0).hash_one((owner, set.rtype));
        let earlier = if is_of_keys { 0 } else { spread % (u64::from(self.validity.jitter) + 1) };
        let validity = Validity {
            expiration: self.validity.expiration.wrapping_sub(earlier as u32),
            ..self.validity
        };
        let keys = self.keys.iter().filter(|key| key.signs(set.rtype, is_at_apex));
        let signatures = keys.map(|key| key.sign(self.origin.name(), owner, set, validity));
        Ok(RrSet::new(Type::RRSIG, set.ttl, signatures.collect::<Result<Vec<_>, _>>()?))
    }

    /// Signs the RRsets of one name that have no signatures yet.
    pub fn sign_node(&self, node: &mut Node) -> Result<(), KeyError> {
        let sets = node
            .sets()
            .iter()
            .filter(|set| node.is_signed(set.rtype) && node.signatures(set.rtype).is_none());
        let signatures =
            sets.map(|set| self.sign_set(node.name(), set)).collect::<Result<Vec<_>, _>>()?;
        signatures.into_iter().for_each(|set| node.put(set));
        Ok(())
    }

    /// Signs a prepared zone in memory, on all cores, and renews its ZONEMD.
    pub fn sign(&self, zone: &mut Zone, progress: &mut dyn FnMut(usize)) -> Result<(), KeyError> {
        let size = batch_size(zone);
        for (done, batch) in (0..).step_by(size).zip(zone.nodes_mut().chunks_mut(size)) {
            progress(done);
            batch.par_iter_mut().try_for_each(|node| self.sign_node(node))?;
        }
        if let Some(digest) = zonemd::renewed(zone) {
            let signatures = self.sign_set(zone.origin(), &digest)?;
            [digest, signatures]
                .into_iter()
                .filter(|set| !set.first().is_empty())
                .for_each(|set| zone.apex_mut().put(set));
        }
        Ok(())
    }

    /// Makes every signature of a prepared zone on all cores, and keeps none.
    pub fn sign_and_discard(
        &self,
        zone: &Zone,
        progress: &mut dyn FnMut(usize),
    ) -> Result<(), KeyError> {
        let size = batch_size(zone);
        (0..).step_by(size).zip(zone.nodes().chunks(size)).try_for_each(|(done, batch)| {
            progress(done);
            batch.par_iter().try_for_each(|node| self.sign_node(&mut node.clone()))
        })
    }

    /// Signs a prepared zone, and passes its text to `write` in parts, each with the number of
    /// names that are done.
    ///
    /// Returns the number of signatures.
    pub fn sign_to_text(
        &self,
        mut zone: Zone,
        mut write: impl FnMut(usize, &str) -> io::Result<()>,
    ) -> io::Result<u64> {
        // The ZONEMD is written first and covers all signatures, so they must all be made first.
        if zone.apex().get(Type::ZONEMD).is_some() {
            self.sign(&mut zone, &mut |done| _ = write(done, "")).map_err(io::Error::other)?;
        }
        let (size, mut count) = (batch_size(&zone), 0);
        let mut written = |done, texts: Vec<Text>| {
            count += texts.iter().map(|text| text.signatures).sum::<u64>();
            texts.iter().try_for_each(|text| write(done, &text.lines))
        };
        let (names, mut ready) = (zone.nodes().len(), Vec::new());
        for (done, batch) in (0..).step_by(size).zip(zone.nodes_mut().chunks_mut(size)) {
            // The cores sign this batch while the last one is written.
            let mut signed = Ok(Vec::new());
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| signed = self.texts(batch));
                written(done, ready)
            })?;
            ready = signed.map_err(io::Error::other)?;
        }
        written(names, ready)?;
        Ok(count)
    }

    /// Signs some names, turns them into text, and frees their records.
    fn texts(&self, nodes: &mut [Node]) -> Result<Vec<Text>, KeyError> {
        // Short tasks leave no core idle at the end of a batch.
        let nodes = nodes.par_iter_mut().with_max_len(32);
        let texts = nodes.try_fold(Text::default, |mut text, node| {
            self.sign_node(node)?;
            write_node(node, &mut text.lines);
            let signatures = node.sets().iter().filter(|set| set.rtype == Type::RRSIG);
            text.signatures += signatures.flat_map(RrSet::records).count() as u64;
            node.clear();
            Ok(text)
        });
        texts.collect()
    }
}

/// Some names of a signed zone.
#[derive(Default)]
struct Text {
    lines: String,
    signatures: u64,
}
