//! The one binary: client commands, and the two servers.

mod client;
mod inspect;
mod local;
mod output;
mod servers;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// What runs where in a fleet of Kubernetes clusters, whether it serves, and why not
#[derive(Parser)]
#[command(
    name = "adsum",
    version,
    after_help = "Start with `adsum up`, then `adsum get-deployments` in another terminal."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run an aggregator, and a collector for each kubeconfig context, in one process
    Up(servers::up::Arguments),
    /// Show each workload in each location
    GetDeployments(client::deployments::Arguments),
    /// Show one workload in depth: its evidence step by step, and its versions, containers and replicas
    Describe(client::describe::Arguments),
    /// Show the runs of a cron workload
    Runs(client::describe::Arguments),
    /// Judge the output of `kubectl get -o json` or `-o yaml`, with no cluster and no aggregator
    Inspect(inspect::Arguments),
    /// Show each location: its link, the age of its data, and its workloads
    Locations(client::locations::Arguments),
    /// Create, list and revoke tokens
    Token(client::tokens::Arguments),
    /// Keep the records, and serve them
    Aggregator(servers::aggregator::Arguments),
    /// Report one cluster to an aggregator
    Collector(servers::collector::Arguments),
}

impl Command {
    async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Up(arguments) => servers::up::run(arguments).await,
            Self::GetDeployments(arguments) => client::deployments::run(arguments).await,
            Self::Describe(arguments) => client::describe::describe(arguments).await,
            Self::Runs(arguments) => client::describe::runs(arguments).await,
            Self::Inspect(arguments) => inspect::run(arguments),
            Self::Locations(arguments) => client::locations::run(arguments).await,
            Self::Token(arguments) => client::tokens::run(arguments).await,
            Self::Aggregator(arguments) => servers::aggregator::run(arguments).await,
            Self::Collector(arguments) => servers::collector::run(arguments).await,
        }
    }
}

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let mut runtime = match command {
        Command::Up(_) | Command::Aggregator(_) => tokio::runtime::Builder::new_multi_thread(),
        // A collector on a node with a hundred cores should not have a hundred threads.
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let outcome = runtime.enable_all().build().map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(command.run());
        // Dropping the tasks ends any credential plugin. A name lookup that hangs is not waited for.
        runtime.shutdown_timeout(std::time::Duration::from_secs(1));
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.downcast_ref().is_some_and(|it: &std::io::Error| it.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "adsum: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Waits for Ctrl-C or SIGTERM.
async fn interrupted() -> std::io::Result<()> {
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    tokio::select! {
        interrupt = tokio::signal::ctrl_c() => interrupt,
        _ = terminate.recv() => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_server_flag_has_its_variable() {
        let command = Arguments::command();
        command.clone().debug_assert();
        for server in ["up", "aggregator", "collector"] {
            for flag in command.find_subcommand(server).unwrap().get_arguments() {
                let expected = format!("ADSUM_{}", flag.get_long().unwrap().to_uppercase().replace('-', "_"));
                assert_eq!(flag.get_env().and_then(|name| name.to_str()), Some(expected.as_str()));
            }
        }
    }
}
