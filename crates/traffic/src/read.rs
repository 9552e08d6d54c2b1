//! Reads any mix of captures, logs and saved Profiles into one Profile.

use dnsgauge_capture::{
    Input, Meter, Progress, ReadError, ReadErrorKind, ReadWarning, Source, discover,
};
use dnsgauge_profile::Profile;

use crate::pipeline::Pipeline;
use crate::settings::ReadSettings;

/// Independent files are read in parallel only within these limits, because the tables of one large
/// file take over half of all the memory that reading may use.
const BYTES_AT_ONCE: u64 = 16 << 20;
const FILES_AT_ONCE: usize = 8;

/// Reads all captures among `inputs` as one, and adds any saved Profiles among them.
///
/// `progress` is called on this thread, at least ten times a second while a capture is read.
pub fn read(
    inputs: &[Input],
    settings: &ReadSettings,
    progress: &mut dyn FnMut(Progress),
) -> Result<Profile, ReadError> {
    let meter = Meter::new(settings.cancel.clone());
    let profile = read_all(inputs, settings, &meter, progress);
    meter.check_cancelled().and(profile)
}

fn read_all(
    inputs: &[Input],
    settings: &ReadSettings,
    meter: &Meter,
    progress: &mut dyn FnMut(Progress),
) -> Result<Profile, ReadError> {
    let mut found = discover(inputs, meter, settings.is_independent)?;
    let total = found.bytes;
    let mut report = || progress(Progress { done: meter.bytes(), total });
    let mut warnings = std::mem::take(&mut found.warnings);

    // Profiles come first, so that a fault in one is reported before any long read.
    let mut sum = Sum::new(settings);
    for source in std::mem::take(&mut found.profiles) {
        let name = source.name.clone();
        let profile = source.read_profile(meter)?;
        if !settings.chosen_zones.is_empty() && settings.chosen_zones != profile.chosen_zones {
            let saved_with = profile.chosen_zones_text();
            return Err(ReadErrorKind::OtherZones { saved_with }.of(&name));
        }
        if !settings.ports.is_empty() || !settings.resolver_addresses.is_empty() {
            warnings.push(ReadWarning::SettingsIgnored(name.clone()));
        }
        sum.add(profile, &name)?;
        report();
    }
    if !found.captures.is_empty() {
        let mut settings = settings.clone();
        if let Some(saved) = &sum.profile {
            settings.chosen_zones.clone_from(&saved.chosen_zones);
        }
        if settings.is_independent {
            read_each(found.captures, &settings, meter, &mut report, &mut sum)?;
        } else {
            let name = Source::name_of_all(&found.captures);
            let (profile, _) =
                Pipeline::new(&settings).read(found.captures, meter, |_, _| report())?;
            sum.add(profile, &name)?;
        }
    }
    let mut profile =
        sum.profile.ok_or_else(|| ReadErrorKind::EmptyFolder.of("the list of inputs"))?;
    if settings.is_independent {
        profile.fleet.bridge_missing_files();
    }
    warnings.into_iter().for_each(|warning| warning.note_in(&mut profile.reading));
    Ok(profile)
}

/// The sum of the Profiles that were read so far.
struct Sum {
    profile: Option<Profile>,
    is_independent: bool,
}

impl Sum {
    fn new(settings: &ReadSettings) -> Self {
        Self { profile: None, is_independent: settings.is_independent }
    }

    fn add(&mut self, mut profile: Profile, name: &str) -> Result<(), ReadError> {
        let Some(sum) = &mut self.profile else {
            self.profile = Some(profile);
            return Ok(());
        };
        if self.is_independent {
            profile.set_servers_apart_from(sum);
            profile.fleet.set_apart_from(&mut sum.fleet);
        }
        sum.merge(&profile).map_err(|error| ReadErrorKind::Merge(error).of(name))
    }
}

/// Reads each file by itself, and merges the Profiles in the order of the file names. A file that
/// fails gives only a warning, unless all files fail.
fn read_each(
    mut sources: Vec<Source>,
    settings: &ReadSettings,
    meter: &Meter,
    report: &mut dyn FnMut(),
    sum: &mut Sum,
) -> Result<(), ReadError> {
    sources.sort_by(|a, b| a.name.cmp(&b.name));
    let (count, mut failures) = (sources.len(), Vec::new());
    let cores = settings.cores().min(FILES_AT_ONCE);
    let size = |source: &Source| source.bytes.unwrap_or(BYTES_AT_ONCE);
    let read = |source: Source, files: usize, report: &mut dyn FnMut()| {
        let name = source.name.clone();
        let settings = ReadSettings { cores: Some(settings.cores() / files), ..settings.clone() };
        let (profile, _) = Pipeline::new(&settings).read(vec![source], meter, |_, _| report())?;
        Ok::<_, ReadError>((name, profile))
    };
    let mut sources = sources.into_iter().peekable();
    while let Some(first) = sources.next() {
        meter.check_cancelled()?;
        let mut bytes = size(&first);
        let mut fits = |source: &Source| {
            bytes = bytes.saturating_add(size(source));
            bytes <= BYTES_AT_ONCE
        };
        let others = Vec::from_iter((1..cores).map_while(|_| sources.next_if(&mut fits)));
        let files = 1 + others.len();
        let results = std::thread::scope(|scope| {
            let start = |source| scope.spawn(move || read(source, files, &mut || {}));
            let threads = Vec::from_iter(others.into_iter().map(start));
            let mut results = vec![read(first, files, report)];
            for thread in threads {
                results.push(thread.join().unwrap_or_else(|it| std::panic::resume_unwind(it)));
            }
            results
        });
        for result in results {
            match result {
                Ok((name, profile)) => sum.add(profile, &name)?,
                Err(error) => failures.push(error),
            }
        }
    }
    let Some(sum) = sum.profile.as_mut().filter(|_| failures.len() < count) else {
        let first = failures.into_iter().next();
        return Err(first.unwrap_or(ReadErrorKind::EmptyFolder.of("the list of inputs")));
    };
    for failure in failures {
        ReadWarning::Skipped(failure).note_in(&mut sum.reading);
    }
    Ok(())
}
