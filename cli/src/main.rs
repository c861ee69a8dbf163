//! The one binary: client commands, and the two servers.

mod backup;
mod client;
mod completion;
mod connection;
mod doctor;
mod exit;
mod inspect;
mod kinds;
mod memory;
mod object_files;
mod output;
mod servers;
mod signals;
mod times;
mod user_files;

use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, FromArgMatches, Parser};

/// What runs where in a fleet of Kubernetes clusters, whether it serves, and why not
#[derive(Parser)]
#[command(name = "adsum", version, after_help = "Start with `adsum up`, then `adsum status` in another terminal.")]
enum Command {
    /// Run an aggregator, and a collector for each kubeconfig context, in one process
    #[command(after_help = "Examples:\n  adsum up\n  adsum up --context 'prod-*'\n  adsum up --demo")]
    Up(Box<servers::up::Arguments>),
    /// Print a link that opens the web console, signed in
    #[command(after_help = "Examples:\n  adsum console\n  adsum console --profile prod")]
    Console(connection::Connection),
    /// Show what is wrong, what cannot be seen, and what has lately changed
    Status(client::status::Arguments),
    /// Show each workload in each location
    GetDeployments(client::deployments::Arguments),
    /// Show which version runs where, and what has drifted
    Matrix(client::matrix::Arguments),
    /// Show why a workload is not ready, with its causes grouped across the fleet
    Why(client::why::Arguments),
    /// Show what changed in a workload's pod template, or what differs between two places
    Diff(client::diff::Arguments),
    /// Show each release of Helm, Argo CD or Flux in each location, with its version and its worst member
    #[command(alias = "release")]
    Releases(client::releases::Arguments),
    /// Show where a commit is serving, and where it is stuck
    Where(client::commit::Arguments),
    /// Show the certificate of each host: those at fault first, and then by expiry
    #[command(aliases = ["certificate", "certs"])]
    Certificates(client::certificates::Arguments),
    /// Show what happened to a workload or a location
    History(client::history::Arguments),
    /// Show the alerts that fire or are about to, or try their receivers
    #[command(alias = "alert")]
    Alerts(client::alerts::Arguments),
    /// Keep alerts from firing for some locations or one workload, for a while
    Silence(client::silence::Arguments),
    /// Wait until a workload or a whole release is up in every selected location, and fail early if it will not be
    Wait(Box<client::wait::Arguments>),
    /// Show one workload in depth: its evidence step by step, and its versions, containers and replicas
    #[command(
        after_help = "Examples:\n  adsum describe shop/checkout --location us-1\n  adsum describe checkout -n shop --env prod"
    )]
    Describe(client::describe::Arguments),
    /// Show the runs of a CronJob or a Job
    #[command(after_help = "Examples:\n  adsum runs shop/report\n  adsum runs report -n shop -l region=eu -o wide")]
    Runs(client::describe::Arguments),
    /// List a workload's replicas, as each location's collector sees them now
    #[command(after_help = "Examples:
  adsum replicas shop/checkout --location eu-1
  adsum replicas shop/checkout --env prod -o wide")]
    Replicas(client::describe::Arguments),
    /// Show a replica's log
    Logs(client::session::logs::Arguments),
    /// Run a command in a replica
    Exec(client::session::exec::Arguments),
    /// Open a shell in a replica
    Connect(client::session::exec::Shell),
    /// Forward local ports to a replica
    PortForward(client::session::forward::Arguments),
    /// Show who tried to reach into which replica, and what came of it
    Audit(client::audit::Arguments),
    /// Answer an assistant's questions, over MCP on standard input and output
    #[command(after_help = "Examples:\n  adsum mcp\n  adsum mcp --profile prod")]
    Mcp(connection::Connection),
    /// Judge the output of `kubectl get -o json` or `-o yaml`, with no cluster and no aggregator
    Inspect(inspect::Arguments),
    /// Show each location: its link, the age of its data, and its workloads
    Locations(client::locations::Arguments),
    /// Add a location, label it, or retire it
    Location(client::location::Arguments),
    /// Try each step to the aggregator, and a collector's rights, and name the one that fails
    Doctor(doctor::Arguments),
    /// List and define environments, which are named selectors of locations
    #[command(aliases = ["environment", "environments"])]
    Env(client::environments::Arguments),
    /// Make a fleet file, or check one
    #[command(subcommand)]
    Fleet(client::fleet::Action),
    /// Sign in to an aggregator, and save that as the profile in use
    Login(client::login::Login),
    /// Forget a profile
    Logout(client::login::Logout),
    /// Show which aggregator commands ask, as whom, and with what role and limits
    Whoami(client::whoami::Arguments),
    /// List the profiles, or switch between them
    Profile(client::login::ProfileArguments),
    /// Print a shell's completion script
    #[command(alias = "completions")]
    Completion(completion::Arguments),
    /// Create, list and revoke tokens
    Token(client::tokens::Arguments),
    /// Keep the records, and serve them
    #[command(after_help = "Examples:
  adsum aggregator --data-dir data --fleet-file fleet.yaml
  adsum aggregator --listen 0.0.0.0:7410 --tls-cert tls.crt --tls-key tls.key
  adsum aggregator --database-url postgres://adsum@db.example.com/adsum")]
    Aggregator(servers::aggregator::Arguments),
    /// Copy an aggregator's store while it runs
    Backup(backup::Arguments),
    /// Put a backup into a data folder or a database
    Restore(backup::restore::Arguments),
    /// Report one cluster to an aggregator
    #[command(after_help = "Examples:
  adsum collector --location eu-1 --endpoint https://adsum.example.com --token-file eu-1.token
  adsum collector --dry-run --namespace shop")]
    Collector(servers::collector::Arguments),
}

impl Command {
    async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Up(arguments) => servers::up::run(*arguments).await,
            Self::Console(connection) => client::console::run(connection).await,
            Self::GetDeployments(arguments) => client::deployments::run(arguments).await,
            Self::Describe(arguments) => client::describe::describe(arguments).await,
            Self::Runs(arguments) => client::describe::runs(arguments).await,
            Self::Replicas(arguments) => client::replicas::run(arguments).await,
            Self::Logs(arguments) => client::session::logs::run(arguments).await,
            Self::Exec(arguments) => Ok(client::session::exec::exec(arguments).await?),
            Self::Connect(arguments) => Ok(client::session::exec::connect(arguments).await?),
            Self::PortForward(arguments) => client::session::forward::run(arguments).await,
            Self::Audit(arguments) => client::audit::run(arguments).await,
            Self::Mcp(connection) => client::mcp::run(connection).await,
            Self::Inspect(arguments) => inspect::run(arguments),
            Self::Locations(arguments) => client::locations::run(arguments).await,
            Self::Matrix(arguments) => client::matrix::run(arguments).await,
            Self::Status(arguments) => client::status::run(arguments).await,
            Self::Diff(arguments) => client::diff::run(arguments).await,
            Self::Why(arguments) => client::why::run(arguments).await,
            Self::Releases(arguments) => client::releases::run(arguments).await,
            Self::Where(arguments) => client::commit::run(arguments).await,
            Self::Certificates(arguments) => client::certificates::run(arguments).await,
            Self::History(arguments) => client::history::run(arguments).await,
            Self::Alerts(arguments) => client::alerts::run(arguments).await,
            Self::Silence(arguments) => client::silence::run(arguments).await,
            Self::Wait(arguments) => Ok(client::wait::run(*arguments).await?),
            Self::Location(arguments) => client::location::run(arguments).await,
            Self::Doctor(arguments) => doctor::run(arguments).await,
            Self::Env(arguments) => client::environments::run(arguments).await,
            Self::Fleet(action) => client::fleet::run(action).await,
            Self::Login(arguments) => client::login::login(arguments).await,
            Self::Logout(arguments) => client::login::logout(arguments),
            Self::Whoami(arguments) => client::whoami::run(arguments).await,
            Self::Profile(arguments) => client::login::profile(arguments),
            Self::Completion(arguments) => completion::run(arguments, Self::command()).await,
            Self::Token(arguments) => client::tokens::run(arguments).await,
            Self::Aggregator(arguments) => servers::aggregator::run(arguments).await,
            Self::Backup(arguments) => backup::run(arguments).await,
            Self::Restore(arguments) => backup::restore::run(arguments).await,
            Self::Collector(arguments) => servers::collector::run(arguments).await,
        }
    }
}

/// Gives each action of a command those of the command's examples that are about it.
fn with_examples() -> clap::Command {
    Command::command().mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        let help = command.get_after_help().map(ToString::to_string);
        command.mut_subcommands(|action| {
            let words = format!("adsum {name} {}", action.get_name());
            let own = help.iter().flat_map(|help| help.lines()).filter(|line| line.contains(&words));
            action.after_help(Vec::from_iter(std::iter::once("Examples:").chain(own)).join("\n"))
        })
    })
}

/// The parser quotes a stray argument, and a URL may hold a secret.
fn without_url(mut error: clap::Error) -> clap::Error {
    if error.get(ContextKind::InvalidArg).is_some_and(|stray| stray.to_string().contains("://")) {
        let tip = "the URL is not shown, since it may hold a secret; to give several, repeat the flag";
        error.insert(ContextKind::InvalidArg, ContextValue::String("URL".into()));
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

/// For mistakes that the parser's own message does not help with.
fn with_tip(mut error: clap::Error) -> clap::Error {
    let said = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let tip = if said(ContextKind::InvalidArg).starts_with("--by ") && said(ContextKind::SuggestedValue).is_empty() {
        "to group by a label, define an environment for each of its values with `adsum env set`"
    } else if said(ContextKind::InvalidSubcommand) == "list" && said(ContextKind::Usage).contains("adsum location") {
        "`adsum locations` lists them"
    } else {
        return error;
    };
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}

fn main() -> ExitCode {
    let parsed = with_examples().try_get_matches().and_then(|matches| Command::from_arg_matches(&matches));
    let command = parsed.unwrap_or_else(|error| with_tip(without_url(error)).exit());
    if matches!(command, Command::Collector(_) | Command::Inspect(_)) {
        memory::release_memory_at_once();
    }
    let mut runtime = match command {
        Command::Up(_) | Command::Aggregator(_) => tokio::runtime::Builder::new_multi_thread(),
        // A collector on a node with a hundred cores should not have a hundred threads.
        _ => {
            memory::use_small_pages();
            tokio::runtime::Builder::new_current_thread()
        }
    };
    let outcome = runtime.enable_all().build().map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(command.run());
        // Dropping the tasks ends any credential plugin. A name lookup that hangs is not waited for.
        runtime.shutdown_timeout(std::time::Duration::from_secs(1));
        outcome
    });
    outcome.map_or_else(|error| exit::report(&error), |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_examples_and_each_of_them_parses() {
        for command in with_examples().get_subcommands().flat_map(|it| it.get_subcommands().chain([it])) {
            let help = command
                .get_after_help()
                .unwrap_or_else(|| panic!("{} has no examples", command.get_name()))
                .to_string();
            let lines = help.split_once("Examples:").unwrap().1.lines().filter_map(|line| line.split_once("adsum "));
            assert!(help.contains(command.get_name()), "{help}");
            for (_, line) in lines {
                let line =
                    line.split(' ').take_while(|word| !["|", ">", "<"].contains(word)).collect::<Vec<_>>().join(" ");
                let parts = line.trim_end_matches(')').split('\'').enumerate();
                let words = parts
                    .flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
                if let Err(error) = Command::try_parse_from(std::iter::once("adsum").chain(words)) {
                    panic!("adsum {line}: {error}");
                }
            }
        }
    }

    #[test]
    fn every_server_flag_has_its_variable() {
        let command = Command::command();
        command.clone().debug_assert();
        for server in ["up", "aggregator", "collector"] {
            for flag in command.find_subcommand(server).unwrap().get_arguments() {
                let expected = format!("ADSUM_{}", flag.get_long().unwrap().to_uppercase().replace('-', "_"));
                assert_eq!(flag.get_env().and_then(|name| name.to_str()), Some(expected.as_str()));
            }
        }
    }
}
