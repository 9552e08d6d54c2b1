//! The columns of an export, and the cells of one exchange.

use dnsgauge_algorithms::Plan;
use dnsgauge_forecast::{ServerRules, Settings, SizeModel, mnemonics, recognised_resolver};
use dnsgauge_profile::{DomainName, Profile, Tally};
use dnsgauge_traffic::Exchange;

use super::cell::Cell;

pub struct Rows<'a> {
    has_clients: bool,
    /// The size models of today's traffic and of each plan, with the prefixes of their columns.
    pub models: Vec<(String, SizeModel<'a>)>,
}

impl<'a> Rows<'a> {
    pub fn new(
        profile: &'a Profile,
        plans: &'a [Plan],
        settings: &Settings,
        has_clients: bool,
    ) -> Self {
        let resolver = settings.resolver.or_else(|| recognised_resolver(profile));
        let servers = ServerRules::new(profile, settings, resolver);
        let model = |plan, udp_limit| SizeModel::new(plan, settings.scope, udp_limit, servers);
        let mut models = vec![("observed".to_owned(), model(&Plan::Current, None))];
        for plan in plans.iter().filter(|&it| *it != Plan::Current || settings.udp_limit.is_some())
        {
            let name = column_name(plan);
            if models.iter().all(|known| known.0 != name) {
                models.push((name, model(plan, settings.udp_limit)));
            }
        }
        Self { has_clients, models }
    }

    /// The names of the columns, with an example of each.
    pub fn columns(&mut self) -> Vec<(String, Cell)> {
        let fixed =
            "time leg client server name type rcode kind delivery signer signatures is_lower_bound";
        let fixed =
            fixed.split(' ').filter(|&it| it != "client" || self.has_clients).map(String::from);
        let own = self.models.iter().flat_map(|it| {
            ["size", "bytes", "fallback", "undeliverable"].map(|what| format!("{}_{what}", it.0))
        });
        let of_query = ["round_trip_ms", "edns_size", "dnssec_ok"].map(String::from);
        let names = Vec::from_iter(fixed.chain(own).chain(of_query));
        names.into_iter().zip(self.row(&Exchange::default())).collect()
    }

    pub fn row(&mut self, it: &Exchange) -> Vec<Cell> {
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
        row.extend([
            Cell::Real(it.round_trip.map(|time| time.as_micros() as f64 / 1e3)),
            Cell::Number(it.edns_size.map(i64::from)),
            Cell::OptionalFlag(it.dnssec_ok),
        ]);
        row
    }
}

/// A plan as a name that SQL need not quote.
fn column_name(plan: &Plan) -> String {
    plan.to_string().replace('+', "_and_").replace(|it: char| !it.is_ascii_alphanumeric(), "_")
}
