//! The failure to lay a report out.

/// A report could not be laid out. No input should cause this.
#[derive(Debug, thiserror::Error)]
#[error("the report could not be made ({0}); this is a fault in dnsgauge")]
pub struct RenderError(String);

pub fn failed(error: impl std::fmt::Display) -> RenderError {
    RenderError(error.to_string())
}
