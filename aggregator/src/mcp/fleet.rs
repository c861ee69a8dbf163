//! The tools that are about many workloads: `status`, `matrix`, `where` and `history`.

use adsum_model::api::{
    AffectedWorkload, FleetStatus, Matrix, MatrixQuery, MatrixRow, Stage, StageGroup, Transition, Unseen, WhereQuery,
    WorkloadProblem,
};
use adsum_model::{Timestamp, WorkloadKey, as_typed, count, parse_duration, short_age};

use super::answer::{Answer, data, names, saying, some_of, states};
use super::tools::Arguments;
use crate::grouping::grouped;
use crate::query::{self, QueryError, Reader};
use crate::store::PageBounds;
use crate::tasks::off_the_async_threads;

const PAGE: usize = 1_000;
/// Each visits about 5,000 records.
const MAX_MATRIX_PAGES: usize = 40;
const MAX_HISTORY_ROWS: usize = 3_000;
const MAX_CHANGES: usize = 8;
const MAX_GROUPS_IN_A_ROW: usize = 4;
/// Locations that went through the same within this many seconds share a line.
const TOGETHER_SECONDS: i64 = 600;

fn trouble(problem: &WorkloadProblem, it: &AffectedWorkload, now: Timestamp) -> String {
    let lasted = it.since.map(|since| format!(" for {}", short_age(now.since(since)))).unwrap_or_default();
    let serving = if it.not_serving > 0 { format!(", serving nothing in {}", it.not_serving) } else { String::new() };
    let state = problem.state.as_str();
    let locations = some_of(&it.locations, it.location_count);
    let cause = if it.message.is_empty() { &problem.cause } else { &it.message };
    format!("{} {state} in {locations}{lasted}{serving}{}", as_typed(&it.workload), saying(cause))
}

/// Each cause has a line before any has a second.
fn troubles<'a>(problems: impl Iterator<Item = &'a WorkloadProblem>, now: Timestamp) -> Vec<String> {
    let mut lines = Vec::new();
    for problem in problems {
        lines.extend(problem.workloads.iter().map(|it| trouble(problem, it, now)).enumerate());
        let more = problem.records.saturating_sub(problem.workloads.iter().map(|it| it.location_count).sum());
        let all = count(problem.workload_count as u32, "workload");
        let rest =
            format!("{more} more records, of {all} in all, are {}{}", problem.state.as_str(), saying(&problem.cause));
        lines.extend((more > 0).then_some((1, rest)));
    }
    lines.sort_by_key(|(turn, _)| *turn);
    lines.into_iter().map(|(_, line)| line).collect()
}

pub(super) async fn status(reader: &Reader, arguments: &Arguments) -> Result<Answer, QueryError> {
    let FleetStatus { all_clear, overview, changes, unseen, faults, time, .. } =
        query::status::read(reader.at(arguments.at).await?, &arguments.filter()).await?;
    let verdict = match (all_clear, unseen.is_empty()) {
        (true, true) => "All clear",
        (true, false) => "Not all is seen, and what is seen needs no attention",
        (false, _) => "Not all clear",
    };
    let headline = match overview.states.is_empty() {
        true => "No record is selected, so there is nothing to judge.".to_owned(),
        false => format!(
            "{verdict}. Records in {}: {}.",
            count(overview.locations as u32, "location"),
            states(&overview.states)
        ),
    };
    let mut answer = Answer::new(headline, time, &unseen);
    answer.section("Faults of adsum itself", faults.iter().map(data));
    answer.section("Outages", troubles(overview.troubles.iter().filter(|it| it.outage), time));
    let others = troubles(overview.troubles.iter().filter(|it| !it.outage), time);
    answer.part_of_a_section("Other trouble", others, overview.trouble_count - overview.troubles.len());
    let held_up = overview.deliveries.iter().map(|it| {
        let locations = some_of(&it.locations, it.location_count);
        format!("{} {} in {locations}{}", data(&it.release), it.stage.in_words(), saying(&it.message))
    });
    answer.part_of_a_section("Releases held up", held_up, overview.delivery_count - overview.deliveries.len());
    let at_risk = overview.concerns.iter().filter(|it| !it.unseen);
    answer.section(
        "Locations with a problem",
        at_risk.map(|it| some_of(&it.locations, it.location_count) + &saying(&it.message)),
    );
    answer.section("What the failures share", overview.shared.iter().map(|it| data(&it.message)));
    let rollouts = overview.rollouts.iter().map(|it| {
        let version = data(&it.version);
        let began = it.since.ago(time);
        format!(
            "{} to {version}, begun {began} ({}){}",
            as_typed(&it.workload),
            states(&it.states),
            saying(&it.message)
        )
    });
    answer.part_of_a_section("Rolling out", rollouts, overview.rollout_count - overview.rollouts.len());
    let changed = changes.items.iter().take(MAX_CHANGES).map(|it| {
        format!(
            "{} {} in {}{}",
            as_typed(&it.workload),
            it.time.ago(time),
            some_of(&it.locations, it.location_count),
            saying(&it.message)
        )
    });
    answer.part_of_a_section("Changed in the last hour", changed, changes.items.len().saturating_sub(MAX_CHANGES));
    if !changes.known || changes.more {
        answer.note("There may be other recent changes, which the tool history lists.");
    }
    Ok(answer)
}

/// With the urgency of its worst state.
fn matrix_row(row: &MatrixRow) -> (usize, String) {
    let cells = row.cells.iter().flat_map(|(column, cell)| match row.groups.get(column) {
        Some(groups) => {
            Vec::from_iter(groups.iter().map(|it| ((it.state, &it.version), format!("{} of {column}", it.count))))
        }
        None => vec![((cell.state, cell.display_name.as_ref().unwrap_or(&cell.version)), column.to_string())],
    });
    let mut groups = grouped(cells);
    groups.sort_by_key(|((state, _), _)| state.urgency());
    let mut parts = Vec::from_iter(groups.iter().take(MAX_GROUPS_IN_A_ROW).map(|((state, version), columns)| {
        let version = if version.is_empty() { String::new() } else { format!(" {}", data(version)) };
        format!("{}{version} in {}", state.as_str(), names(columns))
    }));
    parts.extend((groups.len() > parts.len()).then(|| count((groups.len() - parts.len()) as u32, "other group")));
    parts.extend(row.drift.first().map(|it| format!("drift in {}{}", names(&it.locations), saying(&it.message))));
    let key = WorkloadKey::new(&row.namespace, &row.workload, row.workload_kind.clone());
    let urgency = groups.first().map_or(usize::MAX, |((state, _), _)| state.urgency());
    (urgency, format!("{}: {}", key.short_name(), parts.join("; ")))
}

pub(super) async fn matrix(reader: &Reader, arguments: &Arguments) -> Result<Answer, QueryError> {
    let reader = reader.at(arguments.at).await?;
    let filter = arguments.filter();
    let Arguments { by, state, image, drift, .. } = arguments;
    let mut query =
        MatrixQuery { by: *by, state: state.clone(), image: image.clone(), drift: *drift, ..MatrixQuery::default() };
    off_the_async_threads(move || {
        let mut rows = Vec::new();
        let mut pages = 0;
        let Matrix { next, time, unseen, .. } = loop {
            let page = reader.read(&filter, |selected| query::matrix::page(selected, &query, PAGE))?;
            rows.extend(page.items.iter().map(matrix_row));
            pages += 1;
            query.after.clone_from(&page.next);
            if page.next.is_none() || pages == MAX_MATRIX_PAGES {
                break page;
            }
        };
        rows.sort_by_key(|(urgency, _)| *urgency);
        let mut answer = Answer::new(format!("{}.", count(rows.len() as u32, "workload")), time, &unseen);
        if next.is_some() {
            answer.note("The fleet has more workloads, which were not looked at. Narrow the question.");
        }
        answer.section("Workloads", rows.into_iter().map(|(_, line)| line));
        Ok(answer)
    })
    .await
}

pub(super) fn stage_group(StageGroup { stage, message, locations }: &StageGroup) -> String {
    format!("{} in {}{}", stage.in_words(), names(locations), saying(message))
}

pub(super) async fn commit(reader: &Reader, arguments: &Arguments) -> Result<Answer, QueryError> {
    let reader = reader.clone();
    let filter = arguments.filter();
    let asked = WhereQuery { commit: arguments.commit.clone(), later: None, earlier: None };
    let found = off_the_async_threads(move || query::releases::commit::locate(&reader, &filter, &asked)).await?;
    let out_of_sight = found.locations.iter().filter(|it| it.stage == Stage::NotSeen);
    let out_of_sight = out_of_sight.map(|it| Unseen { location: it.name.clone(), message: it.message.clone() });
    let unseen = Vec::from_iter(out_of_sight.chain(found.unseen));
    let mut answer = Answer::new(format!("{}.", found.summary), found.time, &unseen);
    answer.section("Where it is not serving", found.groups.iter().map(stage_group));
    let unmapped =
        found.unmapped.iter().map(|it| format!("{} in {}{}", data(&it.release), it.location, saying(&it.destination)));
    answer.section("Delivered to clusters that adsum does not know", unmapped);
    answer.section(
        "Other commits in these locations, which may or may not contain it",
        found.other_commits.iter().map(data),
    );
    Ok(answer)
}

pub(super) async fn history(reader: &Reader, arguments: &Arguments) -> Result<Answer, QueryError> {
    let period = arguments.since.as_deref().map(parse_duration).transpose().map_err(QueryError::BadDuration)?;
    let selection = query::history::select(reader, &arguments.filter(), arguments.until).await?;
    let since = period.map(|period| reader.shared.now() - period).unwrap_or_default();
    let bounds = PageBounds { before: i64::MAX, since, until: arguments.until, limit: MAX_HISTORY_ROWS };
    let history = query::history::read(reader, &selection, bounds).await?;
    let alike = |it: &Transition| {
        let version = it.detail.version.as_ref().map(|version| version.name().to_owned());
        (
            it.time.millis() / 1_000 / TOGETHER_SECONDS,
            it.key(),
            it.detail.event.to_string(),
            version,
            it.detail.reason.as_ref().map_or_else(|| it.detail.message.to_string(), |reason| reason.0.to_string()),
        )
    };
    // Two events of one location never share a line.
    let mut seen = std::collections::HashMap::<_, usize>::new();
    let numbered = history.items.iter().map(|it| {
        let count = seen.entry((alike(it), &it.location)).or_default();
        *count += 1;
        ((alike(it), *count), it)
    });
    let mut groups = grouped(numbered.enumerate().map(|(position, (key, it))| (key, (position, it))));
    groups.sort_by_key(|(_, rows)| rows[0].0);
    let lines = groups.into_iter().map(|(((_, key, event, version, _), _), rows)| {
        let (_, newest) = rows[0];
        let subject = key.map(|key| format!("{} ", key.short_name())).unwrap_or_default();
        let version = version.map(|it| format!(" {}", data(it))).unwrap_or_default();
        let locations = some_of(rows.iter().map(|(_, it)| &it.location), rows.len());
        format!(
            "{} {subject}{event}{version} in {locations}{}",
            newest.time.to_seconds(),
            saying(&newest.detail.message)
        )
    });
    let mut answer =
        Answer::new(format!("{}.", count(history.items.len() as u32, "event")), history.time, &history.unseen);
    if history.next.is_some() {
        answer.note("There are earlier events. Pass until to see them.");
    }
    answer.section("Events, with the time and the words of the latest in each line", lines);
    Ok(answer)
}
