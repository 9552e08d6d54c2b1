//! The operator's own settings: stated one by one, or read from the program's configuration file.

mod error;
mod files;
mod recognise;
mod settings;
mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::path::{Path, PathBuf};

pub use error::{ConfigurationError, SettingError};
pub use files::ConfigurationFiles;
pub(crate) use settings::{Key, name_of, ticks_of, yaml_name_of};
use settings::{PROGRAMS, Setting};
use value::Value;

use crate::program::Program;

/// How alike two names must be, from 0 to 1, for one to be suggested in place of the other.
const NEAR: f64 = 0.6;

/// What an operator stated about the limits of one program.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Configuration {
    files: Vec<Source>,
    settings: Vec<Source>,
}

/// A file with all that it includes, or one setting.
#[derive(Clone, Debug, PartialEq)]
struct Source {
    /// What messages call it.
    title: String,
    /// The programs that it can be of.
    programs: Vec<Program>,
    /// Its values for each of those, as one name can have a different unit in each.
    values: Vec<Stated>,
    notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
struct Stated {
    program: Program,
    setting: &'static Setting,
    /// The value, or the file and line of the Lua that computes it.
    value: Result<Value, (PathBuf, usize)>,
}

impl Configuration {
    /// Takes one setting, such as `outgoing-num-tcp=100`. It wins over every file.
    pub fn set(&mut self, text: &str) -> Result<(), SettingError> {
        let (name, value) = split(text).ok_or_else(|| SettingError::Malformed(text.into()))?;
        let rows = |program| settings::named(program, name).map(move |row| (program, row));
        let rows = Vec::from_iter(PROGRAMS.into_iter().flat_map(rows));
        let Some(&(_, &Setting(name, key, _))) = rows.first() else { return Err(unknown(name)) };
        let parse = |&(program, setting): &(Program, &'static Setting)| {
            Some(Stated { program, setting, value: Ok(setting.2.parse(value)?) })
        };
        let values = Vec::from_iter(rows.iter().filter_map(parse));
        if values.is_empty() {
            return Err(SettingError::BadValue {
                name,
                value: value.into(),
                expected: units(&rows),
            });
        }
        let mut programs = Vec::from_iter(values.iter().map(|it| it.program));
        programs.dedup();
        let notes = match key {
            Key::Unused(reason) => vec![format!("{name} changes no forecast: {reason}.")],
            _ => Vec::new(),
        };
        self.settings.push(Source {
            title: format!("the setting {name}"),
            programs,
            values,
            notes,
        });
        Ok(())
    }

    /// Reads a configuration file and those that it includes. It wins over earlier files.
    pub fn read(
        &mut self,
        path: &Path,
        files: &mut dyn ConfigurationFiles,
    ) -> Result<(), ConfigurationError> {
        self.files.push(files::read(path, files)?);
        Ok(())
    }

    /// The programs that all stated files and settings can be of. Empty if nothing is stated.
    pub fn programs(&self) -> Vec<Program> {
        let first = self.sources().next().map(|it| it.programs.clone()).unwrap_or_default();
        first.into_iter().filter(|&program| self.is_of(program)).collect()
    }

    /// Fails unless all that is stated can be of one of these programs, and has a known value.
    ///
    /// Call it after the last file and setting, since a setting can make up for a file.
    pub fn check(&self, candidates: &[Program]) -> Result<(), SettingError> {
        let shares = |source: &Source, programs: &[Program]| {
            source.programs.iter().any(|it| programs.contains(it))
        };
        // The programs that are left, and the source that last narrowed them.
        let (mut left, mut narrowed_by) = (candidates.to_vec(), None::<&Source>);
        for source in self.sources() {
            if !shares(source, &left) {
                let (what, is_for) = (source.title.clone(), titles(&source.programs));
                return Err(match narrowed_by.filter(|_| shares(source, candidates)) {
                    Some(other) => {
                        let (other, other_is_for) = (other.title.clone(), titles(&left));
                        SettingError::Mixed { what, is_for, other, other_is_for }
                    }
                    None => {
                        let (candidates, known) = (titles(candidates), list(candidates));
                        SettingError::OtherProgram { what, is_for, candidates, known }
                    }
                });
            }
            if left.iter().any(|it| !source.programs.contains(it)) {
                left.retain(|it| source.programs.contains(it));
                narrowed_by = Some(source);
            }
        }
        let keys = |program| settings::of(program).iter().map(move |row| (program, row.1));
        for (program, key) in left.into_iter().flat_map(keys) {
            if let Some(Stated { setting, value: Err((path, line)), .. }) = self.last(program, key)
            {
                let (name, path, line) = (setting.0, path.clone(), *line);
                return Err(SettingError::NotEvaluated { name, path, line });
            }
        }
        Ok(())
    }

    /// Sentences on what was stated but is not used, or could not be found. Show them to the user.
    pub fn notes(&self) -> Vec<String> {
        let ipv6 = |program| {
            let (name, size) = self.value(program, Key::ResponseUdpLimitIpv6)?;
            let ipv4 = self.value(program, Key::ResponseUdpLimit).and_then(|it| it.1);
            let note = format!("{name} changes no forecast: IPv4's limit is used for both.");
            (size != ipv4.or(Some(1232))).then_some(note)
        };
        let notes = self.sources().flat_map(|source| source.notes.iter().cloned());
        notes.chain(self.programs().into_iter().filter_map(ipv6)).collect()
    }

    /// The name under which a limit was stated, and its value.
    pub(crate) fn value(&self, program: Program, key: Key) -> Option<(&'static str, Value)> {
        let stated = self.last(program, key).filter(|_| self.is_of(program))?;
        Some((stated.setting.0, *stated.value.as_ref().ok()?))
    }

    fn last(&self, program: Program, key: Key) -> Option<&Stated> {
        let mut values = self.sources().flat_map(|source| &source.values);
        values.rfind(|it| it.program == program && it.setting.1 == key)
    }

    fn is_of(&self, program: Program) -> bool {
        self.sources().all(|source| source.programs.contains(&program))
    }

    /// Later ones win.
    fn sources(&self) -> impl DoubleEndedIterator<Item = &Source> {
        self.files.iter().chain(&self.settings)
    }
}

/// Splits `name=value`, or a line that was copied from any of the programs' files.
fn split(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches('\u{feff}').trim().trim_start_matches('-');
    let text = text.split('#').next()?.trim_end().trim_end_matches(';');
    let (name, value) = text.split_at(text.find(['=', ':', '(', ' ', '\t'])?);
    let value = value.trim();
    let argument = value.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    let value = argument.or(value.strip_prefix(['=', ':'])).unwrap_or(value);
    (!name.is_empty()).then_some((name, value.trim().trim_matches(['"', '\''])))
}

fn unknown(name: &str) -> SettingError {
    let typed = name.to_ascii_lowercase();
    let likeness = |known: &str| {
        // People leave out the section of a name in YAML.
        let last = known.rsplit('.').next().unwrap_or(known);
        let alike = |known| strsim::normalized_damerau_levenshtein(known, &typed);
        alike(known).max(alike(last) - 0.01)
    };
    let names = PROGRAMS.into_iter().flat_map(settings::of).map(|row| (likeness(row.0), row.0));
    let near = names.filter(|it| it.0 >= NEAR).max_by(|one, other| one.0.total_cmp(&other.0));
    SettingError::Unknown { name: name.into(), near: near.map(|it| it.1), known: list(&PROGRAMS) }
}

/// What to write for a name, for each program if they differ.
fn units(rows: &[(Program, &Setting)]) -> String {
    let expected = |row: &(Program, &Setting)| row.1.2.expected();
    match rows {
        [first, rest @ ..] if rest.iter().all(|it| expected(it) == expected(first)) => {
            expected(first).into()
        }
        _ => {
            let each = rows.iter().map(|it| format!("{} for {}", expected(it), it.0.title()));
            Vec::from_iter(each).join("; ")
        }
    }
}

/// A line for each program, with the usual name of each setting that forecasts use.
fn list(programs: &[Program]) -> String {
    let line = |&program: &Program| {
        let is_listed = |row: &&Setting| {
            !matches!(row.1, Key::Unused(_) | Key::ResponseUdpLimitIpv6)
                && name_of(program, row.1) == Some(row.0)
        };
        let mut names =
            Vec::from_iter(settings::of(program).iter().filter(is_listed).map(|row| row.0));
        names.dedup();
        format!("for {}: {}", program.title(), names.join(", "))
    };
    Vec::from_iter(programs.iter().map(line)).join("; ")
}

fn titles(programs: &[Program]) -> String {
    match programs {
        [] => "unknown".into(),
        _ => Vec::from_iter(programs.iter().map(|it| it.title())).join(" or "),
    }
}
