//! Measures what signature algorithms cost: the built-in code, and any OpenSSL.

mod load;
mod openssl;
mod timing;
mod workload;

pub use load::{Load, LoadPoint};
pub use openssl::{Imported, OpenSsl, OpenSslError, SpeedError, read_speed};
pub use timing::Effort;
pub use workload::{Scaling, Workload};
