//! The library's errors as the exceptions of `python/dnsgauge/_errors.py`.

use std::fmt::Display;
use std::io;
use std::path::Path;

use dnsgauge::cli::hints;
use dnsgauge::details::render::printable;
use dnsgauge::{Error as Failure, ReadError, ReadErrorKind, Setting};
use pyo3::{PyErr, import_exception};

import_exception!(dnsgauge._errors, Error);
import_exception!(dnsgauge._errors, FileError);
import_exception!(dnsgauge._errors, InputError);
import_exception!(dnsgauge._errors, MissingFileError);
import_exception!(dnsgauge._errors, PlanError);
import_exception!(dnsgauge._errors, SettingError);

/// The exception for a failure. Its message names a keyword where the command's names a flag.
pub fn exception(failure: Failure) -> PyErr {
    let message = printable(&match (&failure, failure.setting().map(keyword)) {
        (Failure::OutOfRange { .. } | Failure::Link(_), Some(name)) => format!("{name}: {failure}"),
        (_, Some(name)) => format!("{failure} (see the argument {name})"),
        (_, None) => failure.to_string(),
    });
    match &failure {
        Failure::Read(ReadError { kind: ReadErrorKind::Io(cause), input }) => {
            about_file(message, cause, input.as_ref())
        }
        Failure::File(
            dnsgauge::FileError::Read(path, cause)
            | dnsgauge::FileError::Write(path, cause)
            | dnsgauge::FileError::Permissions(path, cause),
        ) => about_file(message, cause, path),
        Failure::File(dnsgauge::FileError::TooLarge(..))
        | Failure::Read(_)
        | Failure::ZoneText(_)
        | Failure::Input { .. }
        | Failure::ZoneMismatch(_)
        | Failure::NoZones(_)
        | Failure::Configuration(_) => InputError::new_err(message),
        Failure::File(_) => FileError::new_err(message),
        Failure::Plan(_) | Failure::NoSignatureToSweep(_) | Failure::LaddersInSweep(_) => {
            PlanError::new_err(message)
        }
        Failure::Threshold(_)
        | Failure::SoftwareSetting(_)
        | Failure::UnknownServer(_)
        | Failure::UnknownResolver(_)
        | Failure::UnknownHost(_)
        | Failure::Check(_)
        | Failure::StatisticsReadOtherwise
        | Failure::StatisticsNotSaved
        | Failure::SoftwareLeftOut
        | Failure::NoInput => SettingError::new_err(message),
        _ if failure.setting().is_some() => SettingError::new_err(message),
        _ => Error::new_err(message),
    }
}

/// The exception for a keyword whose value is impossible.
pub fn wrong_value(keyword: &str, fault: impl Display) -> PyErr {
    SettingError::new_err(printable(&format!("{keyword}: {fault}")))
}

/// The exception for a failure that is not the caller's fault.
pub fn internal(fault: impl Display) -> PyErr {
    Error::new_err(fault.to_string())
}

fn about_file(message: String, cause: &io::Error, path: &Path) -> PyErr {
    let arguments = (message, cause.raw_os_error(), path.as_os_str().to_owned());
    match cause.kind() {
        io::ErrorKind::NotFound => MissingFileError::new_err(arguments),
        _ => FileError::new_err(arguments),
    }
}

fn keyword(setting: Setting) -> String {
    match setting {
        Setting::Plan => "plans".into(),
        Setting::RolloverFrom => "rollover_from".into(),
        _ => hints::flag(setting).replace("--", "").replace('-', "_"),
    }
}
