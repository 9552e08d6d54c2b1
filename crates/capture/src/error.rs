//! Why an input cannot be used.

use std::io;

use dnsgauge_profile::{FormatError, MergeError};

/// An input that cannot be used. The message gives the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{input}: {kind}")]
pub struct ReadError {
    /// The name of the input, such as its path.
    pub input: String,
    /// What is wrong with it.
    pub kind: ReadErrorKind,
}

/// What is wrong with an input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadErrorKind {
    /// The caller cancelled the reading.
    #[error("reading was cancelled")]
    Cancelled,
    /// The input cannot be opened or read.
    #[error("cannot be read ({0}); check the path and its permissions")]
    Io(io::Error),
    /// A reader was used for a second time.
    #[error("it is a stream that has already been read; save it in a file to read it twice")]
    AlreadyRead,
    /// The compressed data is damaged.
    #[error("cannot be decompressed ({0}); copy it again")]
    Decompression(io::Error),
    /// The input is an archive, or uses a compression that is not supported.
    #[error("it is {format}, which dnsgauge does not read; unpack it first, with `{command}`")]
    Packed {
        /// What it is, such as "a zip archive".
        format: &'static str,
        /// A command that unpacks it.
        command: &'static str,
    },
    /// The input has too many layers of compression.
    #[error(
        "it is compressed more than {limit} times over, which is the limit; decompress it first"
    )]
    TooManyLayers {
        /// The most layers that are removed.
        limit: usize,
    },
    /// Decompression would take too much memory.
    #[error(
        "its compression window is larger than the limit of {limit_mib} MiB; \
         decompress it first, with `{command}`"
    )]
    WindowTooLarge {
        /// The largest window that is accepted.
        limit_mib: u32,
        /// A command that decompresses it.
        command: &'static str,
    },
    /// The input has no bytes.
    #[error("it is empty; capture again, for example with `tcpdump -w dns.pcap port 53`")]
    Empty,
    /// The input is in none of the supported formats.
    #[error(
        "it is not {} or a Profile; record packets with `tcpdump -w FILE`, \
         or convert it with `editcap -F pcapng`",
        supported.join(", ")
    )]
    UnknownFormat {
        /// The names of the formats that are supported.
        supported: Vec<&'static str>,
    },
    /// The input is JSON but no Profile, so it is probably a report.
    #[error("it is not pcap or a Profile, but looks like a JSON report, which cannot be read back")]
    JsonReport,
    /// The input holds RSSAC002 statistics, and no zone was given.
    #[error(
        "it holds RSSAC002 statistics, from which a forecast can be made only beside the zone that \
         was served"
    )]
    Statistics,
    /// The file header is incomplete or damaged.
    #[error("the capture ends or is damaged inside its file header; copy or capture it again")]
    BadFileHeader,
    /// The packets have a link type that is not supported.
    #[error(
        "link type {0} is not supported; capture on an Ethernet interface or with `tcpdump -i any`"
    )]
    UnknownLinkType(u32),
    /// The C-DNS file has a version that is not supported.
    #[error(
        "it is C-DNS {major}.{minor}, and dnsgauge reads 0.5 and 1; \
         convert it to pcap with `inspector`"
    )]
    UnknownCdnsVersion {
        /// The major version of the file.
        major: i64,
        /// Its minor version.
        minor: i64,
    },
    /// The server logged who asked and when, but not the messages.
    #[error(
        "its {frames} dnstap frames are sound but hold no DNS messages; make the server log whole \
         messages, which in CoreDNS takes the option `full`"
    )]
    DnstapWithoutMessages {
        /// The number of such frames.
        frames: u64,
    },
    /// The capture has a file header and nothing else.
    #[error("the capture holds no packets, and so no DNS; check the interface and the filter")]
    NoPackets,
    /// The capture is damaged before its first packet. The text says how.
    #[error("no DNS was found, as nothing in it can be read ({0}); copy or record it again")]
    NothingUsable(String),
    /// The capture has packets, but no DNS on the chosen ports.
    #[error(
        "no DNS was found on port {} in {packets} packets{}; {reason}",
        Vec::from_iter(ports.iter().map(u16::to_string)).join(" or "),
        warning.as_ref().map(|warning| format!(" ({warning})")).unwrap_or_default()
    )]
    NoDns {
        /// The ports on which DNS was expected.
        ports: Vec<u16>,
        /// The number of packets that were read.
        packets: u64,
        /// The most likely reason.
        reason: NoDnsReason,
        /// The first warning about the files, such as that one is cut short.
        warning: Option<String>,
    },
    /// The folder has no usable file.
    #[error("the folder holds no capture or Profile; name the files, or another folder")]
    EmptyFolder,
    /// The folder has too many files.
    #[error("more than {limit} files were found; analyse them in parts, and merge the Profiles")]
    TooManyFiles {
        /// The most files below one folder.
        limit: usize,
    },
    /// Too many files would have to be open at once.
    #[error(
        "more than {limit} captures overlap in time; \
         if they are from different servers, read them as independent captures"
    )]
    TooManyOverlapping {
        /// The most files that are open at once.
        limit: usize,
    },
    /// A Profile was expected, and the input is a capture.
    #[error("it is a capture, not a Profile")]
    NotAProfile,
    /// Messages were needed, and the input is a Profile.
    #[error("it is a Profile, which holds no messages; give the capture that it was made from")]
    NoMessages,
    /// The Profile is larger than any that dnsgauge writes.
    #[error(
        "the Profile unpacks to more than {limit_mib} MiB, which dnsgauge never writes; \
         save it again"
    )]
    ProfileTooLarge {
        /// The largest size after decompression.
        limit_mib: u64,
    },
    /// The Profile is damaged, or from a later release.
    #[error(transparent)]
    Profile(FormatError),
    /// The Profile cannot be merged with those before it.
    #[error(transparent)]
    Merge(MergeError),
    /// The Profile was saved with other zones selected.
    #[error(
        "the Profile was saved with {saved_with}, and zones are fixed when a capture is read; \
         analyse the capture again with the zones that you want"
    )]
    OtherZones {
        /// A description of the zones that the Profile has.
        saved_with: String,
    },
}

/// The most likely reason why a capture shows no DNS.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NoDnsReason {
    /// Packets on this other port look like DNS.
    #[error("port {0} seems to carry DNS")]
    OtherPort(u16),
    /// The capture has multicast DNS.
    #[error("there is multicast DNS on port 5353")]
    Multicast,
    /// The snap length is too short for a DNS header.
    #[error("most are cut or damaged before the end of a DNS header, so capture with `-s 0`")]
    ShortSnapLength,
    /// The later fragments of each datagram are missing.
    #[error("only first fragments were captured, which a filter on ports causes")]
    OnlyFirstFragments,
    /// Nothing in the capture suggests a reason.
    #[error("encrypted DNS cannot be read, and DNS on another port is read only if that is named")]
    Unknown,
}

impl ReadErrorKind {
    /// Returns the error for the input with this name.
    pub fn of(self, input: &str) -> ReadError {
        ReadError { input: input.into(), kind: self }
    }

    /// Whether a file with this fault is skipped, so that the rest of its folder can be read.
    pub(crate) fn is_skipped_in_folder(&self) -> bool {
        matches!(
            self,
            // The newest of a set of rotated files often ends inside its header.
            Self::BadFileHeader
                | Self::Statistics
                | Self::Decompression(_)
                | Self::Packed { .. }
                | Self::TooManyLayers { .. }
                | Self::WindowTooLarge { .. }
                | Self::DnstapWithoutMessages { .. }
        )
    }
}
