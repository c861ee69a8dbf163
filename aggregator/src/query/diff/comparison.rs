//! One workload's wanted templates in two locations or environments, field by field.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::api::{ComparedSide, Comparison, FieldDifference, FieldValue};
use adsum_model::template::{Field, FieldName, RESTART_FIELD, VERSION_FIELD, has_several_containers};
use adsum_model::{LocationName, Observation, Spec, excerpt};

use super::Reported;
use crate::grouping::grouped;
use crate::query::error::{QueryError, QueryResult};
use crate::selection::{SelectedView, environments_near, locations_near};

/// A location of one side.
struct Member<'a> {
    location: &'a LocationName,
    observation: &'a Observation,
    spec: &'a Spec,
    fields: BTreeMap<FieldName<'a>, Field<'a>>,
}

pub(super) fn of(selected: SelectedView<'_>, records: &[Reported<'_>], names: &str) -> QueryResult<Comparison> {
    let names: [&str; 2] =
        Vec::from_iter(names.split(',').map(str::trim)).try_into().map_err(|_| QueryError::NotTwoPlaces)?;
    let [(one, of_one), (other, of_other)] = [side(selected, records, names[0])?, side(selected, records, names[1])?];
    let mut comparison = Comparison {
        sides: vec![one, other],
        differences: Vec::new(),
        not_compared: Vec::new(),
        why_not_compared: None,
    };
    if !of_one.is_empty() && !of_other.is_empty() {
        compare(&mut comparison, [&of_one, &of_other]);
    }
    Ok(comparison)
}

/// A name means a location if there is one, and otherwise an environment. `env:NAME` means the environment.
pub(super) fn locations_of<'a>(selected: SelectedView<'a>, name: &str) -> QueryResult<BTreeSet<&'a LocationName>> {
    let SelectedView { view, selection, .. } = selected;
    let named = name.parse().ok().filter(|it| view.is_visible_to(selection.access(), it));
    if let Some(location) = named.and_then(|it| view.location(&it)) {
        return Ok([&location.name].into());
    }
    let environment = view.fleet_config().environments.get(name.strip_prefix("env:").unwrap_or(name));
    let near = || [locations_near, environments_near].map(|near| near(view, selection.access(), name)).concat();
    let environment = environment.ok_or_else(|| QueryError::NoPlace(excerpt(name), near()))?;
    Ok(view.locations().filter(|it| it.matches(&environment.selector)).map(|it| &it.name).collect())
}

fn side<'a>(
    selected: SelectedView<'_>,
    records: &[Reported<'a>],
    name: &str,
) -> QueryResult<(ComparedSide, Vec<Member<'a>>)> {
    let locations = locations_of(selected, name)?;
    let mut side = ComparedSide { name: name.into(), locations: Vec::new(), without_template: Vec::new() };
    let mut members = Vec::new();
    for &(location, judged, _) in records.iter().filter(|(name, ..)| locations.contains(name)) {
        let observation = &judged.observation;
        let Some(spec) = observation.template_spec() else {
            side.without_template.push(location.clone());
            continue;
        };
        side.locations.push(location.clone());
        members.push(Member {
            location,
            observation,
            spec,
            fields: spec.fields.iter().map(|it| (it.name, it)).collect(),
        });
    }
    Ok((side, members))
}

fn compare(comparison: &mut Comparison, sides: [&[Member<'_>]; 2]) {
    let all = || sides.iter().copied().flatten();
    let keys = BTreeSet::from_iter(all().map(|member| member.spec.key_id.map(|id| id.0)));
    let has_one_key = keys.len() == 1 && !keys.contains(&None);
    let names = BTreeSet::from_iter(all().flat_map(|member| member.fields.keys().copied()));
    let names_container = has_several_containers(names.iter().copied());
    let mut differences =
        Vec::from_iter(difference("version".into(), sides, None, |it| Some(it.observation.wanted.label.to_string())));
    differences
        .extend(difference("replicas".into(), sides, None, |it| it.observation.desired.map(|it| it.to_string())));
    let mut names = Vec::from_iter(names.into_iter().filter(|it| it.name != VERSION_FIELD && it.name != RESTART_FIELD));
    names.sort_by_key(|name| name.container.is_empty());
    for name in names {
        let hidden =
            || all().filter_map(|member| member.fields.get(&name)).map(|it| it.hidden).filter(|it| !it.is_empty());
        // Digests are numbered as they come, so that no answer has one.
        let mut numbers = BTreeMap::new();
        for digest in hidden().filter(|_| has_one_key) {
            let next = numbers.len() + 1;
            numbers.entry(digest).or_insert(next);
        }
        let value = |member: &Member<'_>| {
            let Field { shown, hidden, .. } = member.fields.get(&name)?;
            let hidden = match numbers.get(hidden).filter(|_| numbers.len() > 1) {
                Some(number) => format!("(hidden value {number})"),
                None => if shown.is_empty() { "(hidden)" } else { "" }.to_owned(),
            };
            Some(format!("{shown} {hidden}").trim().to_owned())
        };
        match difference(name.in_words(names_container), sides, Some(name), value) {
            Some(difference) => differences.push(difference),
            None if !has_one_key && hidden().next().is_some() => {
                comparison.not_compared.push(name.in_words(names_container))
            }
            None => {}
        }
    }
    comparison.differences = differences;
    comparison.why_not_compared = (!comparison.not_compared.is_empty()).then(|| match keys.contains(&None) {
        true => "give the collectors the same --comparison-key-file to compare hidden values".to_owned(),
        false => "their collectors have different comparison keys".to_owned(),
    });
}

/// Nothing if both sides have the same values.
fn difference(
    field: String,
    sides: [&[Member<'_>]; 2],
    name: Option<FieldName<'_>>,
    value: impl Fn(&Member<'_>) -> Option<String>,
) -> Option<FieldDifference> {
    let values = sides.map(|members| {
        let each = grouped(members.iter().map(|member| (value(member), member))).into_iter().map(|(value, members)| {
            let edit = members.iter().flat_map(|it| &it.spec.hand_edits).find(|edit| Some(edit.name()) == name);
            let locations = members.iter().map(|member| member.location.clone()).collect();
            FieldValue { value, locations, edited_by: edit.map(|edit| edit.manager.to_string()) }
        });
        Vec::from_iter(each)
    });
    let [one, other] = values.each_ref().map(|values| BTreeSet::from_iter(values.iter().map(|it| &it.value)));
    (one != other).then(|| FieldDifference { field, values: values.to_vec() })
}
