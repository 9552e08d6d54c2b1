//! Reading a configuration file and those that it includes.

use std::io;
use std::path::{Path, PathBuf};

use super::error::{ConfigurationError, Fault};
use super::recognise::{Syntax, Votes};
use super::settings::{self, Key, Setting};
use super::{Source, Stated, syntax, units};
use crate::program::Program;

/// The most text in a file and all that it includes.
pub(super) const MAX_BYTES: usize = 64 << 20;
/// The most includes, and files that they match. Some operators include a file for each zone.
pub(super) const MAX_FILES: usize = 100_000;
/// How deeply includes may be nested.
pub(super) const MAX_DEPTH: usize = 16;
/// Further notes would only bury the report.
const MAX_NOTES: usize = 10;

pub(super) type Result<T = ()> = std::result::Result<T, ConfigurationError>;

/// Where configuration files come from, so that this crate opens none itself.
pub trait ConfigurationFiles {
    /// The text of a file. It need not read more than 64 MiB and one byte, which is refused.
    fn read(&mut self, path: &Path) -> io::Result<String>;

    /// The files, not folders, that match a pattern such as `/etc/unbound/unbound.conf.d/*.conf`,
    /// in any order. A folder that does not exist has none; one that cannot be read is an error.
    fn glob(&mut self, pattern: &Path) -> io::Result<Vec<PathBuf>>;
}

/// Follows includes, and gathers what the reader of a syntax finds.
pub(super) struct Reader<'a> {
    files: &'a mut dyn ConfigurationFiles,
    /// The file that is being read, and those that include it, outermost first.
    path: PathBuf,
    outer: Vec<PathBuf>,
    /// The working directory that the configuration has stated so far.
    directory: Option<PathBuf>,
    bytes: usize,
    includes: usize,
    votes: Votes,
    /// The last value of each setting, in the order of the files.
    entries: Vec<Entry>,
    notes: Vec<String>,
}

/// A setting as a file has it, before it is known which program's unit applies.
#[derive(Clone)]
pub(super) struct Entry {
    pub name: &'static str,
    /// `None` if it would take running Lua to know it.
    pub text: Option<String>,
    /// The one limit that it sets, where its name stands for several.
    pub only: Option<Key>,
    pub path: PathBuf,
    pub line: usize,
}

pub(super) fn read(path: &Path, files: &mut dyn ConfigurationFiles) -> Result<Source> {
    let whole = |fault| ConfigurationError { path: path.into(), line: None, fault };
    let text = files.read(path).map_err(|error| whole(Fault::Unreadable(error)))?;
    if text.len() > MAX_BYTES {
        return Err(whole(Fault::TooLarge));
    }
    let text = plain(&text);
    let syntax = Syntax::of(&text).ok_or_else(|| whole(Fault::NoConfiguration))?;
    let mut reader = Reader {
        files,
        path: path.into(),
        outer: Vec::new(),
        directory: None,
        bytes: text.len(),
        includes: 0,
        votes: Votes::new(syntax),
        entries: Vec::new(),
        notes: Vec::new(),
    };
    syntax::read(syntax, &mut reader, &text)?;
    let programs = reader.votes.winners(path);
    if programs.is_empty() {
        return Err(whole(Fault::NoConfiguration));
    }
    let mut values = Vec::new();
    for entry in &reader.entries {
        values.extend(entry.values(&programs)?);
    }
    // In Knot DNS, udp-max-payload-ipv4 wins over udp-max-payload wherever it stands.
    values.sort_by_key(|it: &Stated| it.setting.0.ends_with("-ipv4"));
    let (title, mut notes) = (path.display().to_string(), reader.notes);
    if values.iter().all(|it| matches!(it.setting.1, Key::Unused(_))) {
        notes.push(format!("{title} changes none of the limits that forecasts use."));
    }
    Ok(Source { title, programs, values, notes })
}

impl Reader<'_> {
    /// Counts a word of the file as evidence of its program. Returns the name of the setting that it
    /// is, if it is one that is read.
    pub fn see(&mut self, word: &str) -> Option<&'static str> {
        self.votes.see(word)
    }

    /// A setting at a line of the current file.
    pub fn entry(&self, name: &'static str, text: Option<&str>, line: usize) -> Entry {
        Entry { name, text: text.map(String::from), only: None, path: self.path.clone(), line }
    }

    /// Keeps a setting in place of an earlier one of the same name.
    pub fn keep(&mut self, entry: Entry) {
        self.entries.retain(|it| (it.name, it.only) != (entry.name, entry.only));
        self.entries.push(entry);
    }

    pub fn note(&mut self, line: usize, text: &str) {
        let note = format!("{}:{line}: {text}.", self.path.display());
        self.note_whole(note);
    }

    pub fn note_whole(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES {
            self.notes.push(note);
        }
    }

    pub fn error(&self, line: usize, fault: Fault) -> ConfigurationError {
        ConfigurationError { path: self.path.clone(), line: Some(line), fault }
    }

    pub fn change_directory(&mut self, directory: &str) {
        self.directory = Some(self.main_folder().join(directory));
    }

    /// Passes the text of each file that an include names to `read`.
    pub fn include(
        &mut self,
        pattern: &str,
        line: usize,
        read: &mut dyn FnMut(&mut Self, &str) -> Result,
    ) -> Result {
        if pattern.is_empty() {
            return Err(self.error(line, Fault::Syntax("this include names no file; add its path")));
        }
        self.count_include(line)?;
        if !pattern.contains(['*', '?', '[', '{']) {
            let (path, text) =
                self.find(pattern, line, |files, path| files.read(path).map(Some))?;
            return self.enter(path, &text.unwrap_or_default(), line, read);
        }
        let matches = |files: &mut dyn ConfigurationFiles, pattern: &Path| {
            files.glob(pattern).map(|paths| Some(paths).filter(|it| !it.is_empty()))
        };
        let Some(mut paths) = self.find(pattern, line, matches)?.1 else {
            // The programs allow this, but so a file that was copied here would lose its settings.
            self.note(line, &format!("no file matches {pattern:?} on this machine"));
            return Ok(());
        };
        paths.sort();
        for path in paths {
            let text = self.files.read(&path);
            let unreadable =
                |error| self.error(line, Fault::UnreadableInclude(path.clone(), error));
            let text = text.map_err(unreadable)?;
            self.count_include(line)?;
            self.enter(path, &text, line, read)?;
        }
        Ok(())
    }

    /// Looks in the stated working directory, beside the current file, and beside the main file.
    ///
    /// Knot DNS does the second. The others use their working directory, which a file need not state.
    fn find<T>(
        &mut self,
        name: &str,
        line: usize,
        open: impl Fn(&mut dyn ConfigurationFiles, &Path) -> io::Result<Option<T>>,
    ) -> Result<(PathBuf, Option<T>)> {
        let folders = [self.directory.as_deref(), self.path.parent(), Some(self.main_folder())];
        let mut paths = Vec::from_iter(folders.into_iter().flatten().map(|it| it.join(name)));
        paths.dedup();
        let mut missing = None;
        for path in paths {
            match open(self.files, &path) {
                Ok(None) => {}
                Ok(found) => return Ok((path, found)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    missing.get_or_insert(Fault::UnreadableInclude(path, error));
                }
                Err(error) => return Err(self.error(line, Fault::UnreadableInclude(path, error))),
            }
        }
        missing.map_or(Ok((name.into(), None)), |fault| Err(self.error(line, fault)))
    }

    fn enter(
        &mut self,
        path: PathBuf,
        text: &str,
        line: usize,
        read: &mut dyn FnMut(&mut Self, &str) -> Result,
    ) -> Result {
        if path == self.path || self.outer.contains(&path) {
            return Err(self.error(line, Fault::IncludeLoop(path)));
        }
        if self.outer.len() >= MAX_DEPTH {
            return Err(self.error(line, Fault::TooDeep));
        }
        self.bytes = self.bytes.saturating_add(text.len());
        self.check_size(line)?;
        self.outer.push(std::mem::replace(&mut self.path, path));
        let result = read(self, &plain(text));
        self.path = self.outer.pop().unwrap_or_default();
        result
    }

    fn count_include(&mut self, line: usize) -> Result {
        self.includes += 1;
        self.check_size(line)
    }

    fn check_size(&self, line: usize) -> Result {
        match self.bytes > MAX_BYTES || self.includes > MAX_FILES {
            true => Err(self.error(line, Fault::TooLarge)),
            false => Ok(()),
        }
    }

    fn main_folder(&self) -> &Path {
        self.outer.first().unwrap_or(&self.path).parent().unwrap_or(Path::new(""))
    }
}

impl Entry {
    /// Its value for each of these programs that has the setting.
    pub fn values(&self, programs: &[Program]) -> Result<Vec<Stated>> {
        let rows = |&program| settings::named(program, self.name).map(move |row| (program, row));
        let rows = programs.iter().flat_map(rows);
        let rows = Vec::from_iter(rows.filter(|it| self.only.is_none_or(|key| key == it.1.1)));
        let stated = |&(program, setting): &(Program, &'static Setting)| {
            let value = match &self.text {
                Some(text) => Ok(setting.2.parse(text)?),
                None => Err((self.path.clone(), self.line)),
            };
            Some(Stated { program, setting, value })
        };
        rows.iter().map(stated).collect::<Option<_>>().ok_or_else(|| {
            let fault = Fault::BadValue { name: self.name, expected: units(&rows) };
            ConfigurationError { path: self.path.clone(), line: Some(self.line), fault }
        })
    }
}

/// Removes a byte order mark, and ends each line with a line feed alone.
fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}
