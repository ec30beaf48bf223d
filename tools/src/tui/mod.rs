//! The time-travel debugger: `backstay step`.
//!
//! An input becomes a command, the command updates the [`App`], and the app is drawn. One thread
//! records the trace into a compact log, which is all that moving needs. Another replays the run
//! from its seed for the sites' state around the cursor, so sites need not be `Clone`.

mod app;
mod command;
mod draw;
mod log;
mod query;
mod session;
mod states;
mod terminal;
mod trace_file;

pub use app::App;
pub use ratatui;
pub(crate) use terminal::run;
