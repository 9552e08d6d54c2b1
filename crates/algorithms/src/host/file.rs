//! The stored form of a Host, which is TOML. docs/hosts.md describes it.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use toml::Spanned;

use super::{Cost, Figure, Host, Operation, RelativeCost, TcpCost};
use crate::Catalogue;
use crate::position::position;

const FORMAT: &str = "dnsgauge.host/";
const VERSION: u32 = 1;

/// An error in a stored Host, with its position.
#[derive(Debug, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct HostError {
    line: usize,
    column: usize,
    message: String,
}

/// The part that is read first, because a newer file may have fields that this version does not
/// know.
#[derive(Deserialize)]
struct Header {
    schema: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "schema")]
    _schema: IgnoredAny,
    name: String,
    description: Option<String>,
    tcp_fallback: Option<TcpCost>,
    #[serde(default)]
    cost: Vec<Spanned<Cost>>,
    #[serde(default)]
    relative_cost: Vec<Spanned<RelativeCost>>,
}

impl Host {
    /// Reads a stored Host.
    pub fn parse(text: &str) -> Result<Self, HostError> {
        check_version(text)?;
        let file: File = from_toml(text)?;
        let catalogue = Catalogue::builtin();
        // A name that the catalogue lacks may be one of the user's own algorithms.
        let resolve = |name: &str| match catalogue.find(name) {
            Ok(algorithm) => (algorithm.name, algorithm.modulus_bits),
            Err(_) => (name.trim().to_ascii_lowercase(), None),
        };
        let mut seen = HashSet::new();
        let mut check = |offset, algorithm: &str, implementation: Option<&str>, is_empty| {
            let fault = if is_empty {
                "has no figure; add one for sign or verify, or remove the table"
            } else if !seen.insert((algorithm.to_owned(), implementation.map(str::to_owned))) {
                "is listed twice for one implementation; remove one"
            } else {
                return Ok(());
            };
            Err(HostError::at(text, offset, format!("{algorithm:?} {fault}")))
        };
        let File { name, description, tcp_fallback, .. } = file;
        let mut host = Self { name, description, tcp_fallback, ..Self::default() };
        for row in file.cost {
            let (offset, mut cost) = (row.span().start, row.into_inner());
            (cost.algorithm, cost.modulus_bits) = resolve(&cost.algorithm);
            check(offset, &cost.algorithm, Some(&cost.implementation), cost.is_empty())?;
            host.costs.push(cost);
        }
        for row in file.relative_cost {
            let (offset, mut cost) = (row.span().start, row.into_inner());
            (cost.algorithm, cost.modulus_bits) = resolve(&cost.algorithm);
            check(offset, &cost.algorithm, None, cost.sign.or(cost.verify).is_none())?;
            host.relative_costs.push(cost);
        }
        if host.costs.is_empty() && host.relative_costs.is_empty() {
            let message = format!("the file ends without a [[cost]] table; {REMEDY}");
            return Err(HostError::at(text, text.trim_end().len(), message));
        }
        Ok(host)
    }

    /// Writes the stored form, with six significant digits.
    pub fn to_toml(&self) -> String {
        let text = |key: &str, value: &str| format!("{key} = {}", toml::Value::from(value));
        let mut lines =
            vec![text("schema", &format!("{FORMAT}{VERSION}")), text("name", &self.name)];
        lines.extend(self.description.as_ref().map(|value| text("description", value)));
        if let Some(TcpCost { seconds, source }) = self.tcp_fallback {
            lines.push(format!("\n[tcp_fallback]\nseconds = {}", number(seconds)));
            lines.push(text("source", source.name()));
        }
        for cost in &self.costs {
            lines.extend(["\n[[cost]]".into(), text("algorithm", &cost.algorithm)]);
            lines.push(text("implementation", &cost.implementation));
            lines.push(text("source", cost.source.name()));
            lines.extend(Operation::ALL.iter().filter_map(|&operation| {
                Some(format!("{} = {}", operation.name(), inline(cost.figure(operation)?)))
            }));
        }
        for cost in &self.relative_costs {
            lines.extend(["\n[[relative_cost]]".into(), text("algorithm", &cost.algorithm)]);
            lines.push(text("source", cost.source.name()));
            lines.extend(Operation::ALL.iter().filter_map(|&operation| {
                Some(format!("{} = {}", operation.name(), number(cost.of(operation)?)))
            }));
        }
        lines.join("\n") + "\n"
    }
}

const REMEDY: &str = "correct it, or save a Host from `dnsgauge bench`";

impl HostError {
    fn at(text: &str, offset: usize, message: String) -> Self {
        let (line, column) = position(text, offset);
        Self { line, column, message }
    }
}

fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T, HostError> {
    toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        HostError::at(text, offset, format!("{}; {REMEDY}", error.message().trim_end()))
    })
}

fn check_version(text: &str) -> Result<(), HostError> {
    let schema = from_toml::<Header>(text)?.schema;
    let version = schema.as_ref().and_then(|s| s.get_ref().strip_prefix(FORMAT)?.parse().ok());
    let message = match version {
        Some(VERSION) => return Ok(()),
        Some(newer) if newer > VERSION => format!(
            "this Host has version {newer}, and this dnsgauge reads up to {VERSION}; upgrade it"
        ),
        _ => format!("a Host starts with schema = \"{FORMAT}{VERSION}\"; {REMEDY}"),
    };
    Err(HostError::at(text, schema.map_or(0, |schema| schema.span().start), message))
}

fn inline(figure: Figure) -> String {
    let mut fields = vec![format!("per_second = {}", number(figure.per_second))];
    fields.extend(figure.deviation.map(|value| format!("deviation = {}", number(value))));
    fields.extend(figure.runs.map(|runs| format!("runs = {runs}")));
    format!("{{ {} }}", fields.join(", "))
}

fn number(value: f64) -> String {
    format!("{:?}", format!("{value:.5e}").parse().unwrap_or(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    const COST: &str = "[[cost]]\nalgorithm = \"p256\"\nimplementation = \"mine\"\n\
                        source = \"assumed\"\nverify = { per_second = 1000 }\n";

    fn good() -> String {
        format!("schema = \"dnsgauge.host/1\"\nname = 'a \"b\"'\n{COST}")
    }

    #[test]
    fn every_host_survives_being_stored() {
        let bundled = Host::bundled_names().into_iter().map(|name| Host::bundled(name).unwrap());
        for host in bundled.chain([Host::parse(&good()).unwrap()]) {
            assert_eq!(Host::parse(&host.to_toml()).unwrap(), host);
        }
    }

    #[test]
    fn a_damaged_host_names_the_line() {
        let good = good();
        for (text, line, expected) in [
            (good.replace("host/1\"", "host/2\"\nnew = 1"), 1, "upgrade"),
            (good.replace("host/1", "model/1"), 1, "a Host starts with"),
            (String::new(), 1, "a Host starts with"),
            (good.replace("1000", "0"), 7, "0.0 is not a plausible figure"),
            (good.replace("1000", "-5"), 7, "not a plausible figure"),
            (good.replace("1000", "nan"), 7, "not a plausible figure"),
            (good.replace("1000", "inf"), 7, "not a plausible figure"),
            (good.replace("1000", "1,000"), 7, "correct it"),
            (good.replace("1000", "1, deviation = -1"), 7, "not a valid standard deviation"),
            (good.replace("{ per_second = 1000 }", "1000"), 7, "{ per_second = 1234.5 }"),
            (good.replace("00 }\n", ""), 7, "correct it"),
            (good.replace("assumed", "guessed"), 6, "`published`"),
            (good.replace("verify", "verfy"), 7, "unknown field `verfy`"),
            (good.replace("verify", "#"), 3, "has no figure"),
            (good.replace(COST, ""), 2, "without a [[cost]]"),
            (good.clone() + &COST.replace("p256", "13"), 8, "listed twice"),
            (good.clone() + "[tcp_fallback]\nseconds = 0\nsource = 'assumed'", 9, "plausible"),
        ] {
            let error = Host::parse(&text).unwrap_err();
            assert!(error.line == line && error.message.contains(expected), "{error}");
        }
    }
}
