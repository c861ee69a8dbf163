//! `adsum login --sso`: a sign-in at one of the aggregator's issuers, in a browser or by device code.

use std::io::IsTerminal;
use std::net::Ipv4Addr;
use std::time::Duration;

use adsum_model::api::{
    AUTHORIZATION_PENDING, Authorization, DeviceAuthorization, NewAuthorization, NewDeviceAuthorization, SLOW_DOWN,
    SsoGrant, SsoProof, SsoProvider, SsoProviderList, SsoTokens,
};
use adsum_model::{first_few, printable, scrub};
use adsum_transport::{Endpoint, EndpointError};
use anyhow::{Context, anyhow, bail, ensure};
use axum::extract::Query;
use axum::http::StatusCode;
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::exit::Exit;
use crate::output;

const BROWSER_DEADLINE: Duration = Duration::from_mins(10);
/// What RFC 8628 adds to the interval.
const SLOWER_BY: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(next_help_heading = "Single sign-on")]
pub(super) struct SsoFlags {
    /// Sign in at your identity provider, in a browser
    #[arg(long)]
    sso: bool,
    /// Sign in on another device, as where this machine has no browser
    #[arg(long, alias = "device")]
    device_code: bool,
    /// The provider's name or URL, if the aggregator has several
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// The browser comes back to http://127.0.0.1:PORT/, which the provider must know
    #[arg(long, value_name = "PORT", default_value_t = 7412)]
    callback_port: u16,
}

/// What an issuer sends a browser back with.
#[derive(Deserialize)]
struct Callback {
    state: Option<String>,
    code: Option<String>,
    iss: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

impl SsoFlags {
    pub(super) fn is_asked_for(&self) -> bool {
        self.sso || self.device_code || self.provider.is_some()
    }

    /// Returns the issuer and its tokens.
    pub(super) async fn sign_in(&self, aggregator: &Endpoint) -> anyhow::Result<(String, SsoTokens)> {
        let provider = self.choose(aggregator.get::<SsoProviderList>("/v1/sso", &()).await?.items)?;
        let tokens = match self.device_code {
            true => by_device_code(aggregator, &provider).await?,
            false => in_a_browser(aggregator, &provider, self.callback_port).await?,
        };
        Ok((provider.issuer, tokens))
    }

    fn choose(&self, mut providers: Vec<SsoProvider>) -> anyhow::Result<SsoProvider> {
        ensure!(
            !providers.is_empty(),
            "this aggregator has no single sign-on; an admin can give an issuer a clientId in --oidc-file"
        );
        let names = first_few(providers.iter().map(|it| scrub(&it.name)));
        providers.retain(|it| {
            self.provider.as_ref().is_none_or(|name| it.name.eq_ignore_ascii_case(name) || it.issuer == *name)
        });
        let [only] = providers.try_into().map_err(|_| Exit::usage(format!("pass --provider with one of {names}")))?;
        Ok(only)
    }
}

async fn exchange(aggregator: &Endpoint, provider: &SsoProvider, grant: SsoGrant) -> Result<SsoTokens, EndpointError> {
    aggregator.post("/v1/sso/token", &SsoProof { issuer: provider.issuer.clone(), grant }).await
}

async fn in_a_browser(aggregator: &Endpoint, provider: &SsoProvider, port: u16) -> anyhow::Result<SsoTokens> {
    let taken =
        |error| anyhow!("cannot listen on port {port}: {error}; pass --device-code, or another --callback-port");
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(taken)?;
    let redirect_uri = format!("http://{}/", listener.local_addr()?);
    let request = NewAuthorization { issuer: provider.issuer.clone(), redirect_uri: redirect_uri.clone() };
    let Authorization { url, state, verifier } = aggregator.post("/v1/sso/authorize", &request).await?;
    output::note(format!("To sign in with {}, open this in a browser on this machine:", scrub(&provider.name)));
    output::note(printable(&url));
    // The opener would run whatever handles another scheme.
    if std::io::stderr().is_terminal() && ["https://", "http://"].iter().any(|it| url.starts_with(it)) {
        let _ = open::that_detached(&url);
    }
    let late =
        |_| anyhow!("no browser came back within ten minutes; if it runs on another machine, pass --device-code");
    let Callback { code, iss, error, error_description, .. } =
        timeout(BROWSER_DEADLINE, await_browser(listener, state)).await.map_err(late)??;
    ensure!(
        iss.is_none_or(|it| it == provider.issuer),
        "the browser came back from another issuer than it was sent to"
    );
    let refusal = || format!("the issuer refused: {}", scrub(&error_description.or(error).unwrap_or_default()));
    let code = code.with_context(refusal)?;
    Ok(exchange(aggregator, provider, SsoGrant::Code { code, verifier, redirect_uri }).await?)
}

/// Any page can send a browser here, so only a request with the sign-in's own state counts.
async fn await_browser(listener: TcpListener, state: String) -> anyhow::Result<Callback> {
    let (sender, mut callbacks) = mpsc::channel(1);
    let answer = async move |Query(callback): Query<Callback>| {
        if callback.state != Some(state) {
            return (StatusCode::BAD_REQUEST, "This is not the sign-in that adsum waits for.");
        }
        let _ = sender.try_send(callback);
        (StatusCode::OK, "You can close this tab. The terminal says how the sign-in went.")
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/", axum::routing::get(answer))).into_future());
    callbacks.recv().await.context("cannot wait for the browser")
}

async fn by_device_code(aggregator: &Endpoint, provider: &SsoProvider) -> anyhow::Result<SsoTokens> {
    let request = NewDeviceAuthorization { issuer: provider.issuer.clone() };
    let DeviceAuthorization { url, user_code, device_code, interval_seconds, expires_in_seconds } =
        aggregator.post("/v1/sso/device", &request).await?;
    let name = scrub(&provider.name);
    let user_code = scrub(&user_code);
    output::note(format!("To sign in with {name}, open this on any device, and confirm the code {user_code}:"));
    output::note(printable(&url));
    let mut interval = Duration::from_secs(interval_seconds.max(1));
    let asking = async {
        loop {
            sleep(interval).await;
            match exchange(aggregator, provider, SsoGrant::Device { code: device_code.clone() }).await {
                Err(EndpointError::Refused(why)) if why.code == AUTHORIZATION_PENDING => {}
                Err(EndpointError::Refused(why)) if why.code == SLOW_DOWN => interval += SLOWER_BY,
                outcome => return outcome,
            }
        }
    };
    match timeout(Duration::from_secs(expires_in_seconds), asking).await {
        Ok(tokens) => Ok(tokens?),
        Err(_) => bail!("the code expired before anyone confirmed it; run this again"),
    }
}
