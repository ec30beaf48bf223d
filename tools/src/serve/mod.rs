//! Sites as processes, over TCP and on real disks. Nothing here depends on the protocol.

pub(crate) mod certificates;
mod host;
pub(crate) mod line;
mod link;
mod listener;
mod outlet;
pub(crate) mod site;
mod store;
pub(crate) mod tls;
pub(crate) mod trace;
mod wire;

use std::hash::BuildHasher;
use std::net::IpAddr;
use std::path::Path;

use backstay_actors::{Roster, SiteId};
use backstay_scenarios::inputs::suggest;
use smol_str::SmolStr;
use xxhash_rust::xxh3::xxh3_64;

use crate::{InputError, Plan};
use tls::Tls;
use wire::{Caller, Hello};

/// Sites without an `address` listen on loopback, at this port and those after it.
const FIRST_PORT: u16 = 7400;
/// Every site connects to every other.
const MOST_SITES: u32 = 256;

/// A host and a port.
pub(crate) type Address = (SmolStr, u16);

/// Who the sites are, and how to reach them.
pub(crate) struct Cluster {
    name: String,
    protocol: String,
    /// A hash of the scenario's `config`, on which sites must agree.
    config: u64,
    /// A hash of the sites' names, in order.
    members: u64,
    pub(crate) roster: Roster,
    addresses: Vec<Address>,
    tls: Option<Tls>,
}

impl Cluster {
    pub(crate) fn new(plan: &Plan, name: Option<&str>) -> Result<Self, InputError> {
        let roster = plan.roster().clone();
        if roster.sites() > MOST_SITES {
            let message =
                format!("there are more sites than the limit of {MOST_SITES} that are served");
            return Err(InputError::new(message).hint("simulate them with `run`"));
        }
        let given = plan.addresses().into_iter().zip(FIRST_PORT..);
        let addresses = given.map(|(address, port)| match address {
            Some((host, port)) if host == "localhost" => ("127.0.0.1".into(), port),
            address => address.unwrap_or(("127.0.0.1".into(), port)),
        });
        let names: Vec<_> = (0..roster.sites()).map(|site| roster.name(SiteId(site))).collect();
        // Some protocols divide their data by the number of keys.
        let settings = (&plan.scenario().config, plan.scenario().workload.key_count());
        let config = ron::to_string(&settings).unwrap_or_default();
        Ok(Self {
            name: name.unwrap_or(plan.name()).to_owned(),
            protocol: plan.protocol().name().to_owned(),
            config: xxh3_64(config.as_bytes()),
            members: xxh3_64(names.join("\n").as_bytes()),
            addresses: addresses.collect(),
            roster,
            tls: None,
        })
    }

    /// Takes the certificate of a site, or of the clients. With none, all must be on loopback.
    pub(crate) fn secured(
        mut self,
        certificates: Option<&Path>,
        own: Option<SiteId>,
    ) -> Result<Self, InputError> {
        self.tls = certificates.map(|folder| Tls::load(folder, &self, own)).transpose()?;
        self.addresses.iter().try_for_each(|address| self.permit(address))?;
        Ok(self)
    }

    fn permit(&self, address: &Address) -> Result<(), InputError> {
        if self.tls.is_some() || address.0.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
            return Ok(());
        }
        let message = format!("{} is not on loopback, so it needs TLS", spell(address));
        Err(InputError::new(message).hint(
            "make certificates with `backstay certificates`, and pass their folder as `--tls`",
        ))
    }

    pub(crate) fn sites(&self) -> impl Iterator<Item = SiteId> + use<> {
        (0..self.roster.sites()).map(SiteId)
    }

    pub(crate) fn site_named(&self, name: &str) -> Result<SiteId, InputError> {
        self.sites().find(|&site| self.roster.name(site) == name).ok_or_else(|| {
            let hint = suggest(name, self.sites().map(|site| self.roster.name(site)));
            InputError::new(format!("unknown site `{name}`")).hint(hint)
        })
    }

    pub(crate) fn address(&self, site: SiteId) -> &Address {
        &self.addresses[site.index()]
    }

    /// A site's name as part of a file's, which cannot lead to another folder.
    pub(crate) fn file_stem(&self, site: SiteId) -> String {
        let plain = |c: char| match c.is_alphanumeric() || c == '-' || c == '_' {
            true => c.to_string(),
            false => format!("%{:x}%", u32::from(c)),
        };
        format!("site-{}", self.roster.name(site).chars().map(plain).collect::<String>())
    }

    fn hello(&self, caller: Caller, to: SiteId) -> Hello {
        let (cluster, protocol) = (self.name.clone(), self.protocol.clone());
        Hello { cluster, protocol, members: self.members, to, caller }
    }
}

pub(crate) fn spell((host, port): &Address) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// A number that differs at each call and in each process.
fn entropy() -> u64 {
    std::hash::RandomState::new().hash_one(std::time::SystemTime::now())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A plan would have this test binary compile every protocol again.
    pub(super) fn lone_site_at(host: &str) -> Cluster {
        let (name, protocol, config, members, tls) = Default::default();
        let (roster, addresses) = (Roster::numbered(1), vec![(host.into(), 80)]);
        Cluster { name, protocol, config, members, roster, addresses, tls }
    }

    #[test]
    fn only_loopback_goes_without_tls() {
        let refusal = |host| lone_site_at(host).secured(None, None).err();
        for host in ["127.0.0.1", "127.3.2.1", "::1"] {
            assert_eq!(refusal(host), None);
        }
        for host in ["0.0.0.0", "192.0.2.1", "a.invalid", "::"] {
            assert!(refusal(host).unwrap().message.contains("needs TLS"));
        }
    }
}
