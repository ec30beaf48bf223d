//! Random register histories.

use backstay::scenarios::check::linearizability::{Call, CasOutcome, Model, Register, RegisterOp};
use backstay::scenarios::jepsen::Exported;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Calls on numbered registers.
pub type History = Vec<Call<(u32, RegisterOp)>>;

/// A linearizable history. Each call takes effect at a random instant while it is open, and its
/// client makes the next call at once, so every client has a call open nearly all the time.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    /// How many calls.
    pub calls: usize,
    /// How many are open together.
    pub clients: usize,
    /// How many registers.
    pub keys: u32,
    /// The weights of read, write, delete, add, multiply and compare-and-set.
    pub mix: [u32; 6],
    /// How many different values are written. With `None`, each is new.
    pub values: Option<i64>,
    /// The share of calls whose outcome is unknown. Half of these take effect.
    pub timeouts: f64,
}

impl Recipe {
    /// Ten clients on one key, half reading and half writing unique values.
    pub const fn reads_and_writes(calls: usize) -> Self {
        Self { calls, clients: 10, keys: 1, mix: [1, 1, 0, 0, 0, 0], values: None, timeouts: 0.0 }
    }

    /// The history for one seed, in order of invocation.
    pub fn generate(&self, seed: u64) -> History {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut registers = vec![None; self.keys as usize];
        let mut history = History::with_capacity(self.calls);
        // Each client's open call, and whether the server has seen it.
        let mut open: Vec<Option<(usize, bool)>> = vec![None; self.clients];
        let mut tick = 0;
        while !open.is_empty() {
            tick += 2;
            let client = rng.random_range(0..open.len());
            match open[client] {
                Some((call, false)) => {
                    let Call { returned, op: (key, op), .. } = &mut history[call];
                    let register = &mut registers[*key as usize];
                    let found = *register;
                    if returned.is_some() || rng.random_bool(0.5) {
                        *register = Register.step(&found, op).unwrap_or(found);
                    }
                    if returned.is_some() {
                        *op = with_result(*op, found, *register);
                    }
                    open[client] = Some((call, true));
                    continue;
                }
                Some((call, true)) => {
                    history[call].returned = history[call].returned.and(Some(tick))
                }
                None => {}
            }
            if history.len() == self.calls {
                open.swap_remove(client);
                continue;
            }
            let key = rng.random_range(0..self.keys);
            let op = self.request(&mut rng, history.len(), registers[key as usize]);
            let returned = (!rng.random_bool(self.timeouts)).then_some(0);
            open[client] = Some((history.len(), false));
            history.push(Call { invoked: tick + 1, returned, op: (key, op) });
        }
        history
    }

    /// The history of clients that send at a fixed rate, whatever is still open. Halfway through,
    /// the server stops for `stalled` calls, and then takes their retries in any order. Messages
    /// take as long as `clients` calls at most.
    pub fn generate_with_outage(&self, stalled: usize, seed: u64) -> History {
        const GAP: u64 = 1 << 20;

        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let delay = self.clients as u64 * GAP / 2;
        let outage = self.calls as u64 / 2 * GAP..(self.calls / 2 + stalled) as u64 * GAP;
        let mut arrivals: Vec<_> = (0..self.calls as u64)
            .map(|number| match number * GAP + rng.random_range(1..delay) {
                at if outage.contains(&at) => (outage.end + rng.random_range(0..50 * GAP), number),
                at => (at, number),
            })
            .collect();
        arrivals.sort_unstable();

        let mut registers = vec![None; self.keys as usize];
        let mut history = History::with_capacity(self.calls);
        for (arrival, number) in arrivals {
            let key = rng.random_range(0..self.keys);
            let found = registers[key as usize];
            let op = self.request(&mut rng, number as usize, found);
            let after = Register.step(&found, &op).unwrap_or(found);
            let is_known = !rng.random_bool(self.timeouts);
            if is_known || rng.random_bool(0.5) {
                registers[key as usize] = after;
            }
            history.push(Call {
                invoked: number * GAP,
                returned: is_known.then(|| arrival + rng.random_range(1..delay)),
                op: (key, if is_known { with_result(op, found, after) } else { op }),
            });
        }
        history.sort_by_key(|call| call.invoked);
        history
    }

    fn request(&self, rng: &mut Xoshiro256PlusPlus, number: usize, now: Option<i64>) -> RegisterOp {
        let new = self.values.map_or(1009 * (number as i64 + 1), |n| rng.random_range(0..n));
        let mut draw = rng.random_range(0..self.mix.iter().sum::<u32>());
        let kind = self.mix.iter().position(|&weight| {
            let is_drawn = draw < weight;
            draw = draw.wrapping_sub(weight);
            is_drawn
        });
        match kind {
            Some(0) => RegisterOp::Read(None),
            Some(1) => RegisterOp::Write(Some(new)),
            Some(2) => RegisterOp::Write(None),
            Some(3) => RegisterOp::Add { amount: rng.random_range(1..4), result: None },
            Some(4) => RegisterOp::Multiply { factor: rng.random_range(2..4), result: None },
            _ => {
                let expected = self.values.map_or(now, |n| Some(rng.random_range(0..n)));
                RegisterOp::Cas { expected, new, outcome: CasOutcome::Unknown }
            }
        }
    }
}

fn with_result(op: RegisterOp, found: Option<i64>, result: Option<i64>) -> RegisterOp {
    match op {
        RegisterOp::Read(_) => RegisterOp::Read(found),
        RegisterOp::Write(_) => op,
        RegisterOp::Add { amount, .. } => RegisterOp::Add { amount, result },
        RegisterOp::Multiply { factor, .. } => RegisterOp::Multiply { factor, result },
        RegisterOp::Cas { expected, new, .. } => {
            let outcome =
                if found == expected { CasOutcome::Swapped } else { CasOutcome::Found(found) };
            RegisterOp::Cas { expected, new, outcome }
        }
    }
}

/// Makes a late read of a one-key history return a value written `age` calls before, and gives
/// its index.
///
/// # Panics
///
/// If there is no such read or write.
pub fn plant_stale_read(history: &mut History, age: usize) -> usize {
    let is_read = |call: &Call<(u32, RegisterOp)>| {
        call.returned.is_some() && matches!(call.op.1, RegisterOp::Read(_))
    };
    let read = history[..history.len() * 9 / 10].iter().rposition(is_read).expect("a read");
    let old = history[..read - age].iter().rev().find_map(|call| match call.op.1 {
        RegisterOp::Write(Some(value)) if call.returned.is_some() => Some(value),
        _ => None,
    });
    history[read].op.1 = RegisterOp::Read(Some(old.expect("an earlier write")));
    read
}

/// The history for export, with each call given to the first idle process.
pub fn for_export<'a>(history: &History, keys: &[&'a str]) -> Vec<Exported<'a>> {
    let mut busy_until: Vec<u64> = Vec::new();
    let export = |&Call { invoked, returned, op: (key, op) }: &Call<(u32, RegisterOp)>| {
        let process = busy_until.iter().position(|&tick| tick < invoked).unwrap_or_else(|| {
            busy_until.push(0);
            busy_until.len() - 1
        });
        busy_until[process] = returned.unwrap_or(invoked);
        Exported {
            process: process as u32,
            key: keys[key as usize],
            call: Call { invoked, returned, op },
            invoked_ns: invoked,
            returned_ns: returned,
            refused: false,
        }
    };
    history.iter().map(export).collect()
}
