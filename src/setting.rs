//! Names for the settings that warnings and errors refer to.

/// A setting that the caller can change.
///
/// Messages name no flag or parameter. A program that shows them uses this to add the name that
/// its own users know. It can be matched in full, so that no new setting goes without a name.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Setting {
    /// The plans to forecast.
    Plan,
    /// The zones that change.
    Scope,
    /// The share of them that do.
    Adoption,
    /// The setting that a sweep varies.
    Sweep,
    /// The number of points of a sweep.
    SweepPoints,
    /// The machine whose costs are used.
    Host,
    /// The number of cores.
    Cores,
    /// The limits that the operator's software runs with.
    Limits,
    /// The bandwidth that there is.
    Link,
    /// The largest response over UDP.
    UdpLimit,
    /// The ports that carry DNS.
    Port,
    /// The resolver's software.
    Resolver,
    /// The resolver's addresses.
    ResolverAddress,
    /// The authoritative server's software.
    Server,
    /// The share of packets that the capture holds.
    SampleRate,
    /// Whether each file is a capture of its own.
    Independent,
    /// The zones that an authoritative service answers for.
    Zone,
    /// The name of the zone.
    Origin,
    /// Whether the zone uses NSEC3.
    Nsec3,
    /// The NSEC3 salt.
    Salt,
    /// The program that signs the zone.
    Signer,
    /// How many resolvers fetch a zone's keys out of band.
    Resolvers,
    /// How long each of them keeps a key.
    KeyKept,
    /// The plan that a rollover starts from.
    RolloverFrom,
    /// The time of a rollover's first step.
    Start,
    /// The TTL of the DNSKEY RRset.
    DnskeyTtl,
    /// The TTL of the DS RRset at the parent.
    DsTtl,
    /// The time that signing the whole zone takes.
    SigningTime,
    /// The time that a change takes to reach the zone's servers, and the safety margin.
    ZoneDelays,
    /// The time that a change takes to reach the parent's servers.
    ParentDelays,
    /// The signed RRsets of each zone, for Merkle tree ladders.
    ZoneSize,
    /// How often each zone gets a new ladder.
    ResignInterval,
    /// The plan that a signer's log was made under.
    CurrentPlan,
    /// The zone whose runs are read from a signer's log.
    LoggedZone,
    /// The time between two publications of a zone.
    Interval,
    /// The time that a signer spends on all but signing.
    OtherWork,
    /// Whether a signer's largest run signed the whole zone.
    WholeZone,
    /// The length of the windows that a Model is fitted to.
    Window,
    /// The share of windows that a Model is tested on.
    Holdout,
    /// How those windows are chosen.
    Split,
    /// Whether a resolver's counter is reset at each reading.
    Counter,
    /// The number of queries per second.
    Queries,
    /// The multiple of today's traffic.
    Growth,
    /// The share of responses that are signed.
    SignedShare,
    /// The share of domains that are signed.
    Deployment,
    /// The share of domains that are signed today.
    DeploymentToday,
    /// Which domains are signed first.
    Order,
    /// The share of one core that validation may take.
    CoreShare,
}
