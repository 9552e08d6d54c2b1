//! Recognises what DNS providers and servers put in their exports that is not part of the DNS.

use super::lexer::{Fault, Word};

const ADDRESSES: &str = "the A and AAAA records of its target, or by a CNAME below the apex";
const WEB_SERVER: &str = "the A and AAAA records of a web server that redirects";
const ANSWERS: &str = "the records that it answers with";

/// Pseudo-record types, which a provider turns into real records when it answers. Each group comes
/// with the advice on what to replace it by.
const PSEUDO_TYPES: [(&[&str], &str); 3] = [
    (
        &["ALIAS", "ANAME", "APEXALIAS", "R53_ALIAS", "AZURE_ALIAS", "AKAMAICDN", "AKAMAITLC"],
        ADDRESSES,
    ),
    (
        &[
            "URL",
            "URL301",
            "URL302",
            "FRAME",
            "REDIRECT",
            "HTTPRED",
            "WEBFWD",
            "FWD",
            "WR",
            "CF_REDIRECT",
            "CF_TEMP_REDIRECT",
        ],
        WEB_SERVER,
    ),
    (&["LUA", "POOL", "DYNA", "DYNC", "WINS", "WINSR", "NBSTAT"], ANSWERS),
];

/// Whether a word is the time stamp that Windows DNS writes before the TTL of a dynamic record.
pub fn is_age(word: Word<'_>) -> bool {
    let [b'[', inside @ .., b']'] = word.text else { return false };
    let Some(colon) = inside.iter().position(|&byte| byte == b':') else { return false };
    let (name, hours) = (&inside[..colon], &inside[colon + 1..]);
    (name.eq_ignore_ascii_case(b"AGE") || name.eq_ignore_ascii_case(b"AGING"))
        && hours.iter().all(u8::is_ascii_digit)
}

/// Explains a word that stands where a type should. `after` holds the words that follow it.
pub fn unknown_type(word: Word<'_>, after: &[Word<'_>], has_owner: bool) -> Fault {
    // Exports of Route 53 write AWS in place of the class.
    let word = after.first().copied().filter(|_| word.is("AWS")).unwrap_or(word);
    let pseudo = PSEUDO_TYPES.iter().find(|(names, _)| names.iter().any(|name| word.is(name)));
    let hint = if has_owner { "" } else { "; if it is a name, remove the blank before it" };
    word.fault(&match pseudo {
        Some((_, replacement)) => format!(
            "is a provider's pseudo-record, which is not in the DNS and cannot be signed; replace \
             it by what it stands for, which is {replacement}{hint}"
        ),
        None => format!(
            "is not a known type; correct it, write a newer type as TYPE and a number, or replace a \
             provider's pseudo-record by the records that it stands for{hint}"
        ),
    })
}
