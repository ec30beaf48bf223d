//! A system as a chain of modules, each of which communicates, computes and uses storage.

use backstay_actors::{Problem, require};
use serde::{Deserialize, Serialize};

use crate::analysis::units::{Bytes, GIGABYTE, HOUR, MONTH, Rate, Seconds};
use crate::analysis::{Names, amount};
use crate::refusals::share;

/// Designs that serve the same requests on the same hosts.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename = "Costs", deny_unknown_fields)]
pub struct Chains {
    /// How often a request enters the first module.
    pub rate: Rate,
    /// The hosts.
    pub hosts: Vec<Prices>,
    /// The designs to compare.
    pub designs: Vec<Design>,
}

/// What a host charges, and how long its system takes over things. What is left out is free.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename = "Host", default, deny_unknown_fields)]
pub struct Prices {
    /// Its name.
    pub name: String,
    /// The price of an hour of processor time.
    pub cpu_hour: f64,
    /// The price of a gigabyte of memory for a month.
    pub memory_gb_month: f64,
    /// The price of a gigabyte of storage for a month.
    pub storage_gb_month: f64,
    /// The price of moving a gigabyte between storage and memory.
    pub channel_gb: f64,
    /// The price of sending a gigabyte to another host.
    pub network_gb: f64,
    /// The processor time of a system call.
    pub system_call: Seconds,
    /// That of a switch between processes.
    pub switch: Seconds,
    /// That of opening a file or a connection.
    pub open: Seconds,
    /// That of a page fault.
    pub page_fault: Seconds,
}

/// One way to serve the requests.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Design {
    /// Its name.
    pub name: String,
    /// Its modules, each of which calls the next.
    pub modules: Vec<Module>,
}

/// One function of a system. Its figures are for each request that it gets.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Module {
    /// Its name.
    pub name: String,
    /// Where it runs.
    pub host: String,
    /// Its processor time.
    #[serde(default)]
    pub cpu: Seconds,
    /// Its page faults.
    #[serde(default)]
    pub page_faults: f64,
    /// The memory that it holds all the time, with its buffers.
    #[serde(default)]
    pub memory: Bytes,
    /// Its use of storage.
    #[serde(default)]
    pub storage: Storage,
    /// How it calls the next module. By default once, with no data.
    pub next: Option<Link>,
}

/// A module's use of storage.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {
    /// What it keeps.
    pub size: Bytes,
    /// Files opened.
    pub opens: f64,
    /// Blocks read or written.
    pub accesses: f64,
    /// The size of a block.
    pub block: Bytes,
    /// The share of accesses that a buffer satisfies.
    pub hits: f64,
}

/// How a module calls the next.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Link {
    /// The medium. By default a queue within a host, and a channel between hosts.
    pub via: Option<Medium>,
    /// Calls for each request.
    pub calls: f64,
    /// Connections set up for each request.
    pub setups: f64,
    /// The size of a call.
    pub request: Bytes,
    /// The size of its answer.
    pub reply: Bytes,
}

impl Default for Link {
    fn default() -> Self {
        Self { via: None, calls: 1.0, setups: 0.0, request: Bytes(0.0), reply: Bytes(0.0) }
    }
}

/// The report's four kinds of communication.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Medium {
    /// Each message takes a system call at each end, and a switch.
    Queue,
    /// Each takes a switch, and memory is set aside for a call and its answer.
    SharedMemory,
    /// As a queue, and each is written to storage and read back.
    SharedFile,
    /// A call and a switch at each end, and the sender's price for the network.
    Channel,
}

/// What a module costs in a month.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct ModuleCost {
    pub name: String,
    pub host: String,
    pub requests_per_s: f64,
    pub storage: f64,
    pub communication: f64,
    pub computation: f64,
    pub total: f64,
}

/// What a design costs in a month.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct DesignCost {
    pub name: String,
    pub modules: Vec<ModuleCost>,
    pub total: f64,
}

impl Chains {
    /// The cost of each design, in order.
    pub fn costs(&self) -> Result<Vec<DesignCost>, Problem> {
        amount("rate", self.rate.0)?;
        let hosts = Names::new("hosts", "host", self.hosts.iter().map(|host| &*host.name))?;
        for (at, host) in self.hosts.iter().enumerate() {
            host.validate().map_err(|problem| problem.within(&format!("hosts[{at}]")))?;
        }
        Names::new("designs", "design", self.designs.iter().map(|design| &*design.name))?;
        let cost = |(at, design)| {
            self.cost(design, &hosts).map_err(|problem| problem.within(&format!("designs[{at}]")))
        };
        self.designs.iter().enumerate().map(cost).collect()
    }

    fn cost(&self, design: &Design, hosts: &Names) -> Result<DesignCost, Problem> {
        Names::new("modules", "module", design.modules.iter().map(|module| &*module.name))?;
        let host_of = |at: usize| {
            let module = design.modules.get(at)?;
            Some(
                hosts
                    .find(&format!("modules[{at}].host"), &module.host)
                    .map(|host| &self.hosts[host]),
            )
        };
        let (mut rate, mut modules) = (self.rate.0, Vec::new());
        for (at, module) in design.modules.iter().enumerate() {
            let (host, next_host) =
                (host_of(at).expect("it is in the list")?, host_of(at + 1).transpose()?);
            let cost = module.cost(rate, host, next_host);
            modules.push(cost.map_err(|problem| problem.within(&format!("modules[{at}]")))?);
            rate *= module.next.as_ref().map_or(1.0, |link| link.calls);
            amount(&format!("modules[{at}].next.calls"), rate)?;
        }
        let total = modules.iter().map(|module| module.total).sum();
        Ok(DesignCost { name: design.name.clone(), modules, total })
    }
}

impl Prices {
    fn validate(&self) -> Result<(), Problem> {
        require(!self.name.is_empty(), "", "this host has no name", "add `name`")?;
        let prices = [
            ("cpu_hour", self.cpu_hour),
            ("memory_gb_month", self.memory_gb_month),
            ("storage_gb_month", self.storage_gb_month),
            ("channel_gb", self.channel_gb),
            ("network_gb", self.network_gb),
        ];
        prices.into_iter().try_for_each(|(path, price)| amount(path, price))
    }

    fn processing(&self, seconds: f64) -> f64 {
        seconds / HOUR * self.cpu_hour
    }
}

impl Module {
    fn cost(
        &self,
        rate: f64,
        host: &Prices,
        next_host: Option<&Prices>,
    ) -> Result<ModuleCost, Problem> {
        let requests = rate * MONTH;
        amount("page_faults", self.page_faults)?;
        let computation = requests
            * host.processing(self.cpu.0 + self.page_faults * host.page_fault.0)
            + self.memory.0 / GIGABYTE * host.memory_gb_month;
        let storage =
            self.storage.cost(requests, host).map_err(|problem| problem.within("storage"))?;
        let has_callee = self.next.is_none() || next_host.is_some();
        require(
            has_callee,
            "next",
            "the last module has none to call",
            "remove `next`, or add a module",
        )?;
        let link = self.next.clone().unwrap_or_default();
        let communication = next_host.map_or(Ok(0.0), |there| link.cost(requests, host, there));
        let communication = communication.map_err(|problem| problem.within("next"))?;
        Ok(ModuleCost {
            name: self.name.clone(),
            host: self.host.clone(),
            requests_per_s: rate,
            storage,
            communication,
            computation,
            total: storage + communication + computation,
        })
    }
}

impl Storage {
    fn cost(&self, requests: f64, host: &Prices) -> Result<f64, Problem> {
        amount("opens", self.opens)?;
        amount("accesses", self.accesses)?;
        share("hits", self.hits)?;
        let misses = self.accesses * (1.0 - self.hits);
        // A process that misses is switched out, and in again when its block arrives.
        let time = self.opens * host.open.0
            + self.accesses * host.system_call.0
            + misses * 2.0 * host.switch.0;
        let each = host.processing(time) + misses * self.block.0 / GIGABYTE * host.channel_gb;
        Ok(self.size.0 / GIGABYTE * host.storage_gb_month + requests * each)
    }
}

impl Link {
    fn cost(&self, requests: f64, here: &Prices, there: &Prices) -> Result<f64, Problem> {
        amount("calls", self.calls)?;
        amount("setups", self.setups)?;
        let is_local = here.name == there.name;
        let via = self.via.unwrap_or(if is_local { Medium::Queue } else { Medium::Channel });
        let message = "only a channel joins modules on different hosts";
        require(
            is_local || via == Medium::Channel,
            "via",
            message,
            "write `Channel`, or leave it out",
        )?;
        let (request, reply) = (self.request.0 / GIGABYTE, self.reply.0 / GIGABYTE);
        // A call is two messages: the request and its answer.
        let queueing = here.processing(4.0 * here.system_call.0 + 2.0 * here.switch.0);
        let at_end = |host: &Prices| host.processing(2.0 * (host.system_call.0 + host.switch.0));
        let (call, standing) = match via {
            Medium::Queue => (queueing, 0.0),
            Medium::SharedMemory => {
                (here.processing(2.0 * here.switch.0), (request + reply) * here.memory_gb_month)
            }
            Medium::SharedFile => (
                queueing + 2.0 * (request + reply) * here.channel_gb,
                (request + reply) * here.storage_gb_month,
            ),
            Medium::Channel if is_local => {
                (2.0 * at_end(here) + (request + reply) * here.channel_gb, 0.0)
            }
            Medium::Channel => (
                at_end(here) + at_end(there) + request * here.network_gb + reply * there.network_gb,
                0.0,
            ),
        };
        let setup = here.processing(here.open.0) + there.processing(there.open.0);
        Ok(standing + requests * (self.calls * call + self.setups * setup))
    }
}
