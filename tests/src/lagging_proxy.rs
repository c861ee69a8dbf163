//! A proxy to a real API server on which watches can be held back, while every other request goes through.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};

use serde_json::json;

use crate::lab::{Cluster, kubeconfig};
use crate::process::Process;

#[derive(Default)]
struct Shared {
    /// Watches whose request has this text get no further while it is set.
    held: Mutex<Option<&'static str>>,
    opened: Condvar,
    reads_by_name: AtomicUsize,
    closing: AtomicBool,
}

pub struct LaggingProxy {
    shared: Arc<Shared>,
    port: u16,
    /// `kubectl proxy` ends TLS, so that requests can be told apart.
    _kubectl_proxy: Process,
}

impl LaggingProxy {
    pub fn before(cluster: &Cluster) -> Self {
        let mut command = Command::new(cluster.program("kubectl"));
        command.args(["--kubeconfig", &cluster.kubeconfig, "proxy", "--port", "0"]);
        let proxy = Process::start(command);
        let upstream = proxy.await_output("Starting to serve on ");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let lag = Self { shared: Arc::default(), port: listener.local_addr().unwrap().port(), _kubectl_proxy: proxy };
        let shared = lag.shared.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.closing.load(Ordering::SeqCst)) {
                relay(client, TcpStream::connect(&upstream).unwrap(), shared.clone());
            }
        });
        lag
    }

    pub fn kubeconfig(&self) -> String {
        let text = kubeconfig(&[("lagging", json!({"server": format!("http://127.0.0.1:{}", self.port)}), json!({}))]);
        text.replacen('{', r#"{"current-context":"lagging","#, 1)
    }

    /// Holds back the watches of one resource, or with `""` of all.
    pub fn hold(&self, resource: &'static str) {
        *self.shared.held.lock().unwrap() = Some(resource);
    }

    pub fn release(&self) {
        *self.shared.held.lock().unwrap() = None;
        self.shared.opened.notify_all();
    }

    /// How many times one object has been asked for.
    pub fn reads_by_name(&self) -> usize {
        self.shared.reads_by_name.load(Ordering::SeqCst)
    }
}

impl Drop for LaggingProxy {
    fn drop(&mut self) {
        self.shared.closing.store(true, Ordering::SeqCst);
        self.release();
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

fn relay(client: TcpStream, server: TcpStream, shared: Arc<Shared>) {
    let request = Arc::new(Mutex::new(String::new()));
    let asked = request.clone();
    let counter = shared.clone();
    pump(client.try_clone().unwrap(), server.try_clone().unwrap(), move |bytes| {
        let text = String::from_utf8_lossy(bytes).into_owned();
        counter.reads_by_name.fetch_add(text.contains("metadata.name").into(), Ordering::SeqCst);
        *asked.lock().unwrap() = text;
    });
    pump(server, client, move |_| {
        let request = request.lock().unwrap().clone();
        let is_held = |held: &mut Option<&str>| held.is_some_and(|it| request.contains(&format!("{it}?watch=true")));
        drop(shared.opened.wait_while(shared.held.lock().unwrap(), is_held));
    });
}

fn pump(mut from: TcpStream, mut to: TcpStream, before_each: impl Fn(&[u8]) + Send + 'static) {
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || {
        let mut buffer = [0; 16 << 10];
        while let Ok(read @ 1..) = from.read(&mut buffer) {
            before_each(&buffer[..read]);
            if to.write_all(&buffer[..read]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}
