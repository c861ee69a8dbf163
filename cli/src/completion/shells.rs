//! How each shell hands over its command line, and takes what is offered.

use clap_complete::{CompletionCandidate, Shell};

pub(super) fn script(shell: Shell) -> Option<&'static str> {
    match shell {
        Shell::Bash => Some(include_str!("adsum.bash")),
        Shell::Zsh => Some(include_str!("adsum.zsh")),
        Shell::Fish => Some(include_str!("adsum.fish")),
        _ => None,
    }
}

/// Whether no shell gives a character a meaning within a word.
pub(super) fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_./:=,".contains(c)
}

pub(super) struct Line {
    shell: Shell,
    /// The last is the one at the cursor.
    pub(super) words: Vec<String>,
    /// The start of that word which the shell does not replace.
    kept: String,
}

impl Line {
    pub(super) fn new(shell: Shell, mut given: Vec<String>) -> Self {
        if shell != Shell::Bash {
            return Self { shell, words: given, kept: String::new() };
        }
        // Bash makes a word of each `:`, `=` and `@`. It adds the text that it will replace, which follows the last.
        let is_break = |word: &str| !word.is_empty() && word.chars().all(|c| ":=@".contains(c));
        let replaced = given.pop().unwrap_or_default().replace('\\', "");
        if given.last().is_some_and(|word| !is_break(word)) {
            given.pop();
        }
        let mut words = Vec::<String>::new();
        let mut after_break = false;
        for part in given.iter().map(|it| it.trim_matches(['"', '\''])).chain([replaced.as_str()]) {
            match words.last_mut() {
                Some(word) if after_break || is_break(part) => word.push_str(part),
                _ => words.push(part.to_owned()),
            }
            after_break = is_break(part);
        }
        let kept = words.last().and_then(|word| word.strip_suffix(&replaced)).unwrap_or_default().to_owned();
        Self { shell, words, kept }
    }

    /// A line for the script. Flags are offered only after a dash, or they would bury the names.
    pub(super) fn offer(&self, candidate: &CompletionCandidate) -> Option<String> {
        let value = candidate.get_value().to_str().filter(|it| !it.contains(char::is_control))?;
        if value.starts_with('-') && !self.words.last()?.starts_with('-') {
            return None;
        }
        let help = candidate.get_help().map(ToString::to_string).unwrap_or_default();
        let help = |between: char| help.lines().next().map(|it| format!("{between}{it}")).unwrap_or_default();
        Some(match self.shell {
            Shell::Bash => format!("{}\n", escaped_for_bash(value.strip_prefix(&self.kept)?)),
            Shell::Zsh => format!("{}{}\n", value.replace('\\', "\\\\").replace(':', "\\:"), help(':')),
            _ => format!("{value}{}\n", help('\t')),
        })
    }
}

/// Unlike the other shells, bash puts on the line just what it is given, and a file can have any name.
fn escaped_for_bash(value: &str) -> String {
    let (home, rest) = value.strip_prefix("~/").map_or(("", value), |rest| ("~/", rest));
    let escaped = rest.chars().flat_map(|c| (c.is_ascii() && !is_plain(c)).then_some('\\').into_iter().chain([c]));
    home.chars().chain(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_bash_has_split_is_joined_and_only_its_last_part_is_replaced() {
        for (given, words, candidate, offered) in [
            ("why|sh|sh", "why|sh", "shop/web", "shop/web\n"),
            ("why|shop/job|:|", "why|shop/job:", "shop/job:web", "web\n"),
            ("--env|=|pr|pr", "--env=pr", "--env=prod", "prod\n"),
            ("-l|a|=|b|--env||", "-l|a=b|--env|", "prod", "prod\n"),
            ("-l|'a=b|a=b", "-l|a=b", "a=bc", "a=bc\n"),
            ("inspect|a|a", "inspect|a", "a $(b).yaml", "a\\ \\$\\(b\\).yaml\n"),
        ] {
            let line = Line::new(Shell::Bash, given.split('|').map(String::from).collect());
            assert_eq!(line.words.join("|"), words);
            assert_eq!(line.offer(&CompletionCandidate::new(candidate)).unwrap(), offered);
        }
    }
}
