//! The files that a command reads and those that it will write, which must never be the same.
//!
//! Inputs and outputs are noted in any order, and whichever comes second fails. A program that
//! uses the library may well save over what it loaded, so only the command line keeps a ledger.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use dnsgauge_capture::{Input, Sniffed, files_below, is_capture, read_profile, sniff};

use crate::error::FileError;
use crate::file_id::FileId;
use crate::paths::is_dash;

static LEDGER: Mutex<Option<Ledger>> = Mutex::new(None);

#[derive(Default)]
struct Ledger {
    inputs: HashSet<FileId>,
    /// Folders of captures or Profiles. They are searched only if an output is a Profile already.
    folders: HashSet<PathBuf>,
    /// The outputs that exist already, with their names for messages.
    outputs: HashMap<FileId, PathBuf>,
    /// The Profile that the command adds to.
    growing_profile: Option<FileId>,
}

/// Starts the ledger of this process.
pub fn start_command() {
    *LEDGER.lock().unwrap_or_else(PoisonError::into_inner) = Some(Ledger::default());
}

/// Whether this process is the command line, and not a program that uses the library.
#[cfg(all(unix, feature = "signals"))]
pub fn is_command() -> bool {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner).is_some()
}

/// Notes a file or a folder of traffic that is about to be read. `-` is standard input.
pub fn note_input(path: &Path) -> Result<(), FileError> {
    with_ledger(|ledger| {
        if let Some(id) =
            FileId::of_input(path).filter(|id| Some(id) != ledger.growing_profile.as_ref())
        {
            ledger.inputs.insert(id.clone());
            return ledger.outputs.get(&id).map_or(Ok(()), |output| would_destroy(output));
        }
        if !is_dash(path) && path.is_dir() && ledger.folders.insert(path.into()) {
            let mut outputs = ledger.outputs.iter();
            if let Some((_, output)) = outputs.find(|(id, name)| ledger.finds(path, id, name)) {
                return would_destroy(output);
            }
        }
        Ok(())
    })
}

/// Like [`note_input`], for a source of traffic.
pub fn note_traffic(input: &Input) -> Result<(), FileError> {
    match input {
        Input::Path(path) => note_input(path),
        Input::Stdin => note_input("-".as_ref()),
        _ => Ok(()),
    }
}

/// Lets the Profile `output` be replaced if it is named among `inputs`. Nothing is lost, as the
/// new one is their sum.
pub fn allow_adding_to_profile(output: &Path, inputs: &[PathBuf]) -> Result<(), FileError> {
    let id = FileId::of(output).filter(|_| !is_dash(output));
    // A damaged Profile may be skipped, and would then be missing from the sum.
    let is_summed = id.is_some()
        && inputs.iter().any(|input| FileId::of_input(input) == id)
        && read_profile(&Input::Path(output.into())).is_ok();
    with_ledger(|ledger| {
        ledger.growing_profile = id.filter(|_| is_summed);
        Ok(())
    })
}

/// Fails if a sum would be saved into a folder of Profiles that it is the sum of. Reading that
/// folder again would count everything twice.
pub fn check_sum_is_elsewhere(sum: &Path, inputs: &[PathBuf]) -> Result<(), FileError> {
    let place = std::path::absolute(sum).ok().and_then(|it| it.parent()?.canonicalize().ok());
    let Some(place) = place.filter(|_| !is_dash(sum) && !sum.exists()) else { return Ok(()) };
    let holds_it = |input: &&PathBuf| input.canonicalize().is_ok_and(|it| place.starts_with(it));
    let has_only_profiles = |folder: &PathBuf| {
        let files = files_below(folder).unwrap_or_default();
        !files.iter().any(|file| is_capture(&Input::Path(file.into())))
    };
    match inputs.iter().filter(holds_it).any(has_only_profiles) {
        true => Err(FileError::SumAmongInputs(sum.into())),
        false => Ok(()),
    }
}

/// Notes a file that will be written. `-` is standard output.
pub fn note_output(path: &Path) -> Result<(), FileError> {
    let Some(id) = FileId::of_output(path) else { return Ok(()) };
    with_ledger(|ledger| match ledger.outputs.insert(id.clone(), path.into()) {
        None => ledger.check(&id, path),
        Some(_) => Ok(()),
    })
}

/// Fails if the command has read this output.
pub fn check_not_read(path: &Path) -> Result<(), FileError> {
    FileId::of_output(path).map_or(Ok(()), |id| with_ledger(|ledger| ledger.check(&id, path)))
}

impl Ledger {
    fn check(&self, id: &FileId, output: &Path) -> Result<(), FileError> {
        let is_read = self.inputs.contains(id)
            || self.folders.iter().any(|folder| self.finds(folder, id, output));
        if is_read { would_destroy(output) } else { Ok(()) }
    }

    /// Whether reading a folder would read this output. Reading skips an earlier report, and a
    /// Profile that lies among captures.
    fn finds(&self, folder: &Path, id: &FileId, output: &Path) -> bool {
        let is_traffic = Some(id) != self.growing_profile.as_ref()
            && !is_dash(output)
            && matches!(sniff(Input::Path(output.into())), Ok(Sniffed::Traffic(_)));
        let files = if is_traffic { files_below(folder).unwrap_or_default() } else { Vec::new() };
        let holds_capture = |path: &Path| is_capture(&Input::Path(path.into()));
        files.iter().any(|file| FileId::of(file).as_ref() == Some(id))
            && (holds_capture(output) || !files.iter().any(|file| holds_capture(file)))
    }
}

fn with_ledger(act: impl FnOnce(&mut Ledger) -> Result<(), FileError>) -> Result<(), FileError> {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map_or(Ok(()), act)
}

fn would_destroy(output: &Path) -> Result<(), FileError> {
    let name = if is_dash(output) { "standard output".as_ref() } else { output };
    Err(FileError::WouldDestroy(name.into(), "an input of this command"))
}
