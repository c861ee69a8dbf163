//! `adsum completion`: a shell's script, and the answers that the script asks for at each Tab.
//!
//! clap finds what fits at the cursor. The scripts for bash, zsh and fish are our own, because clap's split a word at
//! `:` and `=` in bash, and because a saved copy of clap's may stop working with its next version.

mod names;
mod shells;

use clap_complete::Shell;

use crate::output;

#[derive(clap::Args)]
#[command(
    after_help = "In bash, zsh and fish it also completes workloads, locations and other names from the aggregator.

Examples:
  source <(adsum completion bash)
  adsum completion fish > ~/.config/fish/completions/adsum.fish"
)]
pub(crate) struct Arguments {
    /// The shell
    shell: Shell,
    /// The command line up to the cursor, which the script gives. Saved scripts rely on this and on the answer's form.
    #[arg(last = true, hide = true)]
    words: Vec<String>,
}

pub(crate) async fn run(Arguments { shell, words }: Arguments, mut command: clap::Command) -> anyhow::Result<()> {
    if words.is_empty() {
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        match shells::script(shell) {
            Some(own) => script.extend(own.as_bytes()),
            None => clap_complete::generate(shell, &mut command, "adsum", &mut script),
        }
        return output::write_answer(str::from_utf8(&script)?);
    }
    let line = shells::Line::new(shell, words);
    let mut command = names::complete_in(command, &line.words);
    let words = Vec::from_iter(line.words.iter().map(Into::into));
    // A completer waits for the aggregator, which this thread must be free to reach.
    let found = tokio::task::spawn_blocking(move || {
        let cursor = words.len().saturating_sub(1);
        clap_complete::engine::complete(&mut command, words, cursor, std::env::current_dir().ok().as_deref())
    });
    let answer = String::from_iter(found.await?.unwrap_or_default().iter().filter_map(|it| line.offer(it)));
    output::write_answer(&answer)
}
