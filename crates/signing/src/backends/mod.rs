//! Which library implements which row of the catalogue.

mod aws_lc;
mod ed448;
mod falcon;
mod mayo;
mod rsa;
mod slh_dsa;
mod sqisign;
mod uov;

use std::marker::PhantomData;

use aws_lc_rs::signature as lc;
use dnsgauge_algorithms::{Algorithm, PRIVATE_KEY_FIELD as PRIVATE_KEY};

use crate::error::KeyError;

/// The fields of a private key, by their names in BIND's key files.
pub type PrivateFields = Vec<(String, Vec<u8>)>;

pub trait Backend: Send + Sync {
    fn implementation(&self) -> String;
    fn generate(&self) -> Result<Box<dyn Sign>, KeyError>;
    fn import(&self, fields: &PrivateFields, public_key: &[u8]) -> Result<Box<dyn Sign>, KeyError>;
    fn decode(&self, public_key: &[u8]) -> Option<Box<dyn Verify>>;
}

pub trait Sign: Send + Sync {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>>;
    fn public_key(&self) -> Vec<u8>;
    fn fields(&self) -> Option<PrivateFields>;
}

pub trait Verify: Send + Sync {
    fn verify(&self, message: &[u8], signature: &[u8]) -> bool;
}

impl<F: Fn(&[u8], &[u8]) -> bool + Send + Sync> Verify for F {
    fn verify(&self, message: &[u8], signature: &[u8]) -> bool {
        self(message, signature)
    }
}

/// Rows go by name, which no user's row can share with a built-in one.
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

fn field<'a>(fields: &'a PrivateFields, name: &'static str) -> Result<&'a [u8], KeyError> {
    let found = fields.iter().find(|field| field.0.eq_ignore_ascii_case(name));
    found.map(|field| &field.1[..]).ok_or(KeyError::MissingField(name))
}

fn one_field(secret: &[u8]) -> Option<PrivateFields> {
    Some(vec![(PRIVATE_KEY.into(), secret.to_vec())])
}

/// Generates a key of an algorithm whose private key is any `length` bytes.
fn from_random_seed(backend: &impl Backend, length: usize) -> Result<Box<dyn Sign>, KeyError> {
    backend.import(&vec![(PRIVATE_KEY.into(), random(length)?)], &[])
}

fn random(length: usize) -> Result<Vec<u8>, KeyError> {
    let mut bytes = vec![0; length];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| KeyError::Library)?;
    Ok(bytes)
}
