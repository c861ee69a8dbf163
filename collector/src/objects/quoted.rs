//! Text that another program wrote, which may repeat an environment value or an argument from a pod template.
//!
//! None of these types implements `Display`, so a message can include one only through `WorkloadContext::quote`,
//! which removes those values.

use adsum_model::{Text, scrub};
use serde::Deserialize;

/// Free text from a condition, an Event or a pod's status.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(transparent)]
pub(crate) struct Quoted(Text);

impl Quoted {
    pub(crate) fn new(text: &str) -> Self {
        Self(scrub(text))
    }

    /// The text as it was written, for matching and parsing. It must not be put in a message.
    pub(crate) fn unredacted(&self) -> &str {
        &self.0
    }

    /// The part of the text that `select` returns.
    pub(crate) fn part(&self, select: impl FnOnce(&str) -> &str) -> Self {
        Self(select(&self.0).into())
    }

    /// Cuts the text off where API validation starts to quote a value that it rejects.
    pub(crate) fn without_rejected_value(&self) -> Self {
        let message = self.unredacted();
        let quoting = ["Invalid value", "Unsupported value", "Duplicate value"];
        let harmless = |field: &str| field.contains(".resources.") || field.contains("spec.strategy.");
        let quotes = quoting.iter().flat_map(|words| message.match_indices(words));
        let risky = quotes.filter(|(at, _)| !message[..*at].split_whitespace().next_back().is_some_and(harmless));
        Self::new(&message[..risky.map(|(at, words)| at + words.len()).min().unwrap_or(message.len())])
    }
}

/// Our own summary and the text that it quotes, shown as `summary: detail` and capped in length as a whole.
#[derive(Debug)]
pub(crate) struct Explanation {
    pub(crate) summary: Text,
    pub(crate) detail: Option<Quoted>,
}

impl Explanation {
    pub(crate) fn new(summary: &str, detail: &Quoted) -> Self {
        let whole = if detail.0.is_empty() { scrub(summary) } else { scrub(&format!("{summary}: {}", detail.0)) };
        match whole.split_once(": ") {
            Some((summary, detail)) => Self { summary: summary.into(), detail: Some(Quoted(detail.into())) },
            None => Self { summary: whole, detail: None },
        }
    }

    /// For quoting the summary too.
    pub(crate) fn into_quoted(self) -> Quoted {
        Quoted(self.detail.map_or(self.summary.clone(), |detail| format!("{}: {}", self.summary, detail.0).into()))
    }
}

/// What a container wrote, which may hold any secret. It leaves the cluster only with `--program-output`.
#[derive(derive_more::Debug)]
#[debug("ProgramOutput")]
pub(crate) struct ProgramOutput(Quoted);

impl ProgramOutput {
    pub(crate) fn of(text: &str) -> Option<Self> {
        Some(Quoted::new(text)).filter(|text| !text.0.is_empty()).map(Self)
    }

    pub(crate) fn if_allowed(&self, is_allowed: bool) -> Option<&Quoted> {
        is_allowed.then_some(&self.0)
    }
}
