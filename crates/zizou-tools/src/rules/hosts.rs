//! Hosts, and which of them are on the user's own machine or network.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

/// A name or an address in its one spelling, so that `LOCALHOST.` and `0x7f.1` get past no rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    Name(String),
    Address(IpAddr),
}

impl Host {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if let Ok(address) = text.parse::<IpAddr>() {
            return Some(Self::Address(address.to_canonical()));
        }
        match url::Host::parse(text.trim_end_matches('.')).ok()? {
            url::Host::Domain(name) => (!name.contains('*')).then_some(Self::Name(name)),
            url::Host::Ipv4(address) => Some(Self::Address(address.into())),
            url::Host::Ipv6(address) => Some(Self::Address(address.to_canonical())),
        }
    }

    /// Whether its spelling alone shows that it is private. Any other name may still resolve to a private address.
    pub(crate) fn is_private(&self) -> bool {
        match self {
            Self::Address(address) => is_private_address(*address),
            Self::Name(name) => {
                name.rsplit_once('.').is_none_or(|(_, last)| ["internal", "local", "localhost"].contains(&last))
            }
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Address(IpAddr::V4(address)) => address.fmt(f),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum HostPattern {
    Exactly(Host),
    /// The names that end with a dot and this domain.
    Below(String),
    Any,
}

impl HostPattern {
    pub(crate) fn covers(&self, host: &Host) -> bool {
        match (self, host) {
            (Self::Any, _) => true,
            (Self::Below(domain), Host::Name(name)) => {
                name.strip_suffix(domain).is_some_and(|start| start.ends_with('.'))
            }
            _ => self.names(host),
        }
    }

    /// Whether it is this host, with no wildcard.
    pub(crate) fn names(&self, host: &Host) -> bool {
        matches!(self, Self::Exactly(named) if named == host)
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let pattern = match text.strip_prefix("*.").map(Host::parse) {
            _ if text == "*" => Some(Self::Any),
            Some(Some(Host::Name(domain))) => Some(Self::Below(domain)),
            Some(_) => None,
            None => Host::parse(text).map(Self::Exactly),
        };
        pattern.ok_or_else(|| "give the host alone, with no scheme, port or path".to_owned())
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(host) => host.fmt(f),
            Self::Below(domain) => write!(f, "*.{domain}"),
            Self::Any => f.write_str("*"),
        }
    }
}

/// Whether an address is this machine's, a local network's, or otherwise not on the public internet.
pub(crate) fn is_private_address(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_private_v4(address),
        IpAddr::V6(address) => is_private_v6(address),
    }
}

fn is_private_v4(address: Ipv4Addr) -> bool {
    // "This network", carriers' shared space, protocol assignments, benchmarks, multicast and the reserved rest.
    let is_special = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..]
    );
    is_special || address.is_loopback() || address.is_private() || address.is_link_local()
}

fn is_private_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => is_private_v4(embedded(high, low)),
        [first, ..] => !(0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(text: &str) -> Host {
        Host::parse(text).unwrap()
    }

    #[test]
    fn every_spelling_of_a_private_host_is_private() {
        for text in ["127.0.0.1", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]", "::1", "LOCALHOST.", "10.1.2.3", "nas"]
        {
            assert!(host(text).is_private(), "{text}");
        }
        for text in ["example.com", "203.0.113.7", "[2001:db8::1]"] {
            assert!(!host(text).is_private(), "{text}");
        }
    }

    #[test]
    fn a_wildcard_covers_whole_labels_and_names_nothing() {
        let pattern: HostPattern = "*.Example.com".parse().unwrap();
        assert!(pattern.covers(&host("a.b.example.com")) && !pattern.names(&host("a.example.com")));
        assert!(!pattern.covers(&host("badexample.com")) && !pattern.covers(&host("example.com.test")));
    }
}
