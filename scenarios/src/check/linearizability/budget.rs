use std::fmt;

/// Limits on one check. They count steps, not seconds, so that verdicts repeat.
///
/// Only searching is charged. Passes that take near-linear time and memory are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// How many times a call may be considered for a place in the order.
    pub steps: u64,
    /// How much the search may remember.
    pub memory_bytes: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { steps: 1_000_000_000, memory_bytes: 1 << 30 }
    }
}

/// The limit that a check ran into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exhausted {
    /// It took this many steps.
    Steps(u64),
    /// It filled this many bytes.
    Memory(usize),
}

impl fmt::Display for Exhausted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Steps(steps) => write!(f, "the search used up its budget of {steps} steps"),
            Self::Memory(bytes) if bytes >= 1 << 20 => {
                write!(f, "the search used up its budget of {} MiB of memory", bytes >> 20)
            }
            Self::Memory(bytes) => {
                write!(f, "the search used up its budget of {bytes} bytes of memory")
            }
        }
    }
}
