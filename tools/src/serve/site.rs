//! Puts a served site together, and runs it until it is stopped or fails.

use std::io::{self, Write};
use std::path::Path;
use std::rc::Rc;
use std::sync::mpsc;

use actix::{Actor, Addr, System};
use backstay_actors::SiteId;
use backstay_actors::serve::Input;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::spawn_local;

use super::host::{Host, Mail};
use super::link::{self, Queue};
use super::outlet::Effects;
use super::store::{Batch, Store};
use super::trace::Tracer;
use super::wire::Caller;
use super::{Address, Cluster, entropy, listener, spell};
use crate::output::printable;
use crate::{InputError, Plan};

pub(crate) struct Options<'a> {
    pub(crate) site: SiteId,
    pub(crate) data: &'a Path,
    pub(crate) listen: Option<Address>,
    pub(crate) trace: Option<&'a Path>,
    /// Whether to stop at the end of stdin, which comes however the parent process ends.
    pub(crate) is_attached: bool,
}

pub(crate) fn serve(plan: &Plan, cluster: Cluster, options: &Options) -> Result<(), InputError> {
    let (cluster, own) = (Rc::new(cluster), options.site);
    let name = cluster.roster.name(own);
    let stops = |why: String| InputError::new(format!("{name} stops: {why}"));
    let address = options.listen.as_ref().unwrap_or(cluster.address(own));
    cluster.permit(address)?;
    let (store, records) = Store::open(options.data, &cluster, own)?;
    let tracer = options.trace.map(|folder| Tracer::create(folder, &cluster.file_stem(own)));

    let (disk, batches) = mpsc::channel();
    let mut effects = Effects::new(cluster.clone(), own, disk, tracer.transpose()?);
    let mut process = plan.process(own, entropy());
    process.handle(effects.begin(0), Input::Start(&[records]), &mut effects).map_err(|error| {
        stops(format!("cannot start from the store in {}: {error}", options.data.display()))
    })?;

    let runtime = link::runtime()?;
    let (outcome, writer) = System::with_tokio_rt(|| runtime).block_on(async {
        let socket = TcpListener::bind((address.0.as_str(), address.1)).await.map_err(|error| {
            stops(format!("cannot listen on {}: {error}", spell(address)))
                .hint("give the site another `address`, or pass `--listen`")
        })?;
        for (peer, queue) in cluster.sites().zip(&effects.peers).filter(|it| it.0 != own) {
            spawn_local(call(cluster.clone(), own, peer, queue.clone()));
        }
        let (ending, ended) = oneshot::channel();
        let host = Host::new(process, effects, ending).start();
        let mailbox = host.clone();
        let writer = std::thread::spawn(move || write(store, &batches, &mailbox));
        stop_on_request(&host, options.is_attached).map_err(|error| stops(error.to_string()))?;
        spawn_local(listener::listen(socket, cluster.clone(), own, host));
        let _ = writeln!(io::stdout(), "{name} listens on {}", spell(address));
        Ok::<_, InputError>((ended.await, writer))
    })?;
    // The actor has gone with its system, so the writer ends when it has written all that it has.
    let written = writer.join().unwrap_or_else(|_| Err("the store panicked".into()));
    outcome.unwrap_or_else(|_| Err("a handler panicked".into())).and(written).map_err(stops)
}

/// Group commit: all the batches that gather during one sync share the next.
fn write(
    mut store: Store,
    batches: &mpsc::Receiver<Batch>,
    host: &Addr<Host>,
) -> Result<(), String> {
    while let Ok(mut batch) = batches.recv() {
        let (mut count, mut bytes) = (1, batch.bytes.len());
        for later in batches.try_iter() {
            (count, bytes) = (count + 1, bytes + later.bytes.len());
            batch.absorb(later);
        }
        let started = std::time::Instant::now();
        store.commit(&batch).inspect_err(|why| host.do_send(Mail::Stop(Err(why.clone()))))?;
        host.do_send(Mail::Committed(count, bytes));
        tracing::trace!(bytes, micros = started.elapsed().as_micros(), "synced");
    }
    Ok(())
}

async fn call(cluster: Rc<Cluster>, own: SiteId, peer: SiteId, queue: Rc<Queue>) {
    let [name, other] = [own, peer].map(|site| cluster.roster.name(site));
    let mut last = None;
    let report = |outcome: Result<String, String>| {
        let trouble = outcome.err();
        match (last.replace(trouble.clone()), trouble) {
            (Some(before), now) if before == now => {}
            (_, None) => tracing::info!("{name} reaches {other}"),
            (_, Some(why)) => tracing::info!("{name} cannot reach {other}: {}", printable(&why)),
        }
    };
    let caller = Caller::Site { id: own, config: cluster.config };
    link::maintain(&cluster, (caller, peer), &queue, report, async |_| Ok(())).await;
}

fn stop_on_request(host: &Addr<Host>, is_attached: bool) -> io::Result<()> {
    let stopper = || {
        let host = host.clone();
        move || host.do_send(Mail::Stop(Ok(())))
    };
    ctrlc::set_handler(stopper()).map_err(io::Error::other)?;
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let (mut terminate, stop) = (signal(SignalKind::terminate())?, stopper());
        spawn_local(async move { terminate.recv().await.inspect(|()| stop()) });
    }
    if is_attached {
        let stop = stopper();
        std::thread::spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            stop();
        });
    }
    Ok(())
}
