//! Which addresses a check may connect to.
//!
//! Whoever can write a route chooses its host, and may control that host's DNS. So each check looks its host up once,
//! judges the address, and connects to that very address.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use adsum_model::{Dns, Text};
use ipnet::IpNet;
use rand::seq::IndexedRandom;

use super::dns::Resolver;
use super::scheduler::Outcome;
use crate::objects::{Body, Object, ObjectRef};
use crate::watch::ClusterCache;

/// The clouds' metadata services that are not link-local: Alibaba's, Azure's, and those of AWS and Google over IPv6.
const METADATA_SERVICES: [IpAddr; 4] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum AddressRange {
    /// Link-local, or otherwise no place for a web server. No setting allows it.
    Reserved,
    Loopback,
    Private,
    Public,
}

fn range_of(address: IpAddr) -> AddressRange {
    match address.to_canonical() {
        address if METADATA_SERVICES.contains(&address) || address.is_multicast() || address.is_unspecified() => {
            AddressRange::Reserved
        }
        address if address.is_loopback() => AddressRange::Loopback,
        IpAddr::V4(it) if it.is_link_local() || it.is_broadcast() || it.octets()[0] == 0 => AddressRange::Reserved,
        IpAddr::V4(it) if it.is_private() || matches!(it.octets(), [100, 64..128, ..]) => AddressRange::Private,
        IpAddr::V6(it) if it.is_unicast_link_local() => AddressRange::Reserved,
        IpAddr::V6(it) if it.is_unique_local() => AddressRange::Private,
        // NAT64 carries an IPv4 address in its last four bytes.
        IpAddr::V6(it) if matches!(it.segments(), [0x64, 0xff9b, ..]) => {
            range_of(Ipv4Addr::from_bits(it.to_bits() as u32).into())
        }
        _ => AddressRange::Public,
    }
}

/// How far the name that is looked up can be trusted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Trust {
    /// A controller gave it to the workload's route.
    Assigned,
    /// It is that of the workload's Service, which has this address. In another cluster the name is another Service's.
    Service(IpAddr),
    /// It is a route's host, and gets only a handshake on port 443.
    HandshakeOnly,
    /// It is a route's host.
    Written,
}

/// What the cluster's objects say of an address. The last of these counts, since a Gateway can ask for any address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Unknown,
    /// An ingress controller has it.
    Gateway,
    /// It is the cluster IP of a Service.
    Service,
}

fn refusal(address: IpAddr, trust: Trust, holder: Holder, allowed: &[IpNet]) -> Option<&'static str> {
    match (range_of(address), trust) {
        (AddressRange::Reserved, _) => Some("is link-local or reserved"),
        (_, Trust::Service(own)) if own != address => Some("is not the Service's own"),
        _ if allowed.iter().any(|network| network.contains(&address.to_canonical())) => None,
        (AddressRange::Loopback, _) => Some("is loopback, and no --check-network allows it"),
        (_, Trust::Assigned | Trust::Service(_)) => None,
        _ if holder == Holder::Service => Some("is that of a Service in the cluster"),
        (AddressRange::Private, Trust::Written) if holder != Holder::Gateway => {
            Some("is private, is no gateway's of this cluster, and no --check-network allows it")
        }
        _ => None,
    }
}

/// Why a check made no connection, and what that counts as.
pub(super) type NoAddress = (Outcome, Text);

pub(super) struct Guard {
    pub(super) resolver: Arc<dyn Resolver>,
    pub(super) allowed: Vec<IpNet>,
}

impl Guard {
    /// One of the allowed addresses of a name or an IP address, picked at random as clients would.
    pub(super) async fn address(&self, name: &str, trust: Trust, cache: &ClusterCache) -> Result<IpAddr, NoAddress> {
        let found = match name.parse() {
            Ok(address) => Ok(vec![address]),
            Err(_) => self.resolver.look_up(name).await,
        };
        let addresses = found.map_err(|answer| match answer {
            Dns::Missing => (Outcome::Unreached, format!("{name} does not resolve from the collector").into()),
            _ => (Outcome::Unreached, Text::new_static("DNS gives no answer")),
        })?;
        let refusal_of = |address: &IpAddr| refusal(*address, trust, holder(*address, cache), &self.allowed);
        let allowed = Vec::from_iter(addresses.iter().filter(|address| refusal_of(address).is_none()));
        allowed.choose(&mut rand::rng()).map(|address| **address).ok_or_else(|| {
            (
                Outcome::Refused,
                format!("its address {}", addresses.iter().find_map(refusal_of).unwrap_or_default()).into(),
            )
        })
    }
}

fn holder(address: IpAddr, cache: &ClusterCache) -> Holder {
    let address = address.to_canonical().to_string();
    let role = |object: &Object| match &object.body {
        Body::Service(service) if !service.is_of_a_gateway() => Holder::Service,
        Body::Service(_) | Body::Gateway(_) => Holder::Gateway,
        // A route also refers to its hosts, and some kinds let a host be an address.
        Body::Route(route) if route.address.as_deref() == Some(&address) => Holder::Gateway,
        _ => Holder::Unknown,
    };
    let state = cache.state.lock();
    state.index.referring_to(&ObjectRef::of_host(&address)).map(role).max().unwrap_or(Holder::Unknown)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_allowed(address: &str, trust: Trust, holder: Holder, allowed: &[&str]) -> bool {
        let allowed = Vec::from_iter(allowed.iter().map(|network| network.parse().unwrap()));
        refusal(address.parse().unwrap(), trust, holder, &allowed).is_none()
    }

    #[test]
    fn a_services_address_stays_its_own_when_a_gateway_claims_it() {
        let service = r#"{"metadata": {"name": "database"}, "spec": {"clusterIP": "10.96.0.2"}}"#;
        let gateway = r#"{"metadata": {"name": "mine"}, "status": {"addresses": [{"value": "10.96.0.2"}]}}"#;
        let [service, gateway] = [("v1", "Service", service), ("gateway.networking.k8s.io/v1", "Gateway", gateway)];
        for (objects, expected) in [
            (&[gateway][..], Holder::Gateway),
            (&[gateway, service], Holder::Service),
            (&[service, gateway], Holder::Service),
        ] {
            let cache = ClusterCache::new(crate::objects::ResourceCatalog::new(Vec::new()).into(), &[]);
            for (api_version, kind, json) in objects {
                let object = cache.catalog.read(cache.catalog.of_object(api_version, kind).unwrap(), json).unwrap();
                cache.state.lock().index.insert(object.into());
            }
            assert_eq!(holder("10.96.0.2".parse().unwrap(), &cache), expected);
        }
    }

    #[test]
    fn nothing_allows_a_link_local_address_in_any_of_its_forms() {
        let link_local =
            ["169.254.169.254", "169.254.0.1", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "fe80::1", "febf::1"];
        let others = [
            "fd00:ec2::254",
            "100.100.100.200",
            "168.63.129.16",
            "0.0.0.0",
            "0.1.2.3",
            "::",
            "224.0.0.1",
            "255.255.255.255",
        ];
        for address in link_local.into_iter().chain(others) {
            for trust in
                [Trust::Assigned, Trust::Service(address.parse().unwrap()), Trust::HandshakeOnly, Trust::Written]
            {
                assert!(!is_allowed(address, trust, Holder::Gateway, &["0.0.0.0/0", "::/0"]), "{address} {trust:?}");
            }
        }
    }

    #[test]
    fn only_a_setting_allows_loopback() {
        for address in ["127.0.0.1", "127.8.9.10", "::1", "::ffff:127.0.0.1"] {
            assert!(!is_allowed(address, Trust::Assigned, Holder::Gateway, &["10.0.0.0/8"]), "{address}");
            assert!(is_allowed(address, Trust::Written, Holder::Unknown, &["127.0.0.0/8", "::1/128"]), "{address}");
        }
    }

    #[test]
    fn a_written_host_gets_a_request_at_a_private_address_only_if_a_gateway_has_it() {
        for address in ["10.1.2.3", "172.16.0.9", "192.168.1.1", "100.64.0.1", "fd12::1", "64:ff9b::a01:203"] {
            assert!(!is_allowed(address, Trust::Written, Holder::Unknown, &[]), "{address}");
            assert!(is_allowed(address, Trust::Written, Holder::Gateway, &[]), "{address}");
            assert!(is_allowed(address, Trust::Assigned, Holder::Unknown, &[]), "{address}");
            assert!(is_allowed(address, Trust::HandshakeOnly, Holder::Unknown, &[]), "{address}");
            assert!(!is_allowed(address, Trust::HandshakeOnly, Holder::Service, &[]), "{address}");
        }
        assert!(is_allowed("203.0.113.7", Trust::Written, Holder::Unknown, &[]));
        assert!(!is_allowed(
            "10.96.0.2",
            Trust::Service("10.96.0.3".parse().unwrap()),
            Holder::Service,
            &["10.0.0.0/8"]
        ));
    }
}
