//! The flags that let several aggregators share PostgreSQL.

use std::net::SocketAddr;

use adsum_aggregator::Database;

use crate::exit::Exit;
use crate::output::say;

/// The URL is taken as a plain string and checked afterwards, since the parser quotes a value that it refuses.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Several aggregators")]
pub(super) struct PostgresFlags {
    /// Keep the store in this PostgreSQL database, and not in --data-dir: postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, env = "ADSUM_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database_url: Option<String>,
    /// Where the other aggregators reach this one [default: the address that it listens on, or else the one from which
    /// it reaches the database]
    #[arg(long, env = "ADSUM_ADVERTISE_ADDRESS", value_name = "HOST:PORT", requires = "database_url", value_parser = authority)]
    advertise_address: Option<String>,
}

fn authority(text: &str) -> Result<String, &'static str> {
    let has_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok_and(|port| port > 0));
    let is_bare = !text.contains('/') && adsum_transport::base_url(&format!("http://{text}")).is_some();
    let is_anywhere = text.parse::<SocketAddr>().is_ok_and(|address| address.ip().is_unspecified());
    (has_port && is_bare && !is_anywhere)
        .then(|| text.to_owned())
        .ok_or("write this aggregator's own host and port, such as 10.0.0.7:7410")
}

impl PostgresFlags {
    /// The database, and the address to advertise.
    pub(super) fn settings(self, mut listening: SocketAddr) -> Result<Option<(Database, String)>, Exit> {
        let Some(url) = self.database_url else { return Ok(None) };
        let database = Database::new(&url, std::env::var("PGPASSWORD").ok().as_deref());
        let database = database.map_err(|why| Exit::usage(why.to_string()))?;
        if self.advertise_address.is_none() && listening.ip().is_unspecified() {
            let own = database.own_address().filter(|own| own.is_ipv4() || listening.is_ipv6());
            listening.set_ip(own.unwrap_or([127, 0, 0, 1].into()));
            if listening.ip().is_loopback() {
                tracing::warn!("aggregators on other hosts will not reach this one; pass --advertise-address");
            }
        }
        let address = self.advertise_address.unwrap_or_else(|| listening.to_string());
        let store = database.address();
        say(format!("The store is PostgreSQL at {store}; other aggregators reach this one at {address}"));
        Ok(Some((database, address)))
    }
}
