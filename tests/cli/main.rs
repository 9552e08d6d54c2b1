//! Tests of the real binary and the public library. They share one executable, which links once.
#![allow(clippy::unwrap_used)]

mod accuracy;
mod algorithms;
mod bad_input;
mod clocks;
mod containers;
mod corpus;
mod coverage;
mod duplicates;
mod exchanges;
mod hosts;
mod intervals;
mod library;
mod logged;
mod logs_and_tables;
mod losses;
mod model_bursts;
mod models;
mod outputs;
mod peaks_and_gaps;
mod profiles;
mod properties;
mod proxied;
mod reassembly;
mod replacing;
mod resolvers;
mod reused_ids;
mod servers;
mod settings;
mod support;
mod verifications;
mod zone_exports;
mod zone_forecasts;
mod zones;
