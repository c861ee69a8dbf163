//! `adsum login`, `logout` and `profile`: aggregators that are saved under a name.

use std::io::{IsTerminal, Read};

use adsum_model::api::Token;
use adsum_transport::TokenSource;
use anyhow::{Context, anyhow};
use secrecy::ExposeSecret;
use serde::Serialize;

use super::sso::SsoFlags;
use crate::connection::Connection;
use crate::exit::Exit;
use crate::output::table::{Cell, Table};
use crate::output::{self, Format};
use crate::user_files::{Profile, Profiles};

const DEFAULT_PROFILE: &str = "default";
const MAX_TOKEN_BYTES: u64 = 16 << 10;

#[derive(clap::Args)]
#[command(
    after_help = "The token comes from --token-file or ADSUM_TOKEN, or else is asked for or read from standard input.
With --token-command, the profile keeps the command and no token. With --sso, its token is renewed as it is used.

Examples:
  adsum login https://adsum.example.com --sso
  adsum login https://adsum.example.com --sso --device-code
  adsum login https://adsum.example.com
  adsum login https://adsum.lab.example.com --profile lab --ca-file ca.crt < token
  adsum matrix --profile lab"
)]
pub(crate) struct Login {
    /// The aggregator's URL
    url: Option<String>,
    #[command(flatten)]
    sso: SsoFlags,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum logout
  adsum logout --profile lab")]
pub(crate) struct Logout {
    /// The profile [default: the one in use]
    #[arg(long, env = "ADSUM_PROFILE", value_name = "NAME")]
    profile: Option<String>,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum profile list
  adsum profile use lab
  adsum profile use up")]
pub(crate) struct ProfileArguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = Format::of_a_list(), global = true)]
    output: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the profiles, without their tokens
    List,
    /// Make a profile the one in use
    Use {
        /// Its name; `up` is the `adsum up` that this user last started
        name: String,
    },
}

fn ask_for_token() -> std::io::Result<String> {
    if std::io::stdin().is_terminal() {
        return rpassword::prompt_password("Token: ");
    }
    let mut text = String::new();
    std::io::stdin().take(MAX_TOKEN_BYTES).read_to_string(&mut text).map(|_| text)
}

/// Nothing is saved until the aggregator has accepted the token.
pub(crate) async fn login(Login { url, sso, connection }: Login) -> anyhow::Result<()> {
    let name = connection.profile_name().unwrap_or(DEFAULT_PROFILE).to_owned();
    if name == Profiles::UP || adsum_model::labels::value(&name).is_err() {
        return Err(Exit::usage("name the profile with letters, digits and dashes, and not `up`").into());
    }
    // A file that cannot be read is told of before anyone has signed in.
    Profiles::read()?;
    let connection = connection.address;
    let endpoint = url.or(connection.url()).ok_or(Exit::usage("give the aggregator's URL, as https://HOST[:PORT]"))?;
    let ca_file = connection.ca_file.clone().map(std::path::absolute).transpose()?;
    let mut profile = Profile { endpoint, ca_file, allow_plaintext: connection.allow_plaintext, ..Profile::default() };
    match connection.token()? {
        _ if sso.is_asked_for() => {
            let (issuer, tokens) = sso.sign_in(&profile.open_with(TokenSource::Anonymous)?).await?;
            profile.take_tokens(issuer, tokens);
        }
        Some(TokenSource::Command(_)) => profile.token_command = connection.command().map(String::from),
        Some(given) => profile.token = given.read()?.expose_secret().into(),
        None => {
            let typed = ask_for_token().map_err(|error| anyhow!("cannot read a token: {error}"))?;
            let token = TokenSource::Value(typed.into()).read();
            profile.token = token.map_err(|_| anyhow!("expected one token, and nothing else"))?.expose_secret().into();
        }
    }
    let known: Token = Profile { sso: None, ..profile.clone() }.open()?.get("/v1/tokens/self", &()).await?;
    let who = match (known.grant.role.as_str(), &known.identity) {
        (_, Some(identity)) => {
            let mut roles = Vec::from_iter(identity.grants.iter().map(|it| it.role.as_str()));
            roles.dedup();
            format!("{} ({})", known.name, roles.join(", "))
        }
        (role, None) => role.to_owned(),
    };
    let said = format!("Signed in to {} as {who}, in the profile {name}", profile.endpoint);
    let kept = if profile.token_command.is_some() { "command" } else { "token" };
    let _lock = Profiles::lock()?;
    let mut profiles = Profiles::read()?;
    profiles.saved.insert(name.clone(), profile);
    profiles.current = Some(name);
    output::note(format!("{said}. Its {kept} is in {}.", profiles.write()?.display()));
    Ok(())
}

pub(crate) fn logout(Logout { profile }: Logout) -> anyhow::Result<()> {
    let _lock = Profiles::lock()?;
    let mut profiles = Profiles::read()?;
    let name = profile.or(profiles.current.clone()).context("no profile is in use; name one with --profile")?;
    let forgotten = profiles.saved.remove(&name).ok_or_else(|| profiles.unknown(&name))?;
    profiles.current.take_if(|current| *current == name);
    profiles.write()?;
    let until = if forgotten.sso.is_some() { "it expires" } else { "an admin revokes it" };
    output::note(format!("Forgot the profile {name}. Its token works until {until}."));
    Ok(())
}

#[derive(Serialize)]
struct Listed {
    name: String,
    endpoint: String,
    current: bool,
}

pub(crate) fn profile(ProfileArguments { action, output: format }: ProfileArguments) -> anyhow::Result<()> {
    let _lock = matches!(action, Some(Action::Use { .. })).then(Profiles::lock).transpose()?;
    let mut profiles = Profiles::read()?;
    if let Some(Action::Use { name }) = action {
        let endpoint = profiles.named(&name)?.endpoint;
        profiles.current = Some(name).filter(|name| name != Profiles::UP);
        profiles.write()?;
        output::note(format!("Commands now ask {endpoint}."));
        return Ok(());
    }
    let listed = |name: &str| {
        let current = name == profiles.current.as_deref().unwrap_or(Profiles::UP);
        Some(Listed { name: name.to_owned(), endpoint: profiles.named(name).ok()?.endpoint, current })
    };
    let items = Vec::from_iter(profiles.names().iter().filter_map(|name| listed(name)));
    if items.is_empty() {
        output::note("No profiles. Save one with `adsum login URL`.");
    }
    let row =
        |it: &Listed| vec![Cell::new(&it.name), Cell::or_dash(it.current.then_some("yes")), Cell::new(&it.endpoint)];
    output::print_names(format, items.iter().map(|it| &it.name))?;
    output::print_list(format, &items, || {
        Table::new(["PROFILE", "IN USE", "ENDPOINT"]).with_rows(items.iter().map(row))
    })
}
