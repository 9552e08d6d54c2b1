//! Reading traffic into a Profile, and saving, loading and merging Profiles.

use std::io::{BufWriter, Write};
use std::path::Path;

use dnsgauge_capture::{Input, read_profile};
use dnsgauge_files as files;
use dnsgauge_profile::InputProblem;

use crate::analyzer::Analyzer;
use crate::error::Error;
use crate::monitor::Stage;
use crate::source::{self, Source};

const DEMO: &[u8] = include_bytes!("../assets/demo.pcap.zst");
const DEMO_NOTE: &str = "this is lab traffic: Unbound 1.17 resolving generated zones signed with \
                         ECDSA P-256, from a cold start and 20 ms away; forecast your own service from its own capture";

/// Everything that a forecast needs from traffic, in bounded space and without client addresses.
///
/// ```
/// use dnsgauge::{Analyzer, Profile};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("monday.profile");
/// let mut profile = Analyzer::new().read_demo()?;
/// profile.save(&path)?;
/// let responses = profile.observed().responses;
///
/// profile.merge(&Profile::load(&path)?)?;
/// assert_eq!(profile.observed().responses, 2 * responses);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Profile(pub(crate) dnsgauge_profile::Profile);

/// Counts of DNS messages and their records, over both legs.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Observed {
    /// Query messages.
    pub queries: u64,
    /// Response messages.
    pub responses: u64,
    /// Bytes of responses, without IP, UDP and TCP framing.
    pub response_bytes: u64,
}

impl Profile {
    /// Reads a Profile that this release or an earlier one saved.
    pub fn load(source: impl Into<Source>) -> Result<Self, Error> {
        let input = Input::from(source.into());
        files::note_traffic(&input)?;
        Ok(Self(read_profile(&input)?))
    }

    /// Writes the Profile, whole or not at all. It never replaces a capture or a private key. One that
    /// [is inferred](Self::is_inferred) or [serves one software](Analyzer::named_resolver_only) is refused.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        if self.is_inferred() {
            return Err(Error::StatisticsNotSaved);
        } else if !self.0.verifications.left_out.is_empty() {
            return Err(Error::SoftwareLeftOut);
        }
        Ok(files::write(path.as_ref(), |file| {
            let mut encoder = zstd::Encoder::new(file, 3)?;
            encoder.include_checksum(true)?;
            let mut buffered = BufWriter::new(&mut encoder);
            self.0.write_json(&mut buffered).and_then(|()| buffered.flush())?;
            drop(buffered);
            encoder.finish().map(drop)
        })?)
    }

    /// Adds the traffic of `other`. Both must have been read with the same zones.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        self.0.merge(&other.0).map_err(|error| Error::input("the second Profile", error))
    }

    /// Whether it was worked out from statistics. It can then be neither saved nor merged.
    pub fn is_inferred(&self) -> bool {
        self.0.inferred.is_some()
    }

    /// The counts of messages. If it [is inferred](Self::is_inferred), so are the bytes, and so are
    /// the queries if the statistics leave them out.
    pub fn observed(&self) -> Observed {
        let dnsgauge_profile::Observed { queries, responses, response_bytes, .. } = self.0.observed;
        Observed { queries, responses, response_bytes }
    }

    /// Everything that the Profile holds.
    pub fn details(&self) -> &dnsgauge_profile::Profile {
        &self.0
    }
}

impl From<dnsgauge_profile::Profile> for Profile {
    fn from(details: dnsgauge_profile::Profile) -> Self {
        Self(details)
    }
}

impl From<Profile> for dnsgauge_profile::Profile {
    fn from(profile: Profile) -> Self {
        profile.0
    }
}

impl Analyzer {
    /// Reads captures, dnstap, C-DNS, folders and saved Profiles as one. `-` is standard input.
    ///
    /// Once a [`zone`](Self::zone) is given, it reads RSSAC002 statistics too, but not both at once.
    pub fn read(
        &self,
        inputs: impl IntoIterator<Item = impl Into<Source>>,
    ) -> Result<Profile, Error> {
        let mut inputs = Vec::from_iter(source::collect(inputs)?.into_iter().map(Input::from));
        inputs.iter().try_for_each(files::note_traffic)?;
        if let Some(inferred) = self.read_statistics(&mut inputs)? {
            return Ok(Profile(inferred));
        }
        self.monitor.run(Stage::Reading, |stage| {
            Ok(Profile(dnsgauge_traffic::read(&inputs, &self.reading, &mut |progress| {
                stage.advance(progress.done, progress.total);
            })?))
        })
    }

    /// Reads the built-in capture of lab traffic.
    pub fn read_demo(&self) -> Result<Profile, Error> {
        let mut profile = self.read([Source::bytes("the demo", DEMO)])?;
        profile.0.reading.note(InputProblem::Demo, DEMO_NOTE.into());
        Ok(profile)
    }

    /// Adds up saved Profiles. Unlike [`read`](Self::read), it refuses captures and folders, and
    /// counts a Profile as often as it is given.
    pub fn merge_profiles(
        &self,
        profiles: impl IntoIterator<Item = impl Into<Source>>,
    ) -> Result<Profile, Error> {
        let (sources, is_independent) = (source::collect(profiles)?, self.reading.is_independent);
        self.monitor.run(Stage::MergingProfiles, |stage| {
            let mut sum = Profile::load(sources[0].clone())?.0;
            for (done, source) in sources.iter().enumerate().skip(1) {
                stage.count(done, sources.len());
                self.monitor.check()?;
                let mut profile = Profile::load(source.clone())?.0;
                if is_independent {
                    profile.set_servers_apart_from(&sum);
                    profile.fleet.set_apart_from(&mut sum.fleet);
                }
                sum.merge(&profile).map_err(|error| source.error(error))?;
            }
            if is_independent {
                sum.fleet.bridge_missing_files();
            }
            Ok(Profile(sum))
        })
    }
}
