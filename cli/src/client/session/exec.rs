//! `adsum exec` and `adsum connect`.

use std::convert::Infallible;
use std::io::IsTerminal;

use adsum_model::Text;
use adsum_model::session::{Action, Exec, TerminalSize, ToReplica};
use anyhow::anyhow;
use crossterm::terminal;
use tokio::signal::unix::{SignalKind, signal};

use super::{IfSeveral, Input, ReplicaFlags, stdio};
use crate::connection::Connection;
use crate::exit::{Exit, is_broken_pipe};
use crate::output;

/// The exit code when adsum itself fails, as with `env` and `timeout`, so that a script can tell it from the command's.
const OWN_FAILURE: u8 = 125;
/// What a shell reports of a program that SIGPIPE has ended.
const BROKEN_PIPE: u8 = 141;

#[derive(clap::Args)]
struct ExecFlags {
    #[command(flatten)]
    target: ReplicaFlags,
    /// This container [default: the workload's first]
    #[arg(short, long, value_name = "NAME", help_heading = "Selecting")]
    container: Option<Text>,
    /// Do not say which replica was chosen
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
#[command(
    after_help = "It exits with the command's code, or with 125 if the command could not be run or followed to its end.

Examples:
  adsum exec shop/checkout --location eu-1 -- cat /etc/os-release
  adsum exec shop/checkout --location eu-1 --version 2.3.9 -it -- top
  adsum exec shop/db --location eu-1 --replica db-0 -i -- psql < fix.sql"
)]
pub(crate) struct Arguments {
    /// Pass standard input to the command
    #[arg(short = 'i', long)]
    stdin: bool,
    /// Run the command in a terminal
    #[arg(short, long)]
    tty: bool,
    #[command(flatten)]
    flags: ExecFlags,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum connect shop/checkout --location eu-1
  adsum connect shop/checkout --location eu-1 -c proxy --shell ash")]
pub(crate) struct Shell {
    /// The shell to run [default: bash where there is one, else sh]
    #[arg(long, value_name = "PROGRAM")]
    shell: Option<String>,
    #[command(flatten)]
    flags: ExecFlags,
}

pub(crate) async fn exec(Arguments { stdin, tty, flags, command }: Arguments) -> Result<(), Exit> {
    run(flags, Exec { command, stdin, tty }).await
}

pub(crate) async fn connect(Shell { shell, flags }: Shell) -> Result<(), Exit> {
    run(flags, Exec { command: Vec::from_iter(shell), stdin: true, tty: std::io::stdin().is_terminal() }).await
}

async fn run(flags: ExecFlags, exec: Exec) -> Result<(), Exit> {
    match until_signalled(run_session(flags, exec)).await {
        Ok(0) => Ok(()),
        Ok(code) => Err(Exit::silent(u8::try_from(code).unwrap_or(u8::MAX))),
        Err(error) if is_broken_pipe(&error) => Err(Exit::silent(BROKEN_PIPE)),
        Err(error) => Err(error.downcast().unwrap_or_else(|error| Exit::new(OWN_FAILURE, error))),
    }
}

/// A signal ends it as it would any program, but with the terminal put back.
async fn until_signalled(session: impl Future<Output = anyhow::Result<i32>>) -> anyhow::Result<i32> {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
    let mut interrupt = signal(kinds[0])?;
    let mut terminate = signal(kinds[1])?;
    tokio::select! {
        ended = session => ended,
        _ = interrupt.recv() => Ok(128 + kinds[0].as_raw_value()),
        _ = terminate.recv() => Ok(128 + kinds[1].as_raw_value()),
    }
}

/// Keys reach the replica as they are typed, Ctrl-C too, until this is dropped.
struct RawMode;

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = terminal::disable_raw_mode();
    }
}

async fn run_session(ExecFlags { target, container, quiet, connection }: ExecFlags, exec: Exec) -> anyhow::Result<i32> {
    let Exec { stdin, tty, .. } = exec.clone();
    let target = target.resolve(container, connection, IfSeveral::Refuse).await?;
    let (chosen, input, output) = target.open(Action::Exec(exec)).await?;
    // For a script, standard error is the command's alone.
    if !quiet && std::io::stderr().is_terminal() {
        output::note(format!("In container {} of {}", chosen.container, target.describe(&chosen)));
    }
    let raw = tty && stdin && std::io::stdin().is_terminal();
    let _raw_mode = raw.then(|| terminal::enable_raw_mode().map(|()| RawMode)).transpose()?;
    tokio::select! {
        biased;
        Err(error) = follow_size(&input), if tty => Err(error),
        Err(error) = feed(&input), if stdin => Err(error),
        ended = stdio::print(output, |data| data) => ended,
    }
}

async fn follow_size(input: &Input) -> anyhow::Result<Infallible> {
    let mut resized = signal(SignalKind::window_change())?;
    loop {
        if let Ok(terminal::WindowSize { columns, rows, .. }) = terminal::window_size() {
            input.tell(ToReplica::Resize(TerminalSize { columns, rows })).await;
        }
        resized.recv().await;
    }
}

async fn feed(input: &Input) -> anyhow::Result<()> {
    let mut pieces = stdio::read_input();
    while let Some(piece) = pieces.recv().await {
        input.send(&piece.map_err(|error| anyhow!("cannot read standard input: {error}"))?).await;
    }
    input.tell(ToReplica::Eof(true)).await;
    Ok(())
}
