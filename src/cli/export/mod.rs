//! One row for each exchange.

mod cell;
mod parquet;

use std::io::{self, Write};

use dnsgauge_algorithms::Plan;
use dnsgauge_forecast::{ServerRules, Settings, SizeModel, mnemonics, recognised_resolver};
use dnsgauge_profile::{DomainName, Tally};
use dnsgauge_render::csv_text;
use dnsgauge_traffic::{Exchange, Exchanges};

use self::cell::Cell;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Parquet,
    Csv,
}

pub struct Export<'a> {
    exchanges: &'a Exchanges<'a>,
    has_clients: bool,
    /// The size models of today's traffic and of each plan, with the prefixes of their columns.
    models: Vec<(String, SizeModel<'a>)>,
}

/// A plan as a name that SQL need not quote.
fn column_name(plan: &Plan) -> String {
    plan.to_string().replace('+', "_and_").replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}

impl<'a> Export<'a> {
    pub fn new(
        exchanges: &'a Exchanges<'a>,
        plans: &'a [Plan],
        settings: &Settings,
        has_clients: bool,
    ) -> Self {
        let resolver = settings.resolver.or_else(|| recognised_resolver(&exchanges.profile));
        let servers = ServerRules::new(&exchanges.profile, settings, resolver);
        let models_of = |plan| SizeModel::new(plan, settings.scope, None, servers);
        let mut models = vec![("observed".to_owned(), models_of(&Plan::Current))];
        for plan in plans.iter().filter(|&plan| *plan != Plan::Current) {
            let name = column_name(plan);
            if models.iter().all(|known| known.0 != name) {
                models.push((name, models_of(plan)));
            }
        }
        Self { exchanges, has_clients, models }
    }

    /// The names of the columns, with an example of each.
    fn columns(&mut self) -> Vec<(String, Cell)> {
        let fixed =
            "time leg client server name type rcode kind delivery signer signatures is_lower_bound";
        let fixed =
            fixed.split(' ').filter(|&it| it != "client" || self.has_clients).map(String::from);
        let own = self.models.iter().flat_map(|it| {
            ["size", "bytes", "fallback", "undeliverable"].map(|what| format!("{}_{what}", it.0))
        });
        let names = Vec::from_iter(fixed.chain(own));
        names.into_iter().zip(self.row(&Exchange::default())).collect()
    }

    fn row(&mut self, it: &Exchange) -> Vec<Cell> {
        let (layout, head, question) =
            (&it.layout.layout, it.layout.layout.head, it.question.as_ref());
        let text = |text: &str| Cell::Text(Some(text.into()));
        // A client often looks up its own address, and a reverse zone may be as small as one host.
        let name = |name: &DomainName| match self.has_clients {
            true => name.to_string(),
            false => DomainName::from_wire(DomainName::without_host(name.wire())).to_string(),
        };
        let mut row = vec![Cell::Time(it.time), text(head.leg.name())];
        row.extend(self.has_clients.then(|| Cell::Text(it.client.map(|it| it.to_string()))));
        row.extend([
            Cell::Text(it.server.map(|it| it.to_string())),
            Cell::Text(question.map(|it| name(&it.0))),
            Cell::Text(question.map(|it| mnemonics::rtype(it.1))),
            Cell::Text(Some(mnemonics::rcode(it.rcode))),
            text(head.kind.name()),
            text(mnemonics::delivery(head.delivery)),
            Cell::Text((layout.signatures() > 0).then(|| name(&it.layout.zone))),
            Cell::Number((!head.partial).then(|| layout.signatures().into())),
            Cell::Flag(head.is_lower_bound()),
        ]);
        let tally = Tally::of_one(layout);
        for (_, model) in &mut self.models {
            let outcome = model.outcome(layout);
            row.extend(
                [outcome.complete.count(), outcome.bytes(tally)]
                    .map(|it| Cell::Number(Some(it as i64))),
            );
            row.extend([outcome.fallback, outcome.undeliverable].map(Cell::Flag));
        }
        row
    }

    /// Passes on each row until that fails.
    fn for_each(&mut self, mut write: impl FnMut(Vec<Cell>) -> io::Result<()>) -> io::Result<()> {
        let (exchanges, mut written) = (self.exchanges, Ok(()));
        let read = exchanges.for_each(|exchange| {
            if written.is_ok() {
                written = write(self.row(&exchange));
            }
        });
        read.map_err(io::Error::other).and(written)
    }

    pub fn write(mut self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let columns = self.columns();
        if let Format::Parquet = format {
            let mut writer = parquet::Writer::new(&columns, out)?;
            self.for_each(|row| writer.add(row))?;
            return writer.finish();
        }
        let field = |cell| match cell {
            Cell::Time(time) => jiff::Timestamp::from_microsecond(time.micros() as i64)
                .map(|it| format!("{it:.6}"))
                .unwrap_or_default(),
            Cell::Text(text) => csv_text(&text.unwrap_or_default()),
            Cell::Number(number) => number.map(|it| it.to_string()).unwrap_or_default(),
            Cell::Flag(flag) => flag.to_string(),
        };
        // The kind of an I/O error is kept, so that the caller can recognise a closed pipe.
        let plain = |error: csv::Error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        };
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(columns.iter().map(|column| &column.0)).map_err(plain)?;
        self.for_each(|row| writer.write_record(row.into_iter().map(field)).map_err(plain))?;
        writer.flush()
    }
}
