//! Other ways for a resolver to ask servers than UDP first, and what each would do.

use dnsgauge_profile::{Kind, Layout, Leg};
use serde::Serialize;

use crate::{Forecast, Latency};

/// The questions for which resolvers skip the try over UDP.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TcpFirst {
    /// Those for DNSKEY.
    Keys,
    /// All that have a signed answer.
    Signed,
}

/// What a resolver's connections to servers are like.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Persistence {
    /// Both ends keep each open for ten minutes, and send on it without delay (RFC 7766 §6.2).
    Persistent,
    /// The same with TLS 1.3, for every query (RFC 9539).
    Encrypted,
}

/// How resolvers ask. The default is as they do today.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
pub struct Asking {
    /// Which questions go straight to TCP.
    pub tcp_first: Option<TcpFirst>,
    /// The connections, if they are not those of the resolver's software.
    pub connections: Option<Persistence>,
}

/// What a plan does if the resolver asks in one way, and has slots for all its connections.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Road {
    /// That way.
    #[serde(flatten)]
    pub asking: Asking,
    /// How long its clients wait.
    pub latency_ms: Latency,
    /// The connections that it opens to servers.
    pub connections_opened: Option<u64>,
    /// The most that are open at once.
    pub peak_open: Option<u64>,
}

impl Asking {
    /// Today's way, and then the others that a report sets beside it.
    pub(crate) const ROADS: [Self; 6] = {
        let (keys, signed) = (Some(TcpFirst::Keys), Some(TcpFirst::Signed));
        let persistent = Some(Persistence::Persistent);
        [
            Self { tcp_first: None, connections: None },
            Self { tcp_first: keys, connections: None },
            Self { tcp_first: signed, connections: None },
            Self { tcp_first: None, connections: persistent },
            Self { tcp_first: signed, connections: persistent },
            Self { tcp_first: None, connections: Some(Persistence::Encrypted) },
        ]
    };

    /// The same without what changes only connections, and no message.
    pub(crate) fn as_messages_show(self) -> Self {
        Self { connections: self.connections.filter(|_| self.is_encrypted()), ..self }
    }

    /// Whether an exchange goes straight to TCP. Stubs ask as they did.
    pub(crate) fn skips_udp(self, layout: &Layout) -> bool {
        let head = &layout.head;
        let is_encrypted = head.own_query && self.is_encrypted();
        head.leg == Leg::Upstream
            && (is_encrypted || self.skips_udp_for(head.kind, layout.signatures() > 0))
    }

    pub(crate) fn skips_udp_for(self, kind: Kind, is_signed: bool) -> bool {
        match self.tcp_first {
            Some(TcpFirst::Keys) => kind == Kind::Dnskey,
            Some(TcpFirst::Signed) => is_signed,
            None => false,
        }
    }

    /// What a forecast of other connections takes for granted.
    pub(crate) fn assumption(self, is_resolver: bool) -> Option<String> {
        let text = match self.connections.filter(|_| is_resolver)? {
            Persistence::Persistent => {
                "The resolver and every server keep each connection open for ten minutes."
            }
            Persistence::Encrypted => {
                "Every server takes TLS 1.3, and both ends keep each connection open for ten minutes. The \
                 bytes and the CPU of TLS are left out."
            }
        };
        Some(text.into())
    }

    pub(crate) fn is_encrypted(self) -> bool {
        self.connections == Some(Persistence::Encrypted)
    }
}

impl Road {
    pub(crate) fn new(asking: Asking, forecast: &Forecast) -> Self {
        let connections = forecast.legs.upstream.connections;
        Self {
            asking,
            latency_ms: forecast.latency_ms,
            connections_opened: connections.opened,
            peak_open: connections.peak_open,
        }
    }
}
