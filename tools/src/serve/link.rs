//! One connection: a bounded queue out, batches of frames in, and a watch on both.

use std::io;
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::Duration;

use backstay_actors::SiteId;
use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::Cluster;
use super::wire::{self, Caller, Deframer, Head, LARGEST_HELLO, LARGEST_MESSAGE, Welcome};
use crate::InputError;

/// A connection that moves no byte for this long, in either direction, is closed.
const PATIENCE: Duration = Duration::from_secs(5);
/// An idle end sends an empty frame this often.
const PULSE: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
const READ_SIZE: usize = 32 << 10;

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

/// Frames that wait to be written. All that gather during one write go out in the next.
pub(super) struct Queue {
    frames: Mutex<Vec<u8>>,
    limit: usize,
    filled: Notify,
}

impl Queue {
    pub(super) fn new(limit: usize) -> Self {
        Self { frames: Mutex::default(), limit, filled: Notify::new() }
    }

    /// Drops the frame if the queue is full, as a network would: no receiver can hold up a site.
    pub(super) fn push(&self, head: Head, rest: &[u8]) {
        let mut frames = self.frames();
        if rest.len() > LARGEST_MESSAGE - 64 {
            tracing::error!(bytes = rest.len(), "dropped a message that is over the limit");
        } else if frames.len() >= self.limit {
            tracing::debug!("dropped a message, since its queue is full");
        } else {
            if frames.is_empty() {
                self.filled.notify_one();
            }
            wire::append(&mut frames, &head, rest);
        }
    }

    fn frames(&self) -> MutexGuard<'_, Vec<u8>> {
        self.frames.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.frames())
    }
}

pub(super) struct Link {
    reader: Reader,
    writer: WriteHalf<Box<dyn Stream>>,
}

struct Reader {
    stream: ReadHalf<Box<dyn Stream>>,
    deframer: Deframer,
}

pub(super) fn runtime() -> Result<Runtime, InputError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| InputError::new(format!("cannot use the network: {error}")))
}

pub(super) async fn patiently<T>(work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let stalled = |_| io::Error::other(format!("it stalled for {}s", PATIENCE.as_secs()));
    timeout(PATIENCE, work).await.map_err(stalled)?
}

impl Reader {
    async fn next(&mut self, limit: usize) -> io::Result<Bytes> {
        loop {
            if let Some(body) = self.deframer.next(limit)? {
                return Ok(body);
            }
            let buffer = &mut self.deframer.buffer;
            if buffer.capacity() - buffer.len() < READ_SIZE / 8 {
                buffer.reserve(READ_SIZE);
            }
            if patiently(self.stream.read_buf(buffer)).await? == 0 {
                return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it hung up"));
            }
        }
    }
}

async fn write(stream: &mut WriteHalf<Box<dyn Stream>>, bytes: &[u8]) -> io::Result<()> {
    for piece in bytes.chunks(256 << 10) {
        patiently(stream.write_all(piece)).await?;
    }
    patiently(stream.flush()).await
}

impl Link {
    pub(super) fn new(stream: Box<dyn Stream>) -> Self {
        let (stream, writer) = tokio::io::split(stream);
        Self { reader: Reader { stream, deframer: Deframer::new() }, writer }
    }

    /// Connects to a site, and learns its role.
    pub(super) async fn dial(
        cluster: &Cluster,
        caller: Caller,
        to: SiteId,
    ) -> io::Result<(Self, String)> {
        patiently(async {
            let (host, port) = cluster.address(to);
            let socket = TcpStream::connect((host.as_str(), *port)).await?;
            socket.set_nodelay(true)?;
            let mut link = Self::new(match &cluster.tls {
                Some(tls) => tls.connect(socket, to).await?,
                None => Box::new(socket),
            });
            link.write(&cluster.hello(caller, to).frame()).await?;
            let garbled = |error: io::Error| match error.kind() {
                io::ErrorKind::Other if cluster.tls.is_none() => {
                    io::Error::other(format!("it gave no welcome, and may need `--tls`: {error}"))
                }
                _ => error,
            };
            let (welcome, _): (Welcome, _) = wire::split(&link.greeting().await.map_err(garbled)?)?;
            let role = welcome.map_err(|why| io::Error::other(format!("it refuses: {why}")))?;
            Ok((link, role))
        })
        .await
    }

    pub(super) async fn greeting(&mut self) -> io::Result<Bytes> {
        self.reader.next(LARGEST_HELLO).await
    }

    pub(super) async fn write(&mut self, frames: &[u8]) -> io::Result<()> {
        write(&mut self.writer, frames).await
    }

    /// Carries frames both ways, until the connection fails. Nothing more is read until `take`
    /// has finished with a batch, so a slow receiver slows its sender.
    pub(super) async fn run(
        self,
        queue: &Queue,
        limit: usize,
        mut take: impl AsyncFnMut(Vec<Bytes>) -> io::Result<()>,
    ) -> io::Error {
        let Self { mut reader, mut writer } = self;
        let mut reading = pin!(async {
            loop {
                let mut batch = vec![reader.next(limit).await?];
                while let Some(body) = reader.deframer.next(limit)? {
                    batch.push(body);
                }
                batch.retain(|body| !body.is_empty());
                if !batch.is_empty() {
                    take(batch).await?;
                }
            }
        });
        let mut writing = pin!(async {
            loop {
                let frames = queue.take();
                if !frames.is_empty() {
                    write(&mut writer, &frames).await?;
                } else if timeout(PULSE, queue.filled.notified()).await.is_err() {
                    write(&mut writer, &[0; 4]).await?;
                }
            }
        });
        let either = std::future::poll_fn(|cx| match writing.as_mut().poll(cx) {
            Poll::Pending => reading.as_mut().poll(cx),
            ended => ended,
        });
        let Err(error): io::Result<std::convert::Infallible> = either.await;
        error
    }
}

/// Keeps a connection to a site for ever, and tells `report` the outcome of each attempt.
pub(super) async fn maintain(
    cluster: &Cluster,
    (caller, to): (Caller, SiteId),
    queue: &Queue,
    mut report: impl FnMut(Result<String, String>),
    mut take: impl AsyncFnMut(Vec<Bytes>) -> io::Result<()>,
) {
    let mut pause = SHORTEST_PAUSE;
    loop {
        let error = match Link::dial(cluster, caller, to).await {
            Ok((link, role)) => {
                pause = SHORTEST_PAUSE;
                report(Ok(role));
                link.run(queue, LARGEST_MESSAGE, &mut take).await
            }
            Err(error) => error,
        };
        report(Err(error.to_string()));
        // What was meant for a site that is down is lost, as in the simulator.
        queue.take();
        sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
