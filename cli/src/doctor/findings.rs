//! The result of each of the doctor's steps.

use std::collections::BTreeMap;
use std::time::Duration;

use adsum_model::short_age;
use serde::Serialize;

use crate::exit::Exit;
use crate::output::table::{Cell, Table, Tone};

/// A `Date` header is cut to the second, and takes time to arrive.
const HARMLESS_SKEW: Duration = Duration::from_secs(5);
/// Past this, a new certificate or a new token of an issuer's is refused.
const HARMFUL_SKEW: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Step {
    Settings,
    Dns,
    Proxy,
    Connection,
    Tls,
    Aggregator,
    Token,
    Websocket,
    Cluster,
    Rbac,
    Clock,
}

const STEPS: [(Step, &str); 11] = [
    (Step::Settings, "settings"),
    (Step::Dns, "DNS"),
    (Step::Proxy, "proxy"),
    (Step::Connection, "connection"),
    (Step::Tls, "TLS"),
    (Step::Aggregator, "aggregator"),
    (Step::Token, "token"),
    (Step::Websocket, "websocket"),
    (Step::Cluster, "cluster"),
    (Step::Rbac, "RBAC"),
    (Step::Clock, "clock"),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Outcome {
    Skipped,
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub(super) struct Finding {
    step: Step,
    #[serde(skip)]
    name: &'static str,
    result: Outcome,
    detail: String,
}

#[derive(Default)]
pub(super) struct Findings(BTreeMap<Step, (Outcome, String)>);

impl Findings {
    /// A step with several parts is as bad as the worst of them.
    pub(super) fn note(&mut self, step: Step, outcome: Outcome, detail: impl ToString) {
        let (worst, all) = self.0.entry(step).or_insert((outcome, String::new()));
        *worst = outcome.max(*worst);
        *all += &format!("{}{}", if all.is_empty() { "" } else { "; " }, detail.to_string());
    }

    pub(super) fn pass(&mut self, step: Step, detail: impl ToString) {
        self.note(step, Outcome::Ok, detail);
    }

    pub(super) fn skip(&mut self, step: Step, why: &str) {
        self.note(step, Outcome::Skipped, why);
    }

    /// Notes an error as the step's failure.
    pub(super) fn need<T>(&mut self, step: Step, tried: Result<T, impl ToString>) -> Option<T> {
        tried.map_err(|why| self.note(step, Outcome::Failed, why)).ok()
    }

    pub(super) fn compare_clocks(&mut self, whose: &str, ahead_ms: i64) {
        let skew = Duration::from_millis(ahead_ms.unsigned_abs());
        if skew <= HARMLESS_SKEW {
            return self.pass(Step::Clock, format!("agrees with {whose}"));
        }
        let apart = format!("{} {} {whose}", short_age(skew), if ahead_ms > 0 { "behind" } else { "ahead of" });
        match skew > HARMFUL_SKEW {
            true => self.note(Step::Clock, Outcome::Failed, apart + ", which can spoil certificates and tokens"),
            false => self.note(Step::Clock, Outcome::Warning, apart),
        }
    }

    /// Every step, so that one which was not tried never passes for a good one.
    pub(super) fn completed(mut self) -> Vec<Finding> {
        let finding = |(step, name)| {
            let (result, detail) = self.0.remove(&step).unwrap_or((Outcome::Skipped, "not reached".to_owned()));
            Finding { step, name, result, detail }
        };
        STEPS.map(finding).into()
    }
}

pub(super) fn table(findings: &[Finding]) -> Table {
    Table::new(["STEP", "RESULT", "DETAIL"]).with_rows(findings.iter().map(|finding| {
        let (word, tone) = match finding.result {
            Outcome::Skipped => ("skipped", Tone::Faint),
            Outcome::Ok => ("ok", Tone::Good),
            Outcome::Warning => ("warning", Tone::Warning),
            Outcome::Failed => ("failed", Tone::Bad),
        };
        vec![Cell::new(finding.name), Cell::new(word).toned(tone), Cell::new(&finding.detail)]
    }))
}

pub(super) fn verdict(findings: &[Finding]) -> Result<(), Exit> {
    let failed = Vec::from_iter(findings.iter().filter(|it| it.result == Outcome::Failed).map(|it| it.name));
    if failed.is_empty() { Ok(()) } else { Err(Exit::failed(format!("failed at: {}", failed.join(", ")))) }
}
