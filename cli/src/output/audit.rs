//! Audit entries as rows.

use adsum_model::api::{AuditEntry, AuditLog, AuditOutcome};
use adsum_model::session::{Action, Exec, Logs};
use adsum_model::{capped, short_age};

use super::table::{Cell, Table, Tone};

/// As much of a command as the table has without `-o wide`.
const SHORT_COMMAND: usize = 60;
const HEADINGS: [&str; 11] =
    ["ID", "TIME", "WHEN", "WHO", "LOCATION", "WORKLOAD", "REPLICA", "CLIENT", "WHAT", "OUTCOME", "DETAIL"];

pub(crate) fn table(log: &AuditLog, wide: bool) -> Table {
    let table = Table::new(HEADINGS).with_rows(log.items.iter().map(|entry| {
        let who = match entry.token_name.as_str() {
            "" => entry.token.clone(),
            name if wide => format!("{name} ({})", entry.token),
            name => name.to_owned(),
        };
        let replica = entry.replica.as_ref().map(|replica| match &entry.container {
            Some(container) => format!("{replica}/{container}"),
            None => replica.clone(),
        });
        let what = what(&entry.action);
        vec![
            Cell::new(&entry.id),
            Cell::new(entry.time.to_seconds()),
            Cell::new(entry.time.ago(log.time)),
            Cell::new(who),
            Cell::new(&entry.location),
            Cell::new(format!("{}/{}", entry.namespace, entry.workload)),
            Cell::or_dash(replica),
            Cell::new(&entry.client),
            Cell::new(if wide { what.as_str().into() } else { capped(&what, SHORT_COMMAND) }),
            match entry.outcome {
                AuditOutcome::Granted => Cell::new("granted"),
                AuditOutcome::Refused => Cell::new("refused").toned(Tone::Warning),
            },
            Cell::new(detail(entry)),
        ]
    }));
    table.without(if wide { &["WHEN"] } else { &["ID", "TIME", "REPLICA", "CLIENT"] })
}

fn what(action: &Action) -> String {
    let quoted = |word: &String| {
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=,@%+".contains(c));
        if is_plain { word.clone() } else { format!("{word:?}") }
    };
    let words = match action {
        Action::Exec(Exec { command, .. }) => command.iter().map(quoted).collect(),
        Action::Logs(Logs { follow, .. }) => Vec::from_iter(follow.then(|| "-f".to_owned())),
        Action::PortForward { ports } => ports.iter().map(u16::to_string).collect(),
        Action::Connection { port } => return format!("connection to {port}"),
        Action::Other => Vec::new(),
    };
    [vec![action.verb().to_owned()], words].concat().join(" ")
}

fn detail(entry: &AuditEntry) -> String {
    let how = entry.message.clone().or(entry.exit_code.map(|code| format!("exit code {code}")));
    let how = how.unwrap_or_else(|| if entry.is_open() { "still open" } else { "ended" }.to_owned());
    match entry.ended_at.map(|end| end.since(entry.time)).filter(|lasted| lasted.as_secs() > 0) {
        Some(lasted) => format!("{how}, after {}", short_age(lasted)),
        None => how,
    }
}
