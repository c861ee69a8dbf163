//! A loopback port that passes connections on, as a load balancer does, and fails as a network does.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;

use crate::background::{Background, block_on};

#[derive(Clone, Default)]
struct RelayState {
    upstreams: Vec<u16>,
    frozen: bool,
    /// Each new connection is cut after this long.
    lifetime: Option<Duration>,
    /// Raising either counter acts on the connections that are open at that moment.
    cuts: u32,
    half_openings: u32,
    /// The next time a client sends this text, it is passed on. The connection is then left half open if `true`, or cut.
    lost_answer: Option<(&'static str, bool)>,
}

/// The relay runs on a thread of its own, until it is dropped.
pub struct Relay {
    pub port: u16,
    state: Arc<watch::Sender<RelayState>>,
    _serving: Background,
}

impl Relay {
    /// Each connection goes to the next of these ports that takes it.
    pub fn before(upstreams: &[u16]) -> Self {
        let state = Arc::new(watch::Sender::new(RelayState { upstreams: upstreams.into(), ..RelayState::default() }));
        let socket = TcpSocket::new_v4().unwrap();
        let shared = state.clone();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let port = socket.local_addr().unwrap().port();
        let listener = block_on(async { socket.listen(4_096).unwrap().into_std().unwrap() });
        let _serving = Background::start(async move || {
            let listener = TcpListener::from_std(listener).unwrap();
            for turn in 0.. {
                tokio::spawn(relay(listener.accept().await.unwrap().0, turn, shared.clone()));
            }
        });
        Self { port, state, _serving }
    }

    /// Changes where new connections go.
    pub fn point_at(&self, upstreams: &[u16]) {
        self.state.send_modify(|it| it.upstreams = upstreams.into());
    }

    /// Closes every connection.
    pub fn cut(&self) {
        self.state.send_modify(|it| it.cuts += 1);
    }

    /// Closes every connection, and each later one after this long.
    pub fn flap(&self, lifetime: Option<Duration>) {
        self.state.send_modify(|it| it.lifetime = lifetime);
        self.cut();
    }

    /// Leaves every connection half open: neither end hears of the other again, until a cut. New ones work.
    pub fn leave_half_open(&self) {
        self.state.send_modify(|it| it.half_openings += 1);
    }

    /// Holds back everything, on old connections and new.
    pub fn freeze(&self, frozen: bool) {
        self.state.send_modify(|it| it.frozen = frozen);
    }

    /// The next client to send `text` gets no answer to it, and its connection is then left half open or cut.
    pub fn lose_the_answer_to(&self, text: &'static str, half_open: bool) {
        self.state.send_modify(|it| it.lost_answer = Some((text, half_open)));
    }

    pub fn has_lost_an_answer(&self) -> bool {
        self.state.borrow().lost_answer.is_none()
    }
}

async fn relay(mut client: TcpStream, turn: usize, state: Arc<watch::Sender<RelayState>>) {
    let RelayState { upstreams, cuts, half_openings, lifetime, .. } = state.borrow().clone();
    let mut server = None;
    for port in upstreams.iter().cycle().skip(turn % upstreams.len().max(1)).take(upstreams.len()) {
        server = TcpStream::connect(("127.0.0.1", *port)).await.ok();
        if server.is_some() {
            break;
        }
    }
    let Some(mut server) = server else { return };
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    let (from_client, to_client) = client.split();
    let (from_server, to_server) = server.split();
    let mut watching = state.subscribe();
    let is_half_open = tokio::select! {
        half_open = carry(from_client, to_server, &state, true) => half_open,
        () = tokio::time::sleep(lifetime.unwrap_or_default()), if lifetime.is_some() => false,
        _ = carry(from_server, to_client, &state, false) => false,
        now = async { watching.wait_for(|it| (it.cuts, it.half_openings) != (cuts, half_openings)).await.unwrap().cuts } => now == cuts,
    };
    if is_half_open {
        let _ = watching.wait_for(|it| it.cuts != cuts).await;
    }
}

/// Copies until `from` hangs up or sends the text whose answer is to be lost. Returns whether to stay half open.
async fn carry(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    state: &watch::Sender<RelayState>,
    is_client: bool,
) -> bool {
    let mut buffer = vec![0; 8 << 10];
    let mut watching = state.subscribe();
    loop {
        let read = from.read(&mut buffer).await.unwrap_or(0);
        let _ = watching.wait_for(|it| !it.frozen).await;
        if read == 0 || to.write_all(&buffer[..read]).await.is_err() {
            return false;
        }
        let mut lost = None;
        state.send_if_modified(|it| {
            lost = it
                .lost_answer
                .take_if(|(text, _)| is_client && buffer[..read].windows(text.len()).any(|it| it == text.as_bytes()));
            false
        });
        if let Some((_, half_open)) = lost {
            return half_open;
        }
    }
}
