//! Releases by location or by environment, and the members of one.

use std::collections::BTreeMap;

use adsum_model::api::{Release, ReleaseLocation, ReleaseMember, Stage, Unmapped};
use adsum_model::{State, count, first_few};

use super::records;
use super::table::{Cell, Table, Tone};

/// Beyond so many locations, those that are alike share a row.
const FEW: usize = 10;

pub(super) fn tone(stage: Stage) -> Tone {
    match stage {
        Stage::HookFailed | Stage::Failed | Stage::SyncFailed => Tone::Bad,
        Stage::NotPickedUp | Stage::NotApplied | Stage::Missing | Stage::Drifted => Tone::Warning,
        Stage::NotSeen | Stage::CannotTell | Stage::Other => Tone::Unknown,
        Stage::Applying | Stage::RollingOut => Tone::Busy,
        Stage::Serving => Tone::Good,
        Stage::Applied => Tone::Faint,
    }
}

pub(crate) fn unmapped_notes(unmapped: &[Unmapped]) -> impl Iterator<Item = String> {
    let mut by_destination: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    unmapped.iter().for_each(|it| by_destination.entry(&it.destination).or_default().push(&it.release));
    by_destination.into_iter().map(|(destination, releases)| {
        format!(
            "No location is known to be {destination}, which {} goes to. List it under a location's destinations in the fleet file.",
            first_few(releases)
        )
    })
}

/// Each row's environment, with its locations. The most urgent location comes first, and so does its row.
fn rows(release: &Release, by_environment: bool, is_shared: bool) -> Vec<(Option<&str>, Vec<&ReleaseLocation>)> {
    let mut rows: Vec<(Option<&str>, Vec<&ReleaseLocation>)> = Vec::new();
    for location in &release.locations {
        let environments = location.environments.iter().filter(|_| by_environment).map(|it| Some(it.as_str()));
        let environments = Vec::from_iter(environments);
        for environment in if environments.is_empty() { vec![None] } else { environments } {
            let is_alike = |it: &ReleaseLocation| {
                (it.stage, &it.revision, &it.message) == (location.stage, &location.revision, &location.message)
            };
            match rows.iter_mut().find(|(other, alike)| is_shared && *other == environment && is_alike(alike[0])) {
                Some((_, alike)) => alike.push(location),
                None => rows.push((environment, vec![location])),
            }
        }
    }
    rows.sort_by_key(|(environment, _)| (environment.is_none(), *environment));
    rows
}

fn locations(alike: &[&ReleaseLocation]) -> String {
    match alike {
        [_] | [_, _] => first_few(alike.iter().map(|it| &it.location)),
        _ => count(alike.len() as u32, "location"),
    }
}

fn worst(member: &ReleaseMember) -> Cell {
    Cell::new(format!("{} {}", member.workload, member.state.as_str())).toned(records::tone(member.state))
}

pub(crate) fn table(releases: &[Release], by_environment: bool, wide: bool) -> Table {
    let headings = ["RELEASE", "TOOL", "ENVIRONMENT", "LOCATION", "VERSION", "STAGE", "WORST MEMBER", "MESSAGE"];
    let is_shared = by_environment || (!wide && releases.iter().any(|it| it.locations.len() > FEW));
    let each = releases
        .iter()
        .flat_map(|release| rows(release, by_environment, is_shared).into_iter().map(move |row| (release, row)));
    let table = Table::new(headings).with_rows(each.map(|(release, (environment, alike))| {
        let first = alike[0];
        vec![
            Cell::new(&release.name),
            Cell::new(release.tool.program()),
            Cell::or_dash(environment),
            Cell::new(locations(&alike)),
            Cell::dash_if_empty(&first.revision),
            Cell::new(first.stage.in_words()).toned(tone(first.stage)),
            first.worst.as_ref().map_or_else(|| Cell::new("-"), worst),
            Cell::new(&first.message),
        ]
    }));
    table.without_if(!by_environment, &["ENVIRONMENT"])
}

/// Of a large fleet, only the members that are not ready are shown unless `wide` is set.
pub(crate) fn members(releases: &[Release], wide: bool) -> Table {
    let each = releases.iter().flat_map(|release| {
        let is_shown = move |it: &&ReleaseMember| {
            wide || release.locations.len() <= FEW || ![State::Ready, State::Idle].contains(&it.state)
        };
        release
            .locations
            .iter()
            .flat_map(move |it| it.members.iter().filter(is_shown).map(|member| (&it.location, member)))
    });
    Table::new(["LOCATION", "MEMBER", "STATE", "VERSION", "READY", "MESSAGE"]).with_rows(each.map(
        |(location, member)| {
            vec![
                Cell::new(location),
                Cell::new(format!("{}{}", member.workload, if member.hook { " (hook)" } else { "" })),
                Cell::new(member.state.as_str()).toned(records::tone(member.state)),
                Cell::dash_if_empty(&member.version),
                Cell::or_dash((member.desired > 0).then(|| format!("{}/{}", member.ready, member.desired))),
                Cell::new(&member.message),
            ]
        },
    ))
}
