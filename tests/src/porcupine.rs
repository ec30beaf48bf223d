//! Register histories as porcupine-rs takes them.

use backstay::scenarios::check::linearizability::{Call, Model, Register, RegisterOp};

use crate::histories::History;

/// Registers for porcupine-rs, partitioned by key.
#[derive(Clone, Debug)]
pub struct PorcupineRegisters;

/// One call for porcupine-rs.
pub type PorcupineCall = porcupine_rs::Operation<PorcupineRegisters>;

impl porcupine_rs::Model for PorcupineRegisters {
    type State = Option<i64>;
    type Op = (u32, RegisterOp);
    type Metadata = ();

    fn partition_operations(history: &[PorcupineCall]) -> Vec<Vec<PorcupineCall>> {
        let keys = history.iter().map(|call| call.op.0 + 1).max().unwrap_or(0);
        let mut partitions = vec![Vec::new(); keys as usize];
        for call in history {
            partitions[call.op.0 as usize].push(call.clone());
        }
        partitions
    }

    fn init() -> Option<i64> {
        None
    }

    fn step(state: &Option<i64>, (_, op): &Self::Op) -> (bool, Option<i64>) {
        Register.step(state, op).map_or((false, *state), |after| (true, after))
    }
}

/// The history for porcupine-rs. Unknown reads are left out, and unknown updates return last.
pub fn for_porcupine(history: &History) -> Vec<PorcupineCall> {
    let counted = history.iter().filter(|it| it.returned.is_some() || !Register.is_read(&it.op.1));
    let convert = |call: &Call<(u32, RegisterOp)>| PorcupineCall {
        client_id: None,
        call_time: call.invoked as i64,
        return_time: call.returned.map_or(i64::MAX, |tick| tick as i64),
        op: call.op,
        metadata: None,
    };
    counted.map(convert).collect()
}
