//! Histories in Jepsen's formats: EDN, JSON and log lines.
//!
//! ```
//! use backstay_scenarios::check::linearizability::{Budget, Outcome};
//! use backstay_scenarios::inputs::Source;
//! use backstay_scenarios::jepsen::{History, Service};
//!
//! let text = "{:process 0, :type :invoke, :f :read} {:process 0, :type :ok, :f :read, :value 3}";
//! let history = History::read(&Source::new("history.edn", text), Service::CasRegister)?;
//! assert!(matches!(history.check(Budget::default()), Outcome::Violated(_)));
//! # Ok::<(), backstay_scenarios::inputs::InputError>(())
//! ```

mod cell;
mod events;
mod export;
mod history;
mod meanings;
mod operations;
mod services;
mod text;
mod values;

pub use export::{Exported, write_edn};
pub use history::{Counts, Described, History};
pub use services::Service;
