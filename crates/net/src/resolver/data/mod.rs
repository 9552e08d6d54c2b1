//! What the resolver receives and caches. Nothing here sends a query.

mod cache_key;
mod delegation;
pub mod ds;
mod received;
mod security;
mod step;
mod trust;

pub use self::cache_key::CacheKey;
pub use self::delegation::Delegation;
pub use self::received::{ExchangeError, ExchangeResult, FinalResponse, Received};
pub use self::security::Security;
pub use self::step::{FAILURE_TTL, Step, StepData, bytes_of};
pub use self::trust::{FirstTicket, ParentLink, Proof, Trust, ZoneKey};
