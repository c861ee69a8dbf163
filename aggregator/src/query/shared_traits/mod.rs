//! What separates the places where a workload fails from those where it works.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::api::SharedTraits;
use adsum_model::separation::{FALSE_CLAIM_RATE, Separation, TraitCounts, Traits};
use adsum_model::template::{Field, FieldName, IMAGE_FIELD, RESTART_FIELD, VERSION_FIELD, has_several_containers};
use adsum_model::{ImageReference, Judgement, LocationName, Replica, State, Text, capped};

use crate::grouping::by_key;
use crate::state::Location;

const MAX_TRAITS: usize = 6;
const MAX_VALUE_CHARS: usize = 80;
const MAX_LOCATIONS: usize = 5;
/// Of the chance of a false claim, the share of the tests among replicas, if locations are tested too.
const REPLICAS_SHARE: f64 = 0.25;

/// A live record that is ready or in trouble.
pub(super) type Judged<'a> = (&'a Location, &'a Judgement);

fn fails(judged: &Judgement) -> bool {
    judged.verdict.state.is_trouble()
}

/// Some failing locations and some that work, with the words for each.
struct Comparison {
    members: Vec<usize>,
    failing: String,
    others: String,
}

pub(super) fn find(records: &[Judged<'_>]) -> Vec<SharedTraits> {
    let records =
        Vec::from_iter(records.iter().copied().filter(|(_, it)| fails(it) || it.verdict.state == State::Ready));
    let comparisons = comparisons(&records);
    let of_replicas = Vec::from_iter(records.iter().filter(|(_, it)| fails(it) && has_ready_and_failing_replicas(it)));
    let replicas_share = match (comparisons.len(), of_replicas.len()) {
        (0, _) => 1.0,
        (_, 0) => 0.0,
        _ => REPLICAS_SHARE,
    };
    let mut found = among_locations(&records, &comparisons, FALSE_CLAIM_RATE * (1.0 - replicas_share));
    let allowed = FALSE_CLAIM_RATE * replicas_share / of_replicas.len() as f64;
    let within =
        of_replicas.into_iter().filter_map(|(location, judged)| among_replicas(&location.name, judged, allowed));
    found.extend(within.take(MAX_LOCATIONS));
    found
}

/// All locations first. Then those on the version that fails, since a rollout in stages has not reached all that would
/// fail on it. Then each reason by itself, since two faults may be at work.
fn comparisons(records: &[Judged<'_>]) -> Vec<Comparison> {
    let (failing, working): (Vec<usize>, Vec<usize>) = (0..records.len()).partition(|it| fails(records[*it].1));
    if failing.is_empty() || working.is_empty() {
        return Vec::new();
    }
    let comparison = |failing: &[usize], working: &[usize], words: String, others: String| Comparison {
        members: [failing, working].concat(),
        failing: words,
        others,
    };
    let mut comparisons = vec![comparison(&failing, &working, String::new(), String::new())];
    let label = |position: &usize| &records[*position].1.observation.wanted.label;
    let version = label(&failing[0]);
    let peers = Vec::from_iter(working.iter().copied().filter(|it| label(it) == version));
    if failing.iter().all(|it| label(it) == version) && (1..working.len()).contains(&peers.len()) {
        comparisons.push(comparison(&failing, &peers, String::new(), format!(" on {version}")));
    }
    let by_reason = by_key(failing.iter().map(|it| (records[*it].1.verdict.reason.in_words(), *it)));
    for (reason, alike) in by_reason.into_iter().filter(|(_, alike)| (2..failing.len()).contains(&alike.len())) {
        comparisons.push(comparison(&alike, &working, format!(" ({reason})"), String::new()));
    }
    comparisons
}

/// The first comparison has half of the `allowed` chance if there are others, and they share the rest.
fn among_locations(records: &[Judged<'_>], comparisons: &[Comparison], allowed: f64) -> Vec<SharedTraits> {
    let Some((first, narrower)) = comparisons.split_first() else { return Vec::new() };
    let traits = traits(records);
    let test = |Comparison { members, failing, others }: &Comparison, allowed: f64| {
        let separation = Separation::find(members.iter().map(|it| (fails(records[*it].1), &traits[*it])))?;
        (f64::from(separation.chance) <= allowed).then(|| in_words(separation, "location", failing, others, None))
    };
    let of_all = test(first, if narrower.is_empty() { allowed } else { allowed / 2.0 });
    let is_exact = |it: &SharedTraits| it.counts.failing_with == it.counts.failing && it.counts.others_with == 0;
    if of_all.as_ref().is_some_and(is_exact) {
        return Vec::from_iter(of_all);
    }
    let mut found = Vec::from_iter(narrower.iter().filter_map(|it| test(it, allowed / 2.0 / narrower.len() as f64)));
    found.extend(of_all.filter(|of_all| found.iter().all(|it| it.traits != of_all.traits)));
    found.dedup_by(|one, other| one.traits == other.traits);
    found
}

fn has_ready_and_failing_replicas(judged: &Judgement) -> bool {
    (1..judged.observation.wanted.active).contains(&judged.observation.wanted.ready)
}

fn among_replicas(
    location: &LocationName,
    Judgement { observation, .. }: &Judgement,
    allowed: f64,
) -> Option<SharedTraits> {
    let listed = &observation.wanted.replicas.to_vec();
    let separation = match listed.iter().filter(|it| !it.terminating).count() as u32 >= observation.wanted.active {
        true => Replica::placement_of_failures(listed)?,
        false => observation.spec.as_ref()?.placement.as_deref()?.clone(),
    };
    let words = format!(" in {location}");
    (f64::from(separation.chance) <= allowed).then(|| in_words(separation, "replica", &words, "", Some(location)))
}

fn in_words(
    Separation { counts, traits, .. }: Separation,
    noun: &str,
    which: &str,
    which_others: &str,
    location: Option<&LocationName>,
) -> SharedTraits {
    let TraitCounts { failing, failing_with, others, others_with } = counts;
    let (some, verb) = match failing {
        1 => (format!("The 1 failing {noun}"), "has"),
        _ if failing_with == failing => (format!("All {failing} failing {noun}s"), "have"),
        _ => (format!("{failing_with} of the {failing} failing {noun}s"), "have"),
    };
    let few = if others_with == 0 { "none".to_owned() } else { others_with.to_string() };
    let rest = if others == 1 { "not the 1 other".to_owned() } else { format!("{few} of the {others} others") };
    let more = (traits.len() > MAX_TRAITS).then(|| format!("and {} more", traits.len() - MAX_TRAITS));
    let traits = Vec::from_iter(traits.into_iter().take(MAX_TRAITS).map(String::from));
    let list = Vec::from_iter(traits.iter().cloned().chain(more)).join("; ");
    SharedTraits {
        message: format!("{some}{which}, and {rest}{which_others}, {verb}: {list}"),
        traits,
        counts,
        location: location.cloned(),
    }
}

/// `v1.31.4-eks-2d5f260` is 1.31, and 1.31.4.
fn kubernetes_versions(version: &str) -> Option<[String; 2]> {
    let mut numbers = version.trim_start_matches('v').split(|it: char| !it.is_ascii_digit());
    let minor = format!("{}.{}", numbers.next()?, numbers.next()?);
    Some([minor.clone(), numbers.next().map_or(minor.clone(), |patch| format!("{minor}.{patch}"))])
}

/// The traits of each location. To lack a label or a field that another has is a trait too.
fn traits(records: &[Judged<'_>]) -> Vec<Traits> {
    let labels =
        BTreeSet::from_iter(records.iter().flat_map(|(location, _)| location.labels.iter().map(|(key, _)| key)));
    let specs = || records.iter().filter_map(|(_, judged)| judged.observation.template_spec());
    let all_fields = BTreeSet::from_iter(specs().flat_map(|spec| spec.fields.iter().map(|field| field.name)));
    let names_container = has_several_containers(all_fields.iter().copied());
    let fields = all_fields.into_iter().filter(|it| ![IMAGE_FIELD, VERSION_FIELD, RESTART_FIELD].contains(&it.name));
    let fields = Vec::from_iter(fields.map(|name| (name, name.in_words(names_container))));
    // A trait's words must stand for one value, and no answer may have a digest of a hidden one.
    let mut first_with = BTreeMap::new();
    let mut of_location = |&(location, Judgement { observation, .. }): &Judged<'_>| {
        let mut traits = Traits::new();
        let mut add = |dimension: &str, words: String| traits.push((dimension.into(), words.into()));
        let wanted = &observation.wanted;
        add("version", format!("version {}", wanted.label));
        let kubernetes = location.kubernetes_version().and_then(kubernetes_versions).into_iter().flatten();
        kubernetes.for_each(|version| add("kubernetes", format!("Kubernetes {version}")));
        let platforms =
            wanted.containers.iter().flat_map(|it| &it.platforms).filter_map(|(_, it)| it.rsplit('/').next());
        let architectures = observation.spec.iter().flat_map(|spec| &spec.architectures).map(Text::as_str);
        BTreeSet::from_iter(platforms.chain(architectures))
            .into_iter()
            .for_each(|it| add("architecture", format!("{it} nodes")));
        for key in &labels {
            add(
                "labels",
                location.labels.get(key).map_or_else(|| format!("no label {key}"), |value| format!("{key}={value}")),
            );
        }
        for container in wanted.containers.iter().filter(|it| !it.init) {
            add("images", format!("image {}", container.running_image.as_ref().unwrap_or(&container.image)));
            for id in &container.image_ids {
                let name = ImageReference::of(&container.image).name();
                add(
                    &format!("digest {} {}", container.name, id.is_local()),
                    format!("digest {} of {name}", id.short()),
                );
            }
        }
        let Some(spec) = observation.template_spec() else { return traits };
        let own: BTreeMap<FieldName<'_>, Field<'_>> = spec.fields.iter().map(|field| (field.name, field)).collect();
        for (name, words) in &fields {
            let Some(Field { shown, hidden, .. }) = own.get(name) else {
                add("fields", format!("no {words}"));
                continue;
            };
            add("fields", format!("{words} {}", capped(shown, MAX_VALUE_CHARS)).trim_end().to_owned());
            if let Some(key) = spec.key_id.filter(|_| !hidden.is_empty()) {
                let first = first_with.entry((key.0, (*hidden).to_owned())).or_insert_with(|| location.name.clone());
                add(&format!("{key} {words}"), format!("{words} as in {first}"));
            }
        }
        traits
    };
    records.iter().map(&mut of_location).collect()
}

#[cfg(test)]
mod tests;
