//! The checks that a run must pass.

use backstay_actors::{Check, Problem};

use super::validate::known_word;
use crate::protocol::Configured;
use crate::schema::Scenario;

/// The scenario's checks or, by default, the protocol's guarantees and invariants.
pub(super) fn resolve(scenario: &Scenario, protocol: &Configured) -> Result<Vec<Check>, Problem> {
    let Some(expect) = &scenario.expect else {
        let invariants = protocol.invariants.iter().map(|&name| Check::Invariant(name.into()));
        return Ok(protocol.guarantees.iter().cloned().chain(invariants).collect());
    };
    for name in invariants(expect) {
        known_word("expect", "invariant", &name, &protocol.invariants)?;
    }
    Ok(expect.clone())
}

pub(super) fn invariants(checks: &[Check]) -> Vec<String> {
    let name = |check: &Check| match check.property() {
        Check::Invariant(name) => Some(name.clone()),
        _ => None,
    };
    checks.iter().filter_map(name).collect()
}

pub(super) fn need_order(checks: &[Check]) -> bool {
    use Check::{Durable, Linearizable, SameOrder, SerialReplay};
    checks
        .iter()
        .any(|it| matches!(it.property(), Linearizable | Durable | SameOrder | SerialReplay))
}
