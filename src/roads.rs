//! Forecasts for resolvers that ask servers in another way.

use dnsgauge_forecast::{Persistence, TcpFirst};

use crate::analyzer::Analyzer;

impl Analyzer {
    /// Lets resolvers skip the try over UDP for some questions, under every plan.
    pub fn tcp_first(mut self, questions: TcpFirst) -> Self {
        self.settings.asking.tcp_first = Some(questions);
        self
    }

    /// Gives the captured resolver other connections to servers than its software's, under every plan.
    pub fn connections(mut self, connections: Persistence) -> Self {
        self.settings.asking.connections = Some(connections);
        self
    }
}
