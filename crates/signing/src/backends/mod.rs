//! Chooses the library that implements each row of the catalogue.
//!
//! To add signing code for an algorithm, implement the traits of `interface.rs` in a new file here,
//! as `ed448.rs` does, and add one line to [`of`]. The tests then check it against the sizes in its
//! row of the catalogue. Give its library an `opt-level` in the workspace's Cargo.toml, so that the
//! tests stay quick, and add its measured cost to `hosts/reference.toml` in the algorithms crate.

mod aws_lc;
mod ed448;
mod falcon;
mod interface;
mod mayo;
mod rsa;
mod slh_dsa;
mod sqisign;
mod uov;

use std::marker::PhantomData;

use aws_lc_rs::signature as lc;
use dnsgauge_algorithms::Algorithm;

pub use self::interface::{Backend, PrivateFields, Sign, Verify};

/// Finds the back end by the name of the row. A user's row cannot have the name of a built-in one.
pub fn of(algorithm: &Algorithm) -> Option<Box<dyn Backend>> {
    Some(match algorithm.name.as_str() {
        "ecdsap256" => Box::new(aws_lc::P256),
        "ecdsap384" => Box::new(aws_lc::P384),
        "ed25519" => Box::new(aws_lc::Ed25519),
        "ed448" => Box::new(ed448::Ed448),
        "mldsa44" => Box::new(aws_lc::MlDsa(&lc::ML_DSA_44_SIGNING, &lc::ML_DSA_44)),
        "mldsa65" => Box::new(aws_lc::MlDsa(&lc::ML_DSA_65_SIGNING, &lc::ML_DSA_65)),
        "mldsa87" => Box::new(aws_lc::MlDsa(&lc::ML_DSA_87_SIGNING, &lc::ML_DSA_87)),
        "falcon512" => Box::new(falcon::Falcon(fn_dsa::FN_DSA_LOGN_512)),
        "falcon1024" => Box::new(falcon::Falcon(fn_dsa::FN_DSA_LOGN_1024)),
        "slhdsa128s" => Box::new(slh_dsa::SlhDsa::<::slh_dsa::Sha2_128s>(PhantomData)),
        "slhdsa128f" => Box::new(slh_dsa::SlhDsa::<::slh_dsa::Sha2_128f>(PhantomData)),
        "mayo1-r2" => Box::new(mayo::Mayo::<pq_mayo::Mayo1>(PhantomData)),
        "mayo2-r2t" => Box::new(mayo::Mayo::<pq_mayo::Mayo2>(PhantomData)),
        "sqisign1" => Box::new(sqisign::SqiSign),
        "uov1p-r2" => Box::new(uov::Uov(uov_rs::uov_1p_pkc)),
        "uov1s" => Box::new(uov::Uov(uov_rs::uov_1s_pkc)),
        _ => Box::new(rsa::Rsa::of(algorithm)?),
    })
}
