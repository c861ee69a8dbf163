//! `adsum port-forward`. Each connection is a session, and one more stands for the command itself, so that a revoked
//! token or a lost location ends it even while nobody is connected.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::link::Refusal;
use adsum_model::session::{Action, ChosenReplica, code};
use adsum_transport::CHUNK_BYTES;
use anyhow::anyhow;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::half_closed::HalfClosed;
use super::{IfSeveral, ReplicaFlags, ResolvedTarget, SessionEvent};
use crate::connection::Connection;
use crate::output::{self, say};

/// After any other failure of one connection, the next may well work.
const FATAL_CODES: [&str; 3] = [code::FORBIDDEN, code::TOKEN_REVOKED, code::NOT_ALLOWED];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum port-forward shop/checkout --location eu-1 8080:80
  adsum port-forward shop/db --location eu-1 --replica db-0 5432 :9187")]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: ReplicaFlags,
    /// A port, LOCAL:REMOTE, or :REMOTE for any free local port
    #[arg(value_name = "PORTS", required = true)]
    ports: Vec<Mapping>,
    /// The address to listen on. Whoever can reach it gets through with your token
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    address: IpAddr,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Mapping {
    local: u16,
    remote: u16,
}

impl FromStr for Mapping {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (local, remote) = text.split_once(':').unwrap_or((text, text));
        let local = if local.is_empty() { Some(0) } else { local.parse().ok() };
        let ports = local.zip(remote.parse().ok().filter(|port| *port > 0));
        let (local, remote) = ports.ok_or("write 80, 8080:80 or :80, with ports from 1 to 65535")?;
        Ok(Self { local, remote })
    }
}

pub(crate) async fn run(Arguments { target, ports, address, connection }: Arguments) -> anyhow::Result<()> {
    let target = target.resolve(None, connection, IfSeveral::Refuse).await?;
    let mut listeners = Vec::new();
    for Mapping { local, remote } in &ports {
        let address = SocketAddr::new(address, *local);
        let listener = TcpListener::bind(address).await;
        let fix = format!("choose another local port, or write :{remote} for any");
        listeners.push((listener.map_err(|error| anyhow!("cannot listen on {address}: {error}; {fix}"))?, *remote));
    }
    let remote = Vec::from_iter(ports.iter().map(|mapping| mapping.remote));
    let (mut last, _input, mut control) = target.open(Action::PortForward { ports: remote }).await?;
    output::note(format!("To {}", target.describe(&last)));

    let mut tasks = JoinSet::new();
    let (arrive, mut arrivals) = mpsc::channel(1);
    let (reach, mut reached) = mpsc::channel(16);
    for (listener, remote) in listeners {
        say(format!("Forwarding from {} -> {remote}", listener.local_addr()?));
        tasks.spawn(accept(listener, remote, arrive.clone()));
    }
    let half_closed = Arc::new(HalfClosed::default());
    let mut interrupted = std::pin::pin!(crate::signals::interrupted());
    loop {
        tokio::select! {
            Some((socket, port)) = arrivals.recv() => drop(tasks.spawn(carry(target.clone(), port, socket, reach.clone(), half_closed.clone()))),
            Some(chosen) = reached.recv() => if chosen.replica != last.replica {
                output::note(format!("Now to {}", target.describe(&chosen)));
                last = chosen;
            },
            Some(ended) = tasks.join_next() => match ended? {
                Ok(()) => {}
                Err(why) if FATAL_CODES.contains(&why.code.as_str()) => return Err(why.into()),
                Err(why) => output::note(format!("adsum: {why}")),
            },
            ended = control.next() => drop(ended?),
            interrupted = &mut interrupted => return Ok(interrupted?),
        }
    }
}

async fn accept(listener: TcpListener, port: u16, arrive: mpsc::Sender<(TcpStream, u16)>) -> Result<(), Refusal> {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                // However it ends but by completing, a reset tells the local program that it may not have had all.
                let _ = socket.set_zero_linger();
                let _ = arrive.send((socket, port)).await;
            }
            Err(error) => {
                output::note(format!("adsum: cannot accept a connection: {error}"));
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

/// The socket is closed cleanly only if the replica closed its end. In every other case it is reset.
async fn carry(
    target: ResolvedTarget,
    port: u16,
    mut socket: TcpStream,
    reach: mpsc::Sender<ChosenReplica>,
    half_closed: Arc<HalfClosed>,
) -> Result<(), Refusal> {
    let _ = socket.set_nodelay(true);
    let (chosen, input, mut output) = loop {
        match target.open(Action::Connection { port }).await {
            Err(why) if why.code == code::TOO_MANY_SESSIONS && half_closed.make_room().await => {}
            opened => break opened?,
        }
    };
    let _ = reach.send(chosen).await;
    let (mut reader, mut writer) = socket.split();
    let (ending, mut ended) = watch::channel(false);
    // The end of input is not passed on: a pod cannot be told of it, and the wait for its answer is kept here.
    let sending = async {
        let mut buffer = vec![0; CHUNK_BYTES];
        while let length @ 1.. = reader.read(&mut buffer).await? {
            input.send(&buffer[..length]).await;
        }
        ending.send_replace(true);
        std::io::Result::Ok(())
    };
    let receiving = async {
        loop {
            let given_up = async {
                let _ = ended.wait_for(|ended| *ended).await;
                half_closed.wait().await;
            };
            let event = tokio::select! {
                biased;
                event = output.next() => event?,
                () = given_up => return Ok(false),
            };
            let SessionEvent::Data(_, data) = event else { return Ok::<_, Refusal>(true) };
            if writer.write_all(&data).await.is_err() {
                return Ok(false);
            }
        }
    };
    let is_complete = tokio::select! {
        ended = receiving => ended?,
        Err(_) = sending => false,
    };
    if is_complete {
        #[expect(deprecated, reason = "only a linger above zero blocks")]
        let _ = socket.set_linger(None);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_are_written_as_for_kubectl() {
        let read = |text: &str| text.parse().ok().map(|Mapping { local, remote }| (local, remote));
        assert_eq!(["80", "8080:80", ":80"].map(read), [(80, 80), (8080, 80), (0, 80)].map(Some));
        assert_eq!(["", ":", "0", "80:", "http", "1:2:3", "70000"].map(read), [None; 7]);
    }
}
