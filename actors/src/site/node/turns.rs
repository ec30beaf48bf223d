use std::collections::{BTreeMap, VecDeque};

/// A queue for each client, served in rotation.
pub(crate) struct Turns<T> {
    queues: BTreeMap<u32, VecDeque<T>>,
    /// The clients that have a queue, in the order of their turns.
    rotation: VecDeque<u32>,
    len: usize,
}

impl<T> Turns<T> {
    pub(crate) fn new() -> Self {
        Self { queues: BTreeMap::new(), rotation: VecDeque::new(), len: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn len_of(&self, client: u32) -> usize {
        self.queues.get(&client).map_or(0, VecDeque::len)
    }

    pub(crate) fn push(&mut self, client: u32, item: T) {
        let queue = self.queues.entry(client).or_default();
        if queue.is_empty() {
            self.rotation.push_back(client);
        }
        queue.push_back(item);
        self.len += 1;
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        let client = self.rotation.pop_front()?;
        let queue = self.queues.get_mut(&client)?;
        let item = queue.pop_front();
        if queue.is_empty() {
            self.queues.remove(&client);
        } else {
            self.rotation.push_back(client);
        }
        self.len -= 1;
        item
    }
}
