//! The flags for resolvers that ask servers in another way.

use clap::{Args, ValueEnum};
use dnsgauge::{Analyzer, Persistence, TcpFirst};

#[derive(Clone, Copy, ValueEnum)]
enum Questions {
    Keys,
    Signed,
}

#[derive(Clone, Copy, ValueEnum)]
enum Connections {
    Persistent,
    Encrypted,
}

#[derive(Args)]
pub struct RoadFlags {
    /// Let resolvers skip the try over UDP, for DNSKEY or for every signed answer
    #[arg(long, value_name = "FOR", value_enum, ignore_case = true)]
    tcp_first: Option<Questions>,
    /// Let your resolver and every server keep connections open, or also use TLS for every query
    #[arg(long, value_name = "KIND", value_enum, ignore_case = true)]
    connections: Option<Connections>,
}

impl RoadFlags {
    pub fn apply(&self, analyzer: Analyzer) -> Analyzer {
        let questions = self.tcp_first.map(|it| match it {
            Questions::Keys => TcpFirst::Keys,
            Questions::Signed => TcpFirst::Signed,
        });
        let connections = self.connections.map(|it| match it {
            Connections::Persistent => Persistence::Persistent,
            Connections::Encrypted => Persistence::Encrypted,
        });
        let analyzer = questions.into_iter().fold(analyzer, Analyzer::tcp_first);
        connections.into_iter().fold(analyzer, Analyzer::connections)
    }
}
