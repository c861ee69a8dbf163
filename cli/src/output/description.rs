//! One record in full: its facts, its evidence step by step, and the tree of its versions.

use adsum_model::record::{ContainerStatus, Status, VersionStatus};
use adsum_model::verdict::{Condition, ConditionStatus, NOT_APPLICABLE};
use adsum_model::{Record, Replica, State, Timestamp, count, first_few, printable, short_age};

use super::records::tone;
use super::table::{Cell, Table, Tone};
use super::{certificates, indented, runs, write_answer};

pub(crate) fn print(records: &[Record], now: Timestamp) -> anyhow::Result<()> {
    let each: Vec<String> = records.iter().map(|record| describe(record, now)).collect();
    write_answer(&each.join("\n"))
}

fn describe(record: &Record, now: Timestamp) -> String {
    let Record { namespace, workload, workload_kind, name, status, .. } = record;
    let title = Tone::Heading.paint(&printable(&format!("{namespace}/{workload} ({workload_kind}) in {name}")));
    let runs = runs::rows(std::slice::from_ref(record));
    let runs = runs::table(&runs, now, false).without(&["LOCATION"]);
    let tables = [evidence(status, now), certificates::of_record(&status.certificates, now), versions(status), runs]
        .into_iter()
        .filter(|table| table.rows.len() > 1);
    let tables: String = tables.map(|table| format!("\n{}", indented(&table, true))).collect();
    format!("{title}\n{}{tables}", indented(&facts(record, now), false))
}

fn facts(Record { status, release, .. }: &Record, now: Timestamp) -> Table {
    let strategy = status.strategy.as_ref().map(|it| {
        let step = it.step.zip(it.steps).map(|(step, steps)| format!(", step {step} of {steps}")).unwrap_or_default();
        format!("{}{step}{}", it.name, it.weight.map(|weight| format!(", weight {weight}%")).unwrap_or_default())
    });
    let schedule = status.schedule.as_ref().map(|it| {
        let zone = it.time_zone.as_deref().unwrap_or("the controller's time zone");
        format!("{} in {zone}; concurrency {}", it.cron, it.concurrency_policy)
    });
    let last_known = status.last_known.as_ref().map(|it| match it.message.as_str() {
        "" => it.state.as_str().to_owned(),
        message => format!("{}: {message}", it.state.as_str()),
    });
    let autoscaler = status.autoscaler.as_ref().map(|it| format!("{}, from {} to {}", it.name, it.min, it.max));
    let missing = first_missing_step(status).map(|it| format!("{} is {}", step_name(it, status), word(it).0));
    let mut table = Table::new(["", ""]);
    let state = Cell::new(format!("{} ({})", status.state.as_str(), status.reason.0)).toned(tone(status.state));
    table.rows.push(vec![Cell::new("State"), state]);
    for (name, value) in [
        ("Message", Some(status.message.clone()).filter(|message| !message.is_empty())),
        ("Last known", last_known),
        ("First missing step", missing),
        ("Seen", status.confirmed_at.map(|confirmed| confirmed.ago(now))),
        ("Last change", status.versions.first().and_then(|wanted| wanted.changed.clone())),
        ("Release", release.clone()),
        ("Part of", status.owner.as_ref().map(ToString::to_string)),
        ("Parts", Some(first_few(&status.parts)).filter(|parts| !parts.is_empty())),
        ("Strategy", strategy),
        ("Schedule", schedule),
        ("Autoscaler", autoscaler),
        ("Endpoint", status.endpoint.clone()),
        ("Global endpoint", status.global_endpoint.clone()),
    ] {
        table.rows.extend(value.map(|value| vec![Cell::new(name), Cell::new(value)]));
    }
    table
}

/// Old data makes every other step unknown, so then freshness is what is missing. A step that is known to have
/// failed says more than an earlier one that cannot be seen.
fn first_missing_step(status: &Status) -> Option<&Condition> {
    // A rollout makes no more replicas until those that it has are ready.
    let awaited = status.versions.iter().take(1).flat_map(|it| &it.replicas).any(|it| !it.ready && !it.terminating);
    let only_follows = |condition: &Condition| awaited && condition.reason == "ReplicasMissing";
    let conditions = || status.conditions.iter().filter(|it| it.reason != NOT_APPLICABLE && !only_follows(it));
    let unseen = conditions().find(|it| it.status == ConditionStatus::Unknown && it.subject != "Fresh");
    let unseen = unseen.filter(|_| !status.ready && status.last_known.is_none());
    conditions().find(|it| it.status == ConditionStatus::False).or(unseen)
}

/// A workload that runs to completion has runs in place of replicas.
fn step_name<'a>(condition: &'a Condition, status: &Status) -> &'a str {
    match condition.subject.as_str() {
        "Created" if status.job_executions.is_some() => "RunCreated",
        "ReplicasReady" if status.job_executions.is_some() => "RunSucceeded",
        subject => subject,
    }
}

fn word(condition: &Condition) -> (&'static str, Tone) {
    match condition.status {
        ConditionStatus::True => ("true", Tone::Good),
        ConditionStatus::False => ("false", Tone::Bad),
        ConditionStatus::Unknown if condition.reason == NOT_APPLICABLE => ("n/a", Tone::Faint),
        ConditionStatus::Unknown => ("not seen", Tone::Unknown),
    }
}

fn evidence(status: &Status, now: Timestamp) -> Table {
    let steps = status.conditions.iter().filter(|it| status.job_executions.is_none() || it.reason != NOT_APPLICABLE);
    let table = Table::new(["STEP", "STATUS", "FOR", "DETAIL"]).with_rows(steps.map(|condition| {
        let (word, tone) = word(condition);
        let age = short_age(now.since(condition.last_transition_time));
        vec![
            Cell::new(step_name(condition, status)),
            Cell::new(word).toned(tone),
            Cell::new(age),
            Cell::new(&condition.message),
        ]
    }));
    // Saved objects do not say how long a step has been so.
    table.without_if(status.confirmed_at.is_none(), &["FOR"])
}

fn versions(status: &Status) -> Table {
    let mut table = Table::new(["VERSION", "READY", "DETAIL"]);
    for (position, version) in status.versions.iter().enumerate() {
        let title = match version.display_name.as_ref().unwrap_or(&version.label).as_str() {
            "" => version.name.clone(),
            label => format!("{label} ({})", version.name),
        };
        let ready = format!("{}/{}", version.replicas_ready, version.desired_scale);
        let unlisted = (version.replicas.len() as u32..version.replicas_ready).len();
        let more = (unlisted > 0 && !version.replicas.is_empty())
            .then(|| ["more replicas".into(), String::new(), String::new()]);
        let replicas = version.replicas.iter().map(replica).chain(more);
        let branches = Vec::from_iter(version.containers.values().map(container).chain(replicas));
        let last = branches.len();
        let branches = (1..).zip(branches).map(|(number, [name, ready, detail])| {
            [format!("{} {name}", if number == last { "└─" } else { "├─" }), ready, detail]
        });
        let tone = if status.state == State::Unknown { Tone::Faint } else { Tone::Plain };
        let rows = std::iter::once([title, ready, version_detail(version, position == 0)]).chain(branches);
        table.rows.extend(rows.map(|row| row.into_iter().map(|text| Cell::new(text).toned(tone)).collect()));
    }
    table.without_if(status.job_executions.is_some(), &["READY"])
}

fn detail(facts: impl IntoIterator<Item = Option<String>>, message: &str) -> String {
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    [facts.as_str(), message].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
}

fn version_detail(version: &VersionStatus, wanted: bool) -> String {
    let facts = [
        Some(if wanted { "wanted" } else { "previous" }.to_owned()),
        (version.workload > 0).then(|| format!("revision {}", version.workload)),
        version.role.map(|role| role.as_str().to_owned()),
        version.traffic.map(|share| format!("{share}% of traffic")),
    ];
    detail(facts, &version.message)
}

fn container(container: &ContainerStatus) -> [String; 3] {
    let restarts = container.restarts.as_ref().map(|it| match it.exit_code {
        Some(code) => format!("{} (last exit {code})", count(it.count, "restart")),
        None => count(it.count, "restart"),
    });
    let facts = [
        Some(container.image.clone()),
        container.running_image.as_ref().map(|image| format!("rewritten to {image}")),
        container.injected.then(|| "injected".to_owned()),
        restarts,
    ];
    let ready = format!("{}/{}", container.resources.replicas_ready, container.resources.replicas);
    [format!("container {}", container.name), ready, detail(facts, "")]
}

fn replica(replica: &Replica) -> [String; 3] {
    let facts = [
        replica.terminating.then(|| "terminating".to_owned()),
        Some(replica.node.as_ref().map_or("no node".to_owned(), |node| format!("node {node}"))),
        replica.zone.as_ref().map(|zone| format!("zone {zone}")),
        (replica.restarts > 0).then(|| count(replica.restarts, "restart")),
    ];
    [format!("replica {}", replica.name), if replica.ready { "yes" } else { "no" }.to_owned(), detail(facts, "")]
}
