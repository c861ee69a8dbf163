//! Which arguments take names, and where those come from.

use std::ffi::OsStr;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::{Filter, NameList, NameQuery, NameType};
use clap::{Args, FromArgMatches};
use clap_complete::{ArgValueCompleter, CompletionCandidate};
use tokio::runtime::Handle;

use super::shells::is_plain;
use crate::client::selection::Query;
use crate::connection::Connection;
use crate::user_files::Profiles;

/// The shell takes no keys meanwhile.
const DEADLINE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum Source {
    Aggregator(&'static [NameType]),
    Profiles,
}

/// `command` is the words that lead to the argument, such as `env delete`.
fn source(command: &str, argument: &str) -> Option<Source> {
    let types: &[NameType] = match (command, argument) {
        ("up" | "aggregator" | "collector" | "inspect", _) => return None,
        (_, "profile") | ("profile use", "name") => return Some(Source::Profiles),
        (_, "workload") => &[NameType::Workload],
        (_, "namespace") => &[NameType::Namespace],
        ("matrix", "image") => &[NameType::Image],
        (_, "system") => &[NameType::System],
        (_, "release") | ("releases", "name") => &[NameType::Release],
        ("silence", "named") => &[NameType::Location, NameType::Workload],
        (_, "location") | ("location label" | "location retire", "name") => &[NameType::Location],
        (_, "selector" | "label" | "labels") => &[NameType::Label],
        (_, "env") | ("env set" | "env delete", "name") => &[NameType::Environment],
        (_, "between") => &[NameType::Environment, NameType::Location],
        _ => return None,
    };
    Some(Source::Aggregator(types))
}

/// Gives each argument that takes a name its completer.
pub(super) fn complete_in(command: clap::Command, words: &[String]) -> clap::Command {
    let typed = Arc::new(Typed { words: words[..words.len().saturating_sub(1)].to_vec(), runtime: Handle::current() });
    command.mut_subcommands(|command| with_completers(command, "", &typed))
}

fn with_completers(command: clap::Command, above: &str, typed: &Arc<Typed>) -> clap::Command {
    let path = format!("{above} {}", command.get_name()).trim_start().to_owned();
    let command = command.mut_args(|argument| {
        let Some(source) = source(&path, argument.get_id().as_str()) else { return argument };
        let typed = typed.clone();
        argument.add(ArgValueCompleter::new(move |word: &OsStr| typed.complete(source, &word.to_string_lossy())))
    });
    command.mut_subcommands(|action| with_completers(action, &path, typed))
}

/// The words before the cursor. They are not yet a command that would parse, so flags are picked out of them.
struct Typed {
    words: Vec<String>,
    runtime: Handle,
}

impl Typed {
    fn complete(&self, source: Source, word: &str) -> Vec<CompletionCandidate> {
        let (earlier, prefix) = word.split_at(word.rfind(',').map_or(0, |comma| comma + 1));
        let names = match source {
            _ if prefix.starts_with('-') => None,
            Source::Profiles => Profiles::read().ok().map(|it| it.names()),
            Source::Aggregator(types) => {
                self.runtime.block_on(async { tokio::time::timeout(DEADLINE, self.ask(types, prefix)).await.ok()? })
            }
        };
        // The aggregator checks its names too, but what reaches a shell is not left to another machine.
        let fits = |name: &String| name.starts_with(prefix) && name.chars().all(is_plain);
        names
            .into_iter()
            .flatten()
            .filter(fits)
            .map(|name| CompletionCandidate::new(format!("{earlier}{name}")))
            .collect()
    }

    async fn ask(&self, types: &[NameType], prefix: &str) -> Option<Vec<String>> {
        let endpoint = self.connection()?.for_client().ok()?;
        let mut names = Vec::new();
        for &of in types {
            let own = NameQuery { of, prefix: prefix.into() };
            let list: NameList = endpoint.get("/v1/names", &Query { filter: &self.filter(of), own }).await.ok()?;
            names.extend(list.items);
        }
        Some(names)
    }

    fn value(&self, spellings: &[&str]) -> Option<String> {
        self.words.iter().enumerate().rev().find_map(|(position, word)| match word.split_once('=') {
            Some((flag, value)) => spellings.contains(&flag).then(|| value.to_owned()),
            None => self.words.get(position + 1).filter(|_| spellings.contains(&word.as_str())).cloned(),
        })
    }

    fn connection(&self) -> Option<Connection> {
        // A command on the line is not run before Enter.
        if self.value(&["--token-command"]).is_some() {
            return None;
        }
        let home = std::env::home_dir().unwrap_or_default();
        let expanded =
            |it: String| it.strip_prefix("~/").map_or(it.clone(), |rest| home.join(rest).display().to_string());
        let flags = ["--profile", "--endpoint", "--token-file", "--ca-file"].into_iter();
        let flags = flags.filter_map(|flag| Some(format!("{flag}={}", expanded(self.value(&[flag])?))));
        let switch = self.words.iter().find(|word| *word == "--allow-plaintext").cloned();
        let parser = Connection::augment_args(clap::Command::new("adsum").no_binary_name(true));
        Connection::from_arg_matches(&parser.try_get_matches_from(flags.chain(switch)).ok()?).ok()
    }

    /// The flags already given that narrow names of this type.
    fn filter(&self, of: NameType) -> Filter {
        let places =
            Filter { env: self.value(&["--env"]), selector: self.value(&["-l", "--selector"]), ..Filter::default() };
        match of {
            NameType::Location => places,
            NameType::Workload => Filter {
                namespace: self.value(&["-n", "--namespace"]),
                location: self.value(&["--location"]),
                ..places
            },
            _ => Filter::default(),
        }
    }
}
