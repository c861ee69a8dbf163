//! The tools that are about one workload: `why` and `diff`.

use adsum_model::Timestamp;
use adsum_model::api::{Cause, ChangeGroup, Comparison, FieldDifference, FieldValue, LastWorked};

use super::answer::{Answer, data, names, saying, states};
use super::fleet::stage_group;
use super::tools::Arguments;
use crate::query::{self, QueryError, Reader};

const MAX_DETAILS: usize = 2;
const MAX_VALUES: usize = 2;

fn cause(Cause { state, reason, locations, versions, details }: &Cause) -> String {
    let mut line = format!(
        "{} in {}, on {}{}",
        state.as_str(),
        names(locations),
        data(names(versions)),
        saying(&reason.in_words())
    );
    let said = details.iter().filter(|it| !it.message.is_empty()).take(MAX_DETAILS);
    line.extend(said.map(|it| format!("; in {}{}", names(&it.locations), saying(&it.message))));
    line
}

fn change(ChangeGroup { locations, version, summary, time, .. }: &ChangeGroup, now: Timestamp) -> String {
    let when = time.map(|time| format!(", {}", time.ago(now))).unwrap_or_default();
    format!("{} in {}{when}{}", data(version), names(locations), saying(summary))
}

fn worked(LastWorked { version, locations, still_serving, .. }: &LastWorked) -> String {
    let serving =
        if still_serving.is_empty() { String::new() } else { format!("; it still serves in {}", still_serving.len()) };
    format!("{} in {}{serving}", data(version.name()), names(locations))
}

pub(super) async fn why(reader: &Reader, arguments: &Arguments) -> Result<Answer, QueryError> {
    let why = query::why::explain(reader, &arguments.filter()).await?;
    let headline = match why.states.is_empty() {
        true => format!("No location that can be seen has {}.", why.workload),
        false => format!("{}, by location: {}.", why.workload, states(&why.states)),
    };
    let mut answer = Answer::new(headline, why.time, &why.unseen);
    let deleted = Vec::from_iter(why.deleted.iter().flatten().map(|it| it.location.clone()));
    let lists = [
        ("Nothing serves", &why.not_serving),
        ("Expected, and not reported,", &why.missing),
        ("Deleted in the last day", &deleted),
    ];
    for (words, locations) in lists.into_iter().filter(|(_, locations)| !locations.is_empty()) {
        answer.note(format!("{words} in {}.", names(locations)));
    }
    if why.deleted.is_none() {
        answer.note("The history cannot be read, so a recent deletion would not show.");
    }
    why.compare
        .iter()
        .for_each(|between| answer.note(format!("To compare with where it works, call diff with between={between}.")));
    answer.section("Causes", why.causes.iter().map(cause));
    answer.section("What the failures share", why.shared.iter().map(|it| data(&it.message)));
    answer.section("Last changed", why.changes.iter().map(|it| change(it, why.time)));
    answer.section("Its release is held up", why.delivery.iter().map(stage_group));
    answer.section("Last worked", why.last_worked.iter().map(worked));
    answer.section("When the unseen locations were last seen", why.last_known.iter().map(cause));
    answer.section("Related workloads", why.owners.iter().chain(&why.parts).chain(&why.kinds).map(data));
    Ok(answer)
}

fn difference(comparison: &Comparison, FieldDifference { field, values }: &FieldDifference) -> String {
    let value = |FieldValue { value, locations, edited_by }: &FieldValue| {
        let edited = edited_by.as_ref().map(|manager| format!(", edited by {}", data(manager))).unwrap_or_default();
        format!("{} in {}{edited}", value.as_ref().map_or("nothing".to_owned(), data), names(locations))
    };
    let sides = comparison.sides.iter().zip(values).map(|(side, values)| {
        let more = if values.len() > MAX_VALUES { ", and other values" } else { "" };
        format!("{} has {}{more}", side.name, Vec::from_iter(values.iter().take(MAX_VALUES).map(value)).join(", and "))
    });
    format!("{}: {}", data(field), Vec::from_iter(sides).join("; "))
}

pub(super) fn diff(reader: &Reader, arguments: &Arguments) -> Result<Answer, QueryError> {
    let diff = query::diff::read(reader, &arguments.filter(), arguments.between.as_deref())?;
    let Some(comparison) = &diff.comparison else {
        let mut answer = Answer::new(format!("The last change of {}.", diff.workload), diff.time, &diff.unseen);
        answer.section("Changes", diff.changes.iter().map(|it| change(it, diff.time)));
        let first = diff.changes.first().and_then(|it| it.change.as_ref());
        let fields = first.into_iter().flat_map(|change| change.fields.iter().map(move |field| (change, field)));
        let fields = fields.map(|(change, field)| {
            let by = field.by.as_ref().map(|author| format!(", by {}", author.manager)).unwrap_or_default();
            data(format!("{} {}{by}", field.name().in_words(change.several_containers), field.in_words(usize::MAX)))
        });
        answer.part_of_a_section("The fields of the first", fields, first.map_or(0, |it| it.omitted as usize));
        return Ok(answer);
    };
    let headline = format!("Fields of {} that differ: {}.", diff.workload, comparison.differences.len());
    let mut answer = Answer::new(headline, diff.time, &diff.unseen);
    for side in &comparison.sides {
        if !side.without_template.is_empty() {
            answer.note(format!("Not compared, for want of a pod template: {}.", names(&side.without_template)));
        } else if side.locations.is_empty() {
            answer.note(format!("Nothing was compared, since no record can be seen in {}.", side.name));
        }
    }
    answer.section("Differences", comparison.differences.iter().map(|it| difference(comparison, it)));
    answer.section("Hidden values that could not be compared", comparison.not_compared.iter().map(data));
    Ok(answer)
}
