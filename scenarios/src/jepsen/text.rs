use crate::check::linearizability::Model;

/// A string that is read, replaced and appended to.
///
/// Its state is not the string but the readings that begin with it. So states are small, and all
/// the strings that lead to no reading are one state, however their pieces were ordered.
pub(super) struct Text {
    /// Every string that was read, and the empty one, sorted.
    readings: Vec<Box<str>>,
}

/// The first `length` bytes of the readings in `first..end`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Prefix {
    first: u32,
    end: u32,
    length: u32,
}

const UNREAD: Prefix = Prefix { first: 0, end: 0, length: 0 };

pub(super) enum TextOp {
    Get(Prefix),
    Put(Prefix),
    Append(Box<str>),
}

impl Text {
    pub(super) fn new(readings: impl IntoIterator<Item = Box<str>>) -> Self {
        let mut readings: Vec<_> = readings.into_iter().chain(["".into()]).collect();
        readings.sort_unstable();
        readings.dedup();
        Self { readings }
    }

    pub(super) fn state_of(&self, text: &str) -> Prefix {
        self.extend(self.initial(), text)
    }

    fn extend(&self, prefix: Prefix, piece: &str) -> Prefix {
        let (from, piece) = (prefix.length as usize, piece.as_bytes());
        let readings = &self.readings[prefix.first as usize..prefix.end as usize];
        let before = readings.partition_point(|it| &it.as_bytes()[from..] < piece);
        let count =
            readings[before..].partition_point(|it| it.as_bytes()[from..].starts_with(piece));
        if count == 0 {
            return UNREAD;
        }
        let first = prefix.first + before as u32;
        Prefix { first, end: first + count as u32, length: (from + piece.len()) as u32 }
    }
}

impl Model for Text {
    type State = Prefix;
    type Op = TextOp;

    fn initial(&self) -> Prefix {
        Prefix { first: 0, end: self.readings.len() as u32, length: 0 }
    }

    fn step(&self, state: &Prefix, op: &TextOp) -> Option<Prefix> {
        match op {
            TextOp::Get(seen) => (seen == state).then_some(*state),
            TextOp::Put(new) => Some(*new),
            TextOp::Append(piece) => Some(self.extend(*state, piece)),
        }
    }

    fn is_read(&self, op: &TextOp) -> bool {
        matches!(op, TextOp::Get(_))
    }

    fn overwrites(&self, op: &TextOp) -> bool {
        matches!(op, TextOp::Put(_))
    }

    fn needs(&self, op: &TextOp) -> Option<Prefix> {
        self.leaves(op).filter(|_| self.is_read(op))
    }

    fn leaves(&self, op: &TextOp) -> Option<Prefix> {
        match op {
            TextOp::Get(state) | TextOp::Put(state) => Some(*state),
            TextOp::Append(_) => None,
        }
    }
}
