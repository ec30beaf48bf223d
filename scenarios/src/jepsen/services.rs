//! The services that a history can be checked against.

use std::fmt;

/// The kind of object that a history acts on. There is one for each key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// A register of any values that starts as `nil`: `read`, `write` and `cas`.
    CasRegister,
    /// A string that starts empty: `get`, `put` and `append`.
    Kv,
    /// A lock that starts free: `acquire` and `release`.
    Mutex,
    /// The integer register of Backstay's own runs, which also has `add` and `multiply`.
    Backstay,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Read,
    Write,
    Cas,
    Append,
    Acquire,
    Release,
    Add,
    Multiply,
}

impl Function {
    pub(super) fn is_read(self) -> bool {
        self == Self::Read
    }
}

impl Service {
    /// Every service.
    pub const ALL: [Self; 4] = [Self::CasRegister, Self::Kv, Self::Mutex, Self::Backstay];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::CasRegister => "cas-register",
            Self::Kv => "kv",
            Self::Mutex => "mutex",
            Self::Backstay => "backstay",
        }
    }

    pub(super) fn functions(self) -> &'static [(&'static str, Function)] {
        use Function::{Acquire, Add, Append, Cas, Multiply, Read, Release, Write};
        match self {
            Self::CasRegister => &[("read", Read), ("write", Write), ("cas", Cas)],
            Self::Kv => &[("get", Read), ("put", Write), ("append", Append)],
            Self::Mutex => &[("acquire", Acquire), ("release", Release)],
            Self::Backstay => &[
                ("read", Read),
                ("write", Write),
                ("cas", Cas),
                ("add", Add),
                ("multiply", Multiply),
            ],
        }
    }

    /// The first service with an operation of this name.
    pub(super) fn offering(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|service| service.functions().iter().any(|it| it.0 == name))
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
