//! Community ID version 1: one hash for both directions of a flow.

use std::net::IpAddr;

use data_encoding::BASE64;
use sha1::{Digest, Sha1};

use crate::value::{Arena, Result, fail};

const ICMP: u8 = 1;
const TCP: u8 = 6;
const UDP: u8 = 17;
const ICMP6: u8 = 58;
const SCTP: u8 = 132;

/// The types of message that answer each other.
const ICMP_PAIRS: &[(u16, u16)] = &[(8, 0), (13, 14), (15, 16), (10, 9), (17, 18)];
const ICMP6_PAIRS: &[(u16, u16)] =
    &[(128, 129), (130, 131), (133, 134), (135, 136), (139, 140), (144, 145)];

/// The number of a common protocol, named in any case as a sensor would for `address`.
#[inline]
pub(crate) fn protocol_named(name: &str, address: IpAddr) -> Option<u8> {
    let icmp = if address.is_ipv6() { ICMP6 } else { ICMP };
    let names = [
        ("tcp", TCP),
        ("udp", UDP),
        ("icmp", icmp),
        ("icmp6", ICMP6),
        ("icmpv6", ICMP6),
        ("ipv4", 4),
        ("ospfigp", 89),
    ];
    names.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, number)| *number)
}

/// Whether the protocol's ports, or its type and code, are part of the hash.
#[inline]
pub(crate) fn has_ports(protocol: u8) -> bool {
    matches!(protocol, TCP | UDP | SCTP | ICMP | ICMP6)
}

/// A flow as one of its packets shows it.
pub(crate) struct Flow {
    pub addresses: [IpAddr; 2],
    /// Given exactly when the protocol [`has_ports`].
    pub ports: Option<[u16; 2]>,
    pub protocol: u8,
}

impl Flow {
    #[inline]
    pub fn community_id(self, seed: u16, arena: &Arena) -> Result<&str> {
        let Self { addresses, ports, protocol } = self.ordered();
        let mut hash = Sha1::new_with_prefix(seed.to_be_bytes());
        match addresses {
            [IpAddr::V4(a), IpAddr::V4(b)] => hash.update([a.octets(), b.octets()].as_flattened()),
            [IpAddr::V6(a), IpAddr::V6(b)] => hash.update([a.octets(), b.octets()].as_flattened()),
            _ => fail!("one address is IPv4 and the other IPv6"),
        }
        hash.update([protocol, 0]);
        if let Some(ports) = ports {
            hash.update(ports.map(u16::to_be_bytes).as_flattened());
        }
        let mut digest = [0; 28];
        let digest = BASE64.encode_mut_str(&hash.finalize(), &mut digest);
        arena.write_text(|id| id.push("1:").and_then(|()| id.push(digest)))
    }

    /// Puts the lesser end first, unless the flow is an ICMP message that has no answer.
    #[inline]
    fn ordered(mut self) -> Self {
        if let (ICMP | ICMP6, Some([kind, code])) = (self.protocol, &mut self.ports) {
            let pairs = if self.protocol == ICMP { ICMP_PAIRS } else { ICMP6_PAIRS };
            match pairs.iter().find(|(request, reply)| kind == request || kind == reply) {
                Some((request, reply)) => *code = request + reply - *kind,
                None => return self,
            }
        }
        let end = |side: usize| (self.addresses[side], self.ports.map(|ports| ports[side]));
        if end(0) > end(1) {
            self.addresses.reverse();
            self.ports.iter_mut().for_each(|ports| ports.reverse());
        }
        self
    }
}
