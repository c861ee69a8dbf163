//! `--database-url`: where PostgreSQL is, and how the connection is protected.
//!
//! The client library knows neither `verify-full` nor files of certificates, and would fall back to plain text. So
//! those parameters are taken out of the URL here.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::{IpAddr, ToSocketAddrs, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use adsum_model::{root_cause, scrub};
use adsum_transport::{Reloading, is_loopback};
use percent_encoding::percent_decode_str;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Config, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

const DEFAULT_PORT: u16 = 5432;
const FORM: &str =
    "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any / ? @ or % in the password percent-encoded";
const OWN_PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

/// A URL that cannot be used. It is never quoted, since it may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("--database-url cannot be used: {0}")]
pub struct InvalidDatabase(String);

/// A PostgreSQL database.
#[derive(Clone)]
pub struct Database {
    pub(super) config: Config,
    pub(super) tls: DatabaseTls,
    /// There is at least one.
    pub(super) servers: Vec<Server>,
    /// The index of the one that last took a connection.
    pub(super) serving: Arc<AtomicUsize>,
}

/// One of a URL's hosts.
#[derive(Clone)]
pub(super) struct Server {
    pub(super) host: Host,
    /// Its `hostaddr`.
    pub(super) address: Option<IpAddr>,
    pub(super) port: u16,
}

impl Server {
    fn all_of(config: &Config) -> Result<Vec<Self>, String> {
        let addresses = config.get_hostaddrs();
        let ports = config.get_ports();
        let mut hosts = config.get_hosts().to_vec();
        if hosts.is_empty() {
            hosts.extend(addresses.iter().map(|address| Host::Tcp(address.to_string())));
        }
        if ![0, hosts.len()].contains(&addresses.len()) || ![0, 1, hosts.len()].contains(&ports.len()) {
            return Err("it has more or fewer ports or hostaddrs than hosts".into());
        }
        let server = |(index, host)| Self {
            host,
            address: addresses.get(index).copied(),
            port: ports.get(index).or(ports.first()).copied().unwrap_or(DEFAULT_PORT),
        };
        Ok(hosts.into_iter().enumerate().map(server).collect())
    }

    /// `HOST:PORT`.
    fn name(&self) -> String {
        match &self.host {
            Host::Tcp(name) => format!("{name}:{}", self.port),
            Host::Unix(folder) => format!("{}:{}", folder.display(), self.port),
        }
    }
}

/// Each connection is made with the certificates that the files then hold.
#[derive(Clone)]
pub(super) struct DatabaseTls(Arc<Reloading<MakeRustlsConnect>>);

impl MakeTlsConnect<Socket> for DatabaseTls {
    type Stream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;
    type TlsConnect = <MakeRustlsConnect as MakeTlsConnect<Socket>>::TlsConnect;
    type Error = Infallible;

    fn make_tls_connect(&mut self, host: &str) -> Result<Self::TlsConnect, Infallible> {
        MakeTlsConnect::<Socket>::make_tls_connect(&mut self.0.current(), host)
    }
}

impl Database {
    /// Reads a URL, and the files that it names. `password` serves if it has none.
    pub fn new(url: &str, password: Option<&str>) -> Result<Self, InvalidDatabase> {
        let (mut config, own) = parse(url.trim()).map_err(InvalidDatabase)?;
        if let Some(password) = password.filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("adsum");
        }
        let servers = Server::all_of(&config).map_err(InvalidDatabase)?;
        // Of several hosts, only the primary will do.
        if servers.len() > 1 {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }
        let is_remote = |host: &Host| matches!(host, Host::Tcp(name) if !is_loopback(name));
        let is_local =
            !config.get_hosts().iter().any(is_remote) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let secure = match own.get("sslmode").map(String::as_str) {
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            None | Some("allow" | "prefer") => !is_local || own.keys().any(|name| *name != "sslmode"),
            Some(_) => {
                return Err(InvalidDatabase("sslmode is disable, prefer, require, verify-ca or verify-full".into()));
            }
        };
        config.ssl_mode(if secure { SslMode::Require } else { SslMode::Disable });
        let files = Vec::from_iter(own.iter().filter(|(name, _)| secure && **name != "sslmode").map(|it| it.1.into()));
        let tls = Reloading::new(files, move || tls(secure, &own).map(MakeRustlsConnect::new));
        Ok(Self { config, servers, serving: Arc::default(), tls: DatabaseTls(tls.map_err(InvalidDatabase)?.into()) })
    }

    /// `HOST:PORT/DATABASE`, with commas between several hosts.
    pub fn address(&self) -> String {
        let name = self.config.get_dbname().or(self.config.get_user()).unwrap_or_default();
        scrub(&format!("{}/{name}", Vec::from_iter(self.servers.iter().map(Server::name)).join(","))).into()
    }

    /// The address that this host has on the way to it. No packet is sent.
    pub fn own_address(&self) -> Option<IpAddr> {
        let resolve = |server: &Server| match (server.address, &server.host) {
            (Some(address), _) => (address, server.port).to_socket_addrs().ok().map(Vec::from_iter),
            (None, Host::Tcp(name)) => (name.as_str(), server.port).to_socket_addrs().ok().map(Vec::from_iter),
            (None, Host::Unix(_)) => None,
        };
        self.servers.iter().filter_map(resolve).flatten().find_map(|target| {
            let socket = UdpSocket::bind(if target.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).ok()?;
            socket.connect(target).and_then(|()| socket.local_addr()).ok().map(|own| own.ip())
        })
    }
}

type Parameters = HashMap<&'static str, String>;

fn parse(url: &str) -> Result<(Config, Parameters), String> {
    let rest = ["postgres://", "postgresql://"].iter().find_map(|scheme| url.strip_prefix(scheme)).ok_or(FORM)?;
    // Otherwise a part of the password would be taken for the host or the database, and shown in errors.
    let after_credentials = rest.split_once('@').map_or(rest, |(_, after)| after);
    let credentials = &rest[..rest.len() - after_credentials.len()];
    if credentials.contains(['/', '?']) || after_credentials.contains('@') {
        return Err(FORM.into());
    }
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let mut own = Parameters::new();
    let mut others = Vec::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').ok_or("each parameter is written NAME=VALUE")?;
        match OWN_PARAMETERS.into_iter().find(|it| *it == name) {
            Some(name) => drop(own.insert(name, percent_decode_str(value).decode_utf8_lossy().into_owned())),
            None => others.push(pair),
        }
    }
    let config: Config =
        format!("{base}?{}", others.join("&")).parse().map_err(|it| format!("{}; {FORM}", root_cause(&it)))?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(format!("it names no host; {FORM}"));
    }
    Ok((config, own))
}

fn certificates(parameter: &str, path: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let pem = std::fs::read(path).map_err(|error| format!("cannot read its {parameter}, {}: {error}", scrub(path)))?;
    let found = CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>().ok().filter(|it| !it.is_empty());
    found.ok_or_else(|| format!("its {parameter}, {}, holds no PEM certificate", scrub(path)))
}

/// A certificate and its name are always checked.
fn tls(secure: bool, own: &Parameters) -> Result<ClientConfig, String> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|it| it.to_string())?;
    let mut roots = RootCertStore::empty();
    let builder = match own.get("sslrootcert").filter(|path| *path != "system") {
        _ if !secure => return Ok(builder.with_root_certificates(roots).with_no_client_auth()),
        Some(path) => {
            roots.add_parsable_certificates(certificates("sslrootcert", path)?);
            builder.with_root_certificates(roots)
        }
        None => {
            builder.with_platform_verifier().map_err(|error| format!("{error}; name a CA with sslrootcert=FILE"))?
        }
    };
    match (own.get("sslcert"), own.get("sslkey")) {
        (None, None) => Ok(builder.with_no_client_auth()),
        (Some(chain), Some(path)) => {
            // The parser's errors quote the file.
            let key = PrivateKeyDer::from_pem_file(path)
                .map_err(|_| format!("no PEM key can be read from {}", scrub(path)))?;
            let paired = builder.with_client_auth_cert(certificates("sslcert", chain)?, key);
            paired.map_err(|error| format!("its sslcert and sslkey do not go together: {error}"))
        }
        _ => Err("give both sslcert and sslkey, or neither".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_is_for_this_machine_unless_asked_for() {
        for (url, mode) in [
            ("postgres://a@127.0.0.1/b", SslMode::Disable),
            ("postgres://a@%2Frun%2Fpostgresql/b", SslMode::Disable),
            ("postgres://a@localhost/b?sslmode=require", SslMode::Require),
            ("postgres://a@localhost/b?hostaddr=192.0.2.1", SslMode::Require),
            ("postgresql://a@db.test/b", SslMode::Require),
            ("postgres://a@localhost,db.test/b?sslmode=prefer&connect_timeout=3", SslMode::Require),
            ("postgres://a@db.test/b?sslmode=disable", SslMode::Disable),
        ] {
            assert_eq!(Database::new(url, None).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }

    #[test]
    fn an_error_names_its_cause_and_never_the_password() {
        for (url, cause) in [
            ("mysql://a:hunter2@db.test/b", "postgres://"),
            ("postgres://a:hunter/2@db.test/b", "percent-encoded"),
            ("postgres://a:x@hunter2@db.test/b", "percent-encoded"),
            ("postgres://a:x?hunter2@db.test/b", "percent-encoded"),
            ("postgres://a:hunter2@db.test:port/b", "port"),
            ("postgres://a:hunter2@/b", "no host"),
            ("postgres://a:hunter2@db.test/b?sslmode=on", "verify-full"),
            ("postgres://a:hunter2@db.test/b?colour=red", "colour"),
            ("postgres://a:hunter2@db.test/b?sslrootcert=/absent", "/absent"),
            ("postgres://a:hunter2@db.test/b?sslkey=key.pem", "both"),
        ] {
            let error = Database::new(url, None).err().unwrap().to_string();
            assert!(error.contains(cause) && !error.contains("hunter"), "{url}: {error}");
        }
    }

    #[test]
    fn the_password_in_the_url_comes_first() {
        let password = |url| Database::new(url, Some("given")).unwrap().config.get_password().unwrap().to_vec();
        assert_eq!(password("postgres://a:o%2Fwn@localhost/b"), b"o/wn");
        assert_eq!(password("postgres://a@localhost/b"), b"given");
    }
}
