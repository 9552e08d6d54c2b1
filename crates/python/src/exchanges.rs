//! The rows of an export as an Arrow C stream.
//!
//! A thread reads the captures, and stays only a few batches ahead of the consumer. It never calls
//! Python, and it ends when the consumer releases the stream.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, ThreadId};

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::ArrowError;
use dnsgauge::cli::export::Export;
use dnsgauge::cli::hints;
use dnsgauge::details::render::printable;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

use crate::batches::Batches;
use crate::keywords::Keywords;
use crate::settings::setup;
use crate::worker;

const BATCH_ROWS: usize = 8192;
const BATCHES_AHEAD: usize = 2;

#[pyclass(frozen, module = "dnsgauge._native")]
pub struct Exchanges(Arc<Export>);

#[pyfunction]
pub fn exchanges(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    keywords: Bound<'_, PyDict>,
) -> PyResult<Exchanges> {
    let mut keywords = Keywords::new(keywords);
    let has_clients = keywords.take("client_addresses")?.unwrap_or(false);
    let setup = setup(keywords)?;
    worker::run(py, move |monitor| {
        Ok(Exchanges(Export::read(&setup.analyzer(monitor)?, &paths, has_clients)?.into()))
    })
}

#[pymethods]
impl Exchanges {
    #[getter]
    fn columns(&self) -> Vec<String> {
        self.0.columns().into_iter().map(|column| column.0).collect()
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings().iter().map(|it| printable(&hints::warning(it))).collect()
    }

    /// A new stream of all rows, as Arrow's PyCapsule interface has it.
    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = Batches::new(&self.0.columns()).schema();
        let stream =
            Stream { state: State::Unread(self.0.clone()), opener: thread::current().id() };
        let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(stream, schema)));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }
}

/// The end is a message of its own, so that a thread which has died cannot pass for it.
enum Message {
    Batch(RecordBatch),
    End,
    Failure(String),
}

struct Stream {
    state: State,
    /// The only thread that may take the GIL, as it may hold it while it waits for the others.
    opener: ThreadId,
}

enum State {
    /// DuckDB opens streams just to see their columns, so reading starts with the first batch.
    Unread(Arc<Export>),
    Reading(Receiver<Message>),
    Ended,
    /// It stays failed, so that a consumer which tries again does not see an end.
    Failed(String),
}

impl Iterator for Stream {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.state = match &mut self.state {
                State::Unread(export) => start(export.clone()),
                State::Reading(receiver) => match receive(receiver, self.opener) {
                    Message::Batch(batch) => return Some(Ok(batch)),
                    Message::End => State::Ended,
                    Message::Failure(why) => State::Failed(why),
                },
                State::Ended => return None,
                State::Failed(why) => {
                    // The message becomes a C string, which must hold no zero byte.
                    let why = printable(why);
                    return Some(Err(ArrowError::IoError(why.clone(), io::Error::other(why))));
                }
            };
        }
    }
}

fn start(export: Arc<Export>) -> State {
    let (sender, receiver) = sync_channel(BATCHES_AHEAD);
    let started = thread::Builder::new().spawn(move || {
        let last = send_batches(&export, &sender)
            .map_or_else(|error| Message::Failure(error.to_string()), |()| Message::End);
        // If this fails, nobody is listening any more.
        _ = sender.send(last);
    });
    started.map_or_else(|error| State::Failed(error.to_string()), |_| State::Reading(receiver))
}

fn send_batches(export: &Export, sender: &SyncSender<Message>) -> io::Result<()> {
    let send = |batches: &mut Batches| {
        let batch = batches.take().map_err(io::Error::other)?;
        sender.send(Message::Batch(batch)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    };
    let mut batches = Batches::new(&export.columns());
    export.for_each_row(&mut |row| {
        batches.add(row);
        if batches.rows() == BATCH_ROWS { send(&mut batches) } else { Ok(()) }
    })?;
    if batches.rows() > 0 { send(&mut batches) } else { Ok(()) }
}

fn receive(receiver: &mut Receiver<Message>, opener: ThreadId) -> Message {
    let with_signals = |py: Python<'_>| {
        worker::receive(py, receiver).unwrap_or_else(|raised| Some(interruption(py, &raised)))
    };
    let received = (thread::current().id() == opener).then(|| Python::try_attach(with_signals));
    let received = received.flatten().unwrap_or_else(|| receiver.recv().ok());
    received.unwrap_or_else(|| Message::Failure(worker::LOST.into()))
}

/// A C stream can only fail with text, for which its consumer raises an ordinary exception. So that
/// `except Exception` cannot swallow Ctrl-C, Python is told of it again.
fn interruption(py: Python<'_>, raised: &PyErr) -> Message {
    let why = format!("the stream was interrupted ({raised})");
    if raised.is_instance_of::<PyKeyboardInterrupt>(py) {
        _ = py.import("_thread").and_then(|module| module.call_method0("interrupt_main"));
    }
    Message::Failure(why)
}
