//! A client process's connections to every site.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backstay_actors::serve::{Answer, Line};
use backstay_actors::{RequestId, SiteId};
use bytes::Bytes;
use tokio::runtime::Runtime;
use tokio::sync::{Notify, mpsc};
use tokio::task::LocalSet;
use tokio::time::timeout;

use super::link::{self, Queue};
use super::wire::{self, Caller, Head, Sessions};
use super::{Cluster, spell};
use crate::InputError;

const QUEUE_BYTES: usize = 8 << 20;
/// Once one site has answered, the others get this long before the clients start without them.
const GRACE: Duration = Duration::from_millis(500);

/// Set to end the run of the clients early.
pub(crate) static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub(crate) struct Lines {
    tasks: LocalSet,
    runtime: Runtime,
    sessions: Sessions,
    queues: Vec<Rc<Queue>>,
    answers: mpsc::Receiver<(SiteId, Vec<Bytes>)>,
    /// Each site's role when it was reached, or why it was not.
    pub(crate) standings: Vec<Result<String, String>>,
}

impl Lines {
    /// Tries every site, and goes on trying those that fail.
    pub(crate) fn open(cluster: &Rc<Cluster>, clients: u32) -> Result<Self, InputError> {
        let (runtime, tasks, sessions) =
            (link::runtime()?, LocalSet::new(), Sessions::fresh(clients));
        let (inbox, answers) = mpsc::channel(64);
        let queues: Vec<_> = cluster.sites().map(|_| Rc::new(Queue::new(QUEUE_BYTES))).collect();
        let news = Rc::new((RefCell::new(vec![None; queues.len()]), Notify::new()));
        for (site, queue) in cluster.sites().zip(queues.clone()) {
            let (cluster, inbox, news) = (cluster.clone(), inbox.clone(), news.clone());
            tasks.spawn_local(async move {
                let report = |standing| {
                    news.0.borrow_mut()[site.index()] = Some(standing);
                    news.1.notify_one();
                };
                let take = async |bodies| {
                    inbox.send((site, bodies)).await.map_err(|_| io::ErrorKind::BrokenPipe.into())
                };
                let ends = (Caller::Clients(sessions), site);
                link::maintain(&cluster, ends, &queue, report, take).await;
            });
        }
        tasks.block_on(&runtime, async {
            while news.0.borrow().contains(&None) {
                let has_one = news.0.borrow().iter().flatten().any(Result::is_ok);
                if timeout(GRACE, news.1.notified()).await.is_err() && has_one {
                    break;
                }
            }
        });
        let silent = || Err("it does not answer".to_owned());
        let standings =
            news.0.borrow().iter().map(|it| it.clone().unwrap_or_else(silent)).collect();
        Ok(Self { tasks, runtime, sessions, queues, answers, standings })
    }

    /// Refuses a cluster of which no site can be reached.
    pub(crate) fn reached(self, cluster: &Cluster) -> Result<Self, InputError> {
        if self.standings.iter().any(Result::is_ok) {
            return Ok(self);
        }
        let reasons =
            cluster.sites().zip(&self.standings).take(5).filter_map(|(site, standing)| {
                let (name, address) = (cluster.roster.name(site), spell(cluster.address(site)));
                standing.as_ref().err().map(|why| format!("{name} at {address}: {why}"))
            });
        let message = format!("no site can be reached: {}", reasons.collect::<Vec<_>>().join("; "));
        Err(InputError::new(message).hint("start the sites with `backstay cluster` or `serve`"))
    }
}

impl Line for Lines {
    fn send(&mut self, to: SiteId, id: RequestId, request: &[u8]) {
        // A site could refer a client to one that does not exist.
        if let Some(queue) = self.queues.get(to.index()) {
            queue.push(Head::Request(self.sessions.outward(id)), request);
        }
    }

    fn receive(&mut self, wait: Duration, hear: &mut dyn FnMut(SiteId, RequestId, Answer)) -> bool {
        let mut batches = Vec::new();
        self.tasks.block_on(&self.runtime, async {
            if wait.is_zero() {
                return tokio::task::yield_now().await;
            }
            batches.extend(timeout(wait, self.answers.recv()).await.ok().flatten());
        });
        batches.extend(std::iter::from_fn(|| self.answers.try_recv().ok()));
        for (site, bodies) in batches {
            for (head, rest) in bodies.iter().filter_map(|body| wire::split::<Head>(body).ok()) {
                if let Some((id, answer)) = head.answer(rest)
                    && let Some(id) = self.sessions.inward(id)
                {
                    hear(site, id, answer);
                }
            }
        }
        !INTERRUPTED.load(Ordering::Relaxed)
    }
}
