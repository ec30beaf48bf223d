//! Takes a site's connections, and refuses those that it should not have.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::Addr;
use backstay_actors::SiteId;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::task::{JoinHandle, spawn_local};

use super::host::{Host, Mail};
use super::link::{Link, Queue, patiently};
use super::wire::{self, Caller, Hello, LARGEST_MESSAGE, LARGEST_REQUEST, Welcome};
use super::{Cluster, tls};

/// One more than this closes the oldest, so that silent callers cannot keep others out.
const MOST_HANDSHAKES: usize = 128;
const MOST_CLIENT_PROCESSES: usize = 256;
const CLIENT_QUEUE_BYTES: usize = 1 << 20;

struct Door {
    cluster: Rc<Cluster>,
    own: SiteId,
    host: Addr<Host>,
    client_places: Arc<Semaphore>,
    /// A site's new connection replaces its old one.
    peers: RefCell<BTreeMap<SiteId, JoinHandle<()>>>,
}

pub(super) async fn listen(
    listener: TcpListener,
    cluster: Rc<Cluster>,
    own: SiteId,
    host: Addr<Host>,
) {
    let client_places = Arc::new(Semaphore::new(MOST_CLIENT_PROCESSES));
    let door = Rc::new(Door { cluster, own, host, client_places, peers: RefCell::default() });
    let mut handshakes = VecDeque::<JoinHandle<()>>::new();
    loop {
        let (socket, from) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!("cannot take a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        handshakes.retain(|handshake| !handshake.is_finished());
        if handshakes.len() >= MOST_HANDSHAKES {
            handshakes.pop_front().inspect(|oldest| oldest.abort());
        }
        let door = door.clone();
        handshakes.push_back(spawn_local(async move {
            let name = door.cluster.roster.name(own);
            let (link, caller, queue, place) = match patiently(door.greet(socket)).await {
                Ok(greeted) => greeted,
                Err(error) => return tracing::warn!("{name} refuses {from}: {error}"),
            };
            let host = door.host.clone();
            let carrying = spawn_local(async move {
                let error = carry(link, caller, &queue, &host).await;
                drop(place);
                match error.kind() {
                    ErrorKind::Other => tracing::warn!("{name} drops {from}: {error}"),
                    _ => tracing::debug!("{name} loses {from}: {error}"),
                }
            });
            if let Caller::Site { id, .. } = caller {
                door.peers.borrow_mut().insert(id, carrying).inspect(|old| old.abort());
            }
        }));
        // Lets the handshake begin, so that a burst of callers cannot push out a prompt one.
        tokio::task::yield_now().await;
    }
}

async fn carry(link: Link, caller: Caller, queue: &Queue, host: &Addr<Host>) -> io::Error {
    let limit = match caller {
        Caller::Site { .. } => LARGEST_MESSAGE,
        Caller::Clients(_) => LARGEST_REQUEST,
    };
    let take = async |bodies| {
        let (taken, outcome) = oneshot::channel();
        host.do_send(Mail::Frames(caller, bodies, taken));
        outcome.await.unwrap_or_else(|_| Err(ErrorKind::BrokenPipe.into()))
    };
    link.run(queue, limit, take).await
}

impl Door {
    async fn greet(
        &self,
        socket: TcpStream,
    ) -> io::Result<(Link, Caller, Arc<Queue>, Option<OwnedSemaphorePermit>)> {
        socket.set_nodelay(true)?;
        let (stream, certificate) = match &self.cluster.tls {
            Some(tls) => tls.accept(socket).await?,
            None => (Box::new(socket) as _, None),
        };
        let mut link = Link::new(stream);
        let hello = Hello::parse(&link.greeting().await?);
        let admitted = hello.and_then(|hello| self.admit(&hello, certificate.as_ref()));
        let mut frame = Vec::new();
        let (caller, place) = match admitted {
            Ok(admitted) => admitted,
            Err(why) => {
                wire::append(&mut frame, &Welcome::Err(why.clone()), &[]);
                link.write(&frame).await?;
                return Err(io::Error::other(why));
            }
        };
        let queue = Arc::new(Queue::new(CLIENT_QUEUE_BYTES));
        let (tell, role) = oneshot::channel();
        self.host.do_send(Mail::Joined(caller, Arc::downgrade(&queue), tell));
        wire::append(&mut frame, &Welcome::Ok(role.await.unwrap_or_default().into()), &[]);
        link.write(&frame).await?;
        Ok((link, caller, queue, place))
    }

    fn admit(
        &self,
        hello: &Hello,
        certificate: Option<&tls::Certificate>,
    ) -> Result<(Caller, Option<OwnedSemaphorePermit>), String> {
        let Cluster { name, protocol, members, config, roster, tls, .. } = &*self.cluster;
        let why = match hello.caller {
            _ if hello.protocol != *protocol => {
                format!("the site runs {protocol:?}, not {:.100?}", hello.protocol)
            }
            _ if hello.cluster != *name => {
                format!("the site is in the cluster {name:?}, not {:.100?}", hello.cluster)
            }
            _ if hello.members != *members => "the site's scenario lists other sites".into(),
            _ if hello.to != self.own => format!("this address is {}'s", roster.name(self.own)),
            Caller::Site { id, .. } if id.0 >= roster.sites() || id == self.own => {
                "the caller is none of the other sites".into()
            }
            Caller::Site { config: theirs, .. } if theirs != *config => {
                "the site's scenario has another `config` or number of `keys`".into()
            }
            Caller::Site { id, .. }
                if tls.is_some() && !certificate.is_some_and(|it| tls::is_of(it, id)) =>
            {
                format!("the caller's certificate is not {}'s", roster.name(id))
            }
            Caller::Site { .. } => return Ok((hello.caller, None)),
            Caller::Clients(_) => match self.client_places.clone().try_acquire_owned() {
                Ok(place) => return Ok((hello.caller, Some(place))),
                Err(_) => format!("the site has its limit of {MOST_CLIENT_PROCESSES} connections"),
            },
        };
        Err(why)
    }
}
