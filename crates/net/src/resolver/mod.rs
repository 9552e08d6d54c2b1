//! A caching, validating, iterative resolver.
//!
//! A query is answered in *steps*: one for its name, and one more for each CNAME. Clients' queries
//! share only the caches and the messages in flight, so none waits for another's dependencies.
//!
//! Each of these modules adds methods to [`Resolver`], and calls only those below it:
//!
//! | Module | Its job |
//! |---|---|
//! | `clients` | Reads queries and writes responses |
//! | `out_of_band::jobs` | Fetches keys beside the queries |
//! | `steps` | Resolves, validates and caches one step |
//! | `iterate` | Follows referrals |
//! | `sk::tickets` | Gets the SK-DNSSEC ticket that a zone is asked with |
//! | `validate` | Decides whether a step is secure, insecure or bogus |
//! | `chain` | Builds the chain of trust to a zone's keys |
//! | `signatures`, `proofs` | Check RRSIG, NSEC and NSEC3 records |
//! | `out_of_band::{keys, lookup}` | Wait for keys, and look up their servers |
//! | `servers` | Chooses among the servers of one zone |
//! | `sk::bootstrap` | Checks bootstrap keys against DS records |
//! | `exchange` | Sends one query to one server |
//! | `state`, `data` | Hold the caches and define their entries |
//!
//! The exception is the recursion that DNS itself has. To get a name server's address, a DS or a
//! DNSKEY RRset, any module may call `step` or `ds_from_referral` in `steps`. `work` bounds that.

mod chain;
mod clients;
mod counters;
mod data;
mod exchange;
mod iterate;
mod out_of_band;
mod proofs;
mod runtime;
mod servers;
mod settings;
mod signatures;
mod sk;
mod state;
mod steps;
mod validate;
mod work;

pub use self::counters::{CACHE_BYTES, Counter, Counters};
pub use self::runtime::Runtime;
pub use self::settings::Settings;
pub use self::state::{NoRootServers, Resolver};
