//! What the view holds for a gate on several workloads, as of one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use adsum_model::api::Gate;
use adsum_model::delivery::{Criterion, MemberEvidence, ReleaseEvidence};
use adsum_model::gate::{self, MembersAnswer, SeveralEvidence, SeveralLocation, Subject};
use adsum_model::link::MembersRequest;
use adsum_model::{LocationName, Text, WorkloadRef, first_few};

use super::Request;
use crate::query::error::{QueryError, QueryResult};
use crate::query::gate::asking::{ReadFrom, pin};
use crate::query::gate::named::{Resolved, resolve};
use crate::query::releases::Gathered;
use crate::selection::SelectedView;
use crate::state::{Location, NOT_CONNECTED, namespaced_name};

/// So many fit in one answer of a collector's.
const MAX_MEMBERS: usize = 2_000;
/// For this long after a change, a verdict may rest on times that only the collector knows.
const RECENT: Duration = Duration::from_secs(20);

pub(super) type Answers = BTreeMap<LocationName, MembersAnswer>;

pub(super) struct Moment<'r> {
    request: &'r Request<'r>,
    gathered: Gathered<'r>,
    resolved: Resolved<'r>,
    /// The names that were asked for, and that no location has.
    unknown: Vec<LocationName>,
    /// For each location, the workloads that the fleet file speaks of, with whether it expects each there.
    expected: BTreeMap<LocationName, BTreeMap<WorkloadRef, bool>>,
}

fn expectations(
    selected: SelectedView<'_>,
    workloads: BTreeSet<WorkloadRef>,
) -> BTreeMap<LocationName, BTreeMap<WorkloadRef, bool>> {
    let view = selected.view;
    let is_listed = |it: &WorkloadRef| view.first_expected(&namespaced_name(it)) == Some(namespaced_name(it));
    let listed = Vec::from_iter(workloads.into_iter().filter(is_listed));
    let each = |location: &Location| {
        let is_expected = |it: &WorkloadRef| view.expected(&namespaced_name(it), location).next().is_some();
        listed.iter().map(|it| (it.clone(), is_expected(it))).collect()
    };
    selected.locations().map(|location| (location.name.clone(), each(location))).collect()
}

impl<'r> Moment<'r> {
    pub(super) fn of(request: &'r Request<'r>) -> QueryResult<Self> {
        let Request { reader, selection, subject, named, .. } = request;
        selection.read(&reader.shared, |selected| {
            let resolved = resolve(selected, named)?;
            let present = (*subject == Subject::Named).then(|| resolved.present.keys().cloned().collect());
            let gathered = Gathered::with(selection, &reader.shared.policy, selected, present);
            let workloads = match subject {
                _ if selected.view.fleet_config().expectations.is_empty() => BTreeSet::new(),
                Subject::Named => named.iter().filter(|it| !it.hook).map(|it| it.workload.clone()).collect(),
                _ => selected.entries(None).map(|it| WorkloadRef::from(&it.entry.key)).collect(),
            };
            let unknown = selection.unknown_locations(selected.view).cloned().collect();
            Ok(Self { request, gathered, resolved, unknown, expected: expectations(selected, workloads) })
        })
    }

    /// The releases, with what the caller demands of each member and what its collector has said of it.
    fn releases<'m>(&'m self, answers: &'m Answers) -> Vec<ReleaseEvidence<'m>> {
        let mut releases = self.gathered.releases();
        for release in &mut releases {
            let answer = answers.get(release.location);
            for member in &mut release.members {
                let named = self.resolved.present.get(&(release.location.clone(), member.key.clone()));
                member.named = named.map(|it| it.criteria.as_slice());
                member.named_as_hook = named.is_some_and(|it| it.hook);
                if let Some(MembersAnswer::Answered { members, .. }) = answer {
                    member.annotations = members.get(member.key).map_or(&[], |it| &it.annotations);
                }
            }
        }
        // A manifest's hook may have no label. It must be beside its release, to be told from an earlier attempt's.
        let unplaced = releases
            .iter_mut()
            .filter(|it| it.id.is_none())
            .map(|it| (it.location, Vec::from_iter(it.members.extract_if(.., |member| member.named_as_hook))));
        for (location, hooks) in Vec::from_iter(unplaced.filter(|(_, hooks)| !hooks.is_empty())) {
            releases
                .iter_mut()
                .find(|it| it.location == location)
                .into_iter()
                .for_each(|it| it.members.extend(hooks.clone()));
        }
        releases.retain(|it| it.id.is_some() || !it.members.is_empty());
        releases
    }

    /// Where any location has a member, or is to get one.
    fn namespaces(&self, releases: &[ReleaseEvidence<'_>]) -> BTreeSet<Text> {
        let members = releases.iter().flat_map(|it| &it.members).filter(|it| it.selected).map(|it| &it.key.namespace);
        let named = self.request.named.iter().filter_map(|it| it.workload.namespace.as_ref());
        BTreeSet::from_iter(members.chain(named)).into_iter().cloned().collect()
    }

    fn why_unseen(&self, location: &Location, namespaces: &BTreeSet<Text>) -> Option<String> {
        self.gathered.why_unseen(location, &namespaces.iter().collect())
    }

    /// What to ask each location that can be seen, with its members.
    fn all_questions<'m>(
        &self,
        releases: &'m [ReleaseEvidence<'m>],
    ) -> BTreeMap<LocationName, (MembersRequest, Vec<&'m MemberEvidence<'m>>)> {
        let namespaces = self.namespaces(releases);
        let seen = self.gathered.locations.iter().filter(|(_, (it, _))| self.why_unseen(it, &namespaces).is_none());
        let question = MembersRequest { namespaces: namespaces.iter().cloned().collect(), ..MembersRequest::default() };
        let mut questions = BTreeMap::from_iter(seen.map(|(name, _)| (name.clone(), (question.clone(), Vec::new()))));
        for release in releases {
            let Some((question, members)) = questions.get_mut(release.location) else { continue };
            for member in release.members.iter().filter(|it| it.selected && it.unseen.is_none()) {
                let criteria = self.request.terms.target.criteria.iter().chain(member.named.into_iter().flatten());
                question.members.push((member.key.clone(), criteria.filter_map(Criterion::annotation).collect()));
                members.push(member);
            }
        }
        for (sync, location) in self.gathered.sync_entries().filter(|(it, _)| it.unreadable.is_none()) {
            let (question, _) = questions.entry(location.name.clone()).or_default();
            question.syncs.extend(Some(sync.key()).filter(|key| !question.syncs.contains(key)));
        }
        questions
    }

    /// See [`Request::ask`]. Those that have failed to answer, or have read from their API server, are left out.
    pub(super) fn questions(
        &self,
        answers: &Answers,
        source: Option<ReadFrom>,
    ) -> QueryResult<BTreeMap<LocationName, MembersRequest>> {
        let Request { terms, pins, .. } = self.request;
        let releases = self.releases(answers);
        let mut questions = BTreeMap::new();
        for (name, (question, members)) in self.all_questions(&releases) {
            if members.len() > MAX_MEMBERS {
                return Err(QueryError::TooManyWorkloads(MAX_MEMBERS));
            }
            let is_first_reading = terms.target.current && pin(pins, &name).is_none();
            let needs_an_answer = question.members.iter().any(|(_, annotations)| !annotations.is_empty())
                || members.iter().any(|it| self.gathered.now.since(it.modified) < RECENT);
            let needed = is_first_reading.then_some(ReadFrom::ApiServer).or(needs_an_answer.then_some(ReadFrom::Cache));
            let may_be_asked =
                matches!(answers.get(&name), None | Some(MembersAnswer::Answered { reread_at: None, .. }));
            if let Some(source) = source.or(needed).filter(|_| may_be_asked) {
                questions.insert(name, MembersRequest { reread: source == ReadFrom::ApiServer, ..question });
            }
        }
        Ok(questions)
    }

    /// For the locations whose answer has left a member out.
    pub(super) fn follow_ups(&self, answers: &Answers) -> BTreeMap<LocationName, MembersRequest> {
        let releases = self.releases(answers);
        let is_short = |(name, question): &(LocationName, MembersRequest)| {
            let Some(MembersAnswer::Answered { members, .. }) = answers.get(name) else { return false };
            question.members.iter().any(|(key, _)| !members.contains_key(key))
        };
        self.all_questions(&releases)
            .into_iter()
            .map(|(name, (question, _))| (name, question))
            .filter(is_short)
            .collect()
    }

    /// `unasked` stands for the answer of each connected collector that has given none.
    pub(super) fn decide(&self, title: &str, answers: &Answers, unasked: &MembersAnswer) -> Gate {
        let Request { terms, pins, subject, .. } = self.request;
        let disconnected = MembersAnswer::Unanswered(NOT_CONNECTED.into());
        let answer_of =
            |it: &Location| answers.get(&it.name).unwrap_or(if it.is_held() { unasked } else { &disconnected });
        let mut releases = self.releases(answers);
        let of_syncs = BTreeMap::from_iter(self.gathered.sync_entries().map(|(_, it)| (&it.name, answer_of(it))));
        for sync in releases.iter_mut().flat_map(|release| &mut release.syncs) {
            if let Some(MembersAnswer::Unanswered(why)) = of_syncs.get(sync.location) {
                sync.unseen.get_or_insert(why.to_string().into());
            }
        }
        let namespaces = self.namespaces(&releases);
        let nothing = BTreeMap::new();
        let location = |name, unseen, answer| SeveralLocation {
            name,
            unseen,
            answer,
            pin: pin(pins, name),
            lacking: self.resolved.lacking.get(name).map_or(&[], Vec::as_slice),
            expected: self.expected.get(name).unwrap_or(&nothing),
        };
        let known = self.gathered.locations.iter();
        let known = known.map(|(name, (it, _))| location(name, self.why_unseen(it, &namespaces), answer_of(it)));
        let unknown = self.unknown.iter().map(|name| location(name, Some("no such location".into()), unasked));
        let mut locations = Vec::from_iter(known.chain(unknown));
        locations.sort_by_key(|it| it.name);
        let evidence = SeveralEvidence { subject: *subject, locations: &locations, releases: &releases };
        let mut gate = gate::decide_several(title, terms, &evidence, self.gathered.now);
        let unmapped = self.gathered.unmapped(|_| *subject == Subject::Release);
        if !unmapped.is_empty() {
            let destinations = first_few(unmapped.iter().map(|it| &it.destination));
            gate.reason += &format!("; it is also delivered to {destinations}, which no location is known to be");
        }
        gate
    }
}
