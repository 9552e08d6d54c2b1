//! Taking typed values out of a call's keyword arguments.

use std::fmt::Display;

use dnsgauge::{Analyzer, Error, Monitor};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::errors::wrong_value;

/// The keyword arguments that have not been taken yet. None of them is `None`.
pub struct Keywords<'py> {
    values: Bound<'py, PyDict>,
    setup: Setup,
}

type Step = Box<dyn FnOnce(Analyzer) -> Result<Analyzer, Error> + Send>;

/// The calls that set up an `Analyzer`. Some read files, so they are made later, without the GIL.
#[derive(Default)]
pub struct Setup(Vec<Step>);

impl Setup {
    pub fn analyzer(self, monitor: Monitor) -> Result<Analyzer, Error> {
        self.0.into_iter().try_fold(Analyzer::new().monitor(monitor), |it, step| step(it))
    }
}

impl<'py> Keywords<'py> {
    pub fn new(values: Bound<'py, PyDict>) -> Self {
        Self { values, setup: Setup::default() }
    }

    /// Adds a call to the setup.
    pub fn step(
        &mut self,
        step: impl FnOnce(Analyzer) -> Result<Analyzer, Error> + Send + 'static,
    ) {
        self.setup.0.push(Box::new(step));
    }

    /// Passes the keyword's value to `apply`, if it was given.
    pub fn one<T: FromPyObjectOwned<'py> + Send + 'static>(
        &mut self,
        name: &str,
        apply: fn(Analyzer, T) -> Result<Analyzer, Error>,
    ) -> PyResult<()> {
        let value = self.take(name)?;
        self.step(move |it| value.into_iter().try_fold(it, apply));
        Ok(())
    }

    /// Passes each value of a keyword to `apply`, for a flag that can be repeated.
    pub fn each<T: FromPyObjectOwned<'py> + Send + 'static>(
        &mut self,
        name: &str,
        apply: impl FnMut(Analyzer, T) -> Result<Analyzer, Error> + Send + 'static,
    ) -> PyResult<()> {
        let values: Vec<T> = match self.take::<Bound<'py, PyAny>>(name)? {
            None => Vec::new(),
            Some(value) => match value.cast::<PyList>() {
                Ok(list) => list.iter().map(|it| extract(name, &it)).collect::<PyResult<_>>()?,
                Err(_) => vec![extract(name, &value)?],
            },
        };
        self.step(move |it| values.into_iter().try_fold(it, apply));
        Ok(())
    }

    /// The keyword's value, if it was given.
    pub fn take<T: FromPyObjectOwned<'py>>(&mut self, name: &str) -> PyResult<Option<T>> {
        let Some(value) = self.values.get_item(name)? else { return Ok(None) };
        self.values.del_item(name)?;
        extract(name, &value).map(Some)
    }

    /// The same for text that `parse` reads. Its error says what to give instead.
    pub fn parsed<T, E: Display>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> PyResult<Option<T>> {
        let parse = |text: String| {
            parse(&text).map_err(|fault| wrong_value(name, format!("{text:?}: {fault}")))
        };
        self.take(name)?.map(parse).transpose()
    }

    /// The same for one of a few words.
    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> PyResult<Option<T>> {
        self.parsed(name, |word| {
            let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(word));
            let words = Vec::from_iter(choices.iter().map(|choice| choice.0)).join(", ");
            found.map(|choice| choice.1).ok_or(format!("the choices are {words}"))
        })
    }

    /// Whether the keyword was given and has not been taken.
    pub fn has(&self, name: &str) -> bool {
        self.values.contains(name).unwrap_or(false)
    }

    /// Fails if a keyword is left, so that none can be ignored in silence.
    pub fn finish(self) -> PyResult<Setup> {
        match self.values.keys().iter().next() {
            Some(name) => Err(PyTypeError::new_err(format!("unexpected keyword argument {name}"))),
            None => Ok(self.setup),
        }
    }
}

/// Converts a value, and names its keyword if that fails.
fn extract<'py, T: FromPyObjectOwned<'py>>(name: &str, value: &Bound<'py, PyAny>) -> PyResult<T> {
    let py = value.py();
    value.extract::<T>().map_err(Into::into).map_err(|error: PyErr| {
        if error.is_instance_of::<PyOverflowError>(py) {
            wrong_value(name, format!("{value} is out of range"))
        } else if error.is_instance_of::<PyValueError>(py) {
            wrong_value(name, format!("{value:?}: {}", error.value(py)))
        } else if error.is_instance_of::<PyTypeError>(py) {
            PyTypeError::new_err(format!("{name}: {}", error.value(py)))
        } else {
            error
        }
    })
}
