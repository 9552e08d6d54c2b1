//! Reading traffic into a Profile, and forecasting from it.

use std::path::PathBuf;
use std::sync::Arc;

use dnsgauge::{Analyzer, Error, FileError, Source};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{exception, wrong_value};
use crate::keywords::Keywords;
use crate::report::Rendered;
use crate::settings::{OF_READING, setup};
use crate::worker;

/// What messages call a Profile that is in no file.
const IN_MEMORY: &str = "a Profile in memory";

#[pyclass(frozen, from_py_object, module = "dnsgauge._native")]
#[derive(Clone)]
pub struct Profile {
    traffic: Arc<dnsgauge::Profile>,
    /// The files that it was read from, without their folders, as a report names them.
    #[pyo3(get)]
    names: Vec<String>,
}

#[derive(FromPyObject)]
pub enum Input {
    Profile(Profile),
    Path(PathBuf),
}

#[pymethods]
impl Profile {
    /// Makes a Profile from what `to_bytes` gave.
    #[new]
    fn new(py: Python<'_>, stored: &[u8], names: Vec<String>) -> PyResult<Self> {
        let source = Source::bytes(IN_MEMORY, stored);
        let traffic = worker::run(py, |_| dnsgauge::Profile::load(source))?;
        Ok(Self { traffic: traffic.into(), names })
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let profile = self.clone();
        worker::run(py, move |_| profile.stored())
    }

    /// Ctrl-C waits for this, as the process could otherwise end with half a file in the folder.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.traffic.save(path)).map_err(exception)
    }

    #[getter]
    fn observed(&self) -> (u64, u64, u64) {
        let it = self.traffic.observed();
        (it.queries, it.responses, it.response_bytes)
    }
}

impl Profile {
    fn read(analyzer: &Analyzer, inputs: Vec<Input>) -> Result<Self, Error> {
        let (mut sources, mut names) = (Vec::new(), Vec::new());
        for input in inputs {
            match input {
                // Read like its file, it is checked and merged exactly as by the command.
                Input::Profile(profile) => {
                    sources.push(Source::bytes(IN_MEMORY, profile.stored()?));
                    names.extend(profile.names);
                }
                Input::Path(path) => {
                    let source = Source::from(path);
                    let name = source.path().and_then(|path| path.file_name());
                    names.extend(name.map(|it| it.to_string_lossy().into_owned()));
                    sources.push(source);
                }
            }
        }
        Ok(Self { traffic: analyzer.read(sources)?.into(), names })
    }

    fn stored(&self) -> Result<Vec<u8>, Error> {
        if self.traffic.is_inferred() {
            return Err(Error::StatisticsNotSaved);
        }
        let mut bytes = Vec::new();
        let written = self.traffic.details().write_json(&mut bytes);
        written.map_err(|cause| FileError::Write(IN_MEMORY.into(), cause))?;
        Ok(bytes)
    }
}

#[pyfunction]
pub fn read(py: Python<'_>, inputs: Vec<Input>, keywords: Bound<'_, PyDict>) -> PyResult<Profile> {
    let keywords = Keywords::new(keywords);
    let of_statistics = ["zone", "server"].into_iter().find(|name| keywords.has(name));
    let setup = setup(keywords)?;
    let profile = worker::run(py, |monitor| Profile::read(&setup.analyzer(monitor)?, inputs))?;
    match of_statistics.filter(|_| !profile.traffic.is_inferred()) {
        Some(name) => Err(wrong_value(name, "for a capture, give it to analyze and not to read")),
        None => Ok(profile),
    }
}

#[pyfunction]
pub fn read_demo(py: Python<'_>, keywords: Bound<'_, PyDict>) -> PyResult<Profile> {
    let setup = setup(Keywords::new(keywords))?;
    let traffic = worker::run(py, |monitor| setup.analyzer(monitor)?.read_demo())?;
    Ok(Profile { traffic: traffic.into(), names: Vec::new() })
}

#[pyfunction]
pub fn analyze(
    py: Python<'_>,
    inputs: Vec<Input>,
    keywords: Bound<'_, PyDict>,
) -> PyResult<Rendered> {
    let keywords = Keywords::new(keywords);
    // The reader then warns that they come too late for a Profile.
    let must_read = OF_READING.iter().any(|name| keywords.has(name));
    let setup = setup(keywords)?;
    worker::run(py, move |monitor| {
        let analyzer = setup.analyzer(monitor)?;
        let profile = match &inputs[..] {
            [Input::Profile(profile)] if !must_read => profile.clone(),
            _ => Profile::read(&analyzer, inputs)?,
        };
        Rendered::new(&analyzer.analyze(&profile.traffic)?.of_files(profile.names))
    })
}
