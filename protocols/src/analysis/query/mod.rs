//! Query strategy: estimating sizes from samples, and choosing where operations run.

mod assignment;
mod sampling;

pub use assignment::{Assignment, Operation, Query, Step};
pub use sampling::{Confidence, Interval, Sample, Shipment, Volume, draw};
