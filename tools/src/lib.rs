//! Simulate, test and explore replication protocols.
//!
//! ```
//! let plan = backstay::load("two-host/failover")?;
//! let report = plan.run_traced(backstay::Filter::kinds(["role"]));
//! report.assert_passed();
//! assert!(report.trace.to_string().contains("b       is primary"));
//! # Ok::<(), backstay::InputError>(())
//! ```

// The build with every feature is the one that looks for unused code.
#![cfg_attr(not(all(feature = "protocols", feature = "serve", feature = "tui")), allow(dead_code))]

pub mod cli;
mod diagram;
mod output;
mod page;
pub mod prelude;
mod registry;
mod report;
#[cfg(feature = "serve")]
mod serve;
#[cfg(feature = "snapshot")]
mod snapshot;
#[cfg(feature = "tui")]
pub mod tui;

pub use backstay_actors as actors;
pub use backstay_actors::trace::Filter;
#[cfg(feature = "protocols")]
pub use backstay_protocols as protocols;
pub use backstay_scenarios as scenarios;
pub use backstay_scenarios::check::Verdict;
pub use backstay_scenarios::explore::Explorer;
pub use backstay_scenarios::inputs::InputError;
pub use backstay_scenarios::schema::Scenario;
pub use backstay_scenarios::{Plan, Refusal, Registry, Report};
#[cfg(feature = "snapshot")]
pub use insta;
pub use registry::{load, registry};
pub use {rand, serde};
