//! The gate on several workloads.

mod moment;

use std::collections::BTreeMap;
use std::time::Duration;

use adsum_model::api::{Filter, Gate, GateQuery, GateVerdict, Pins};
use adsum_model::gate::{GateTerms, MembersAnswer, Subject};
use adsum_model::link::{MembersRequest, Question, ReplyBody};
use adsum_model::{LocationName, Text, count};
use futures::future::join_all;

use self::moment::{Answers, Moment};
use super::asking::{DEADLINE, NO_ANSWER, ReadFrom, TOO_LATE, ask};
use super::named::{self, Named};
use crate::query::Reader;
use crate::query::error::{QueryError, QueryResult};
use crate::selection::{SelectedView, Selection};
use crate::state::{Facet, RecordEntry};

const MAX_NAMED: usize = 500;
/// For a question about the workloads that the answer before it brought to light.
const FOLLOW_UP_DEADLINE: Duration = Duration::from_millis(750);

/// One request to the gate.
struct Request<'a> {
    reader: &'a Reader,
    selection: Selection,
    subject: Subject,
    named: Vec<Named>,
    terms: &'a GateTerms,
    pins: &'a Pins,
}

pub(super) async fn decide(reader: &Reader, query: &GateQuery, terms: &GateTerms, pins: &Pins) -> QueryResult<Gate> {
    if pins.workloads.len().max(query.workload.split(',').count()) > MAX_NAMED {
        return Err(QueryError::TooManyWorkloads(MAX_NAMED));
    }
    let (subject, named, title) = match (&query.release, &query.system) {
        (Some(release), _) => (Subject::Release, Vec::new(), format!("release {release}")),
        (_, Some(system)) => (Subject::System, Vec::new(), format!("system {system}")),
        _ if pins.workloads.is_empty() => {
            let named = named::of_query(reader, query)?;
            let title = Vec::from_iter(named.iter().map(|it| it.workload.to_string())).join(",");
            (Subject::Named, named, title)
        }
        _ => {
            let (named, assumed) = named::of_manifest(reader, query, &pins.workloads)?;
            let workloads = count(named.iter().filter(|it| !it.hook).count() as u32, "workload");
            let assumed = assumed.map(|it| format!(" (namespace {it} assumed; choose another with -n)"));
            (Subject::Named, named, format!("the manifest's {workloads}{}", assumed.unwrap_or_default()))
        }
    };
    // Each named workload has its own namespace by now.
    let namespace = query.namespace.clone().filter(|_| subject != Subject::Named);
    let selection = reader.select(&Filter { namespace: namespace.clone(), ..query.filter() })?;
    selection.read(&reader.shared, |selected| require_within_token(selected, namespace.is_some()))?;

    let request = Request { reader, selection, subject, named, terms, pins };
    let mut answers = Answers::new();
    let gate = request.ask(&mut answers, None).await?.decide(&title, &answers, &MembersAnswer::NotAsked);
    if !matches!(gate.verdict, GateVerdict::Passed | GateVerdict::Failed) {
        return Ok(gate);
    }
    let moment = request.ask(&mut answers, Some(ReadFrom::ApiServer)).await?;
    Ok(moment.decide(&title, &answers, &MembersAnswer::Unanswered(TOO_LATE)))
}

/// A gate that passed on the part that its token sees would be taken for one on the whole.
fn require_within_token(
    SelectedView { view, selection, .. }: SelectedView<'_>,
    has_namespace: bool,
) -> QueryResult<()> {
    if selection.may_exceed_its_token(view) {
        return Err(QueryError::GateExceedsToken);
    }
    let releases = selection.release().into_iter().flat_map(|it| it.bare_names()).map(|name| Facet::release(name));
    let facets = releases.chain(selection.system().map(|system| Facet::system(system)));
    let access = selection.access();
    let hidden =
        facets.flat_map(|it| view.workloads_with(it)).filter(|(key, _)| !access.covers(None, Some(&key.namespace)));
    let is_member = |it: &RecordEntry| selection.has_member(&it.key, it.system().map(Text::as_str), it.release());
    let mut members = hidden
        .flat_map(|(_, entries)| entries.iter())
        .filter(|(name, it)| selection.has_location(name) && !access.sees(name, &it.key.namespace) && is_member(it));
    if has_namespace || members.next().is_none() { Ok(()) } else { Err(QueryError::GateExceedsNamespaces) }
}

impl Request<'_> {
    /// Asks every collector to read from `source` or, with none, those whose answer is needed for any verdict at all.
    /// Returns the view as it is after their answers.
    async fn ask(&self, answers: &mut Answers, source: Option<ReadFrom>) -> QueryResult<Moment<'_>> {
        let moment = Moment::of(self)?;
        let questions = moment.questions(answers, source)?;
        if questions.is_empty() {
            return Ok(moment);
        }
        // While it is held, each change to one of its workloads makes the view copy that.
        drop(moment);
        self.put(questions, answers, DEADLINE).await;
        let moment = Moment::of(self)?;
        let questions = moment.follow_ups(answers);
        if questions.is_empty() {
            return Ok(moment);
        }
        drop(moment);
        self.put(questions, answers, FOLLOW_UP_DEADLINE).await;
        Moment::of(self)
    }

    async fn put(&self, questions: BTreeMap<LocationName, MembersRequest>, answers: &mut Answers, within: Duration) {
        let asked_at = self.reader.shared.now();
        let earlier = &*answers;
        let one = async |(location, question): (LocationName, MembersRequest)| {
            let reread_at = question.reread.then_some(asked_at).or_else(|| earlier.get(&location)?.reread_at());
            let answer = match ask(self.reader, &location, Question::ConfirmMembers(question.into()), within).await {
                Ok(ReplyBody::ConfirmedMembers(found)) => MembersAnswer::Answered {
                    members: found.members.into_iter().collect(),
                    reread_at,
                    time: found.time,
                },
                other => MembersAnswer::Unanswered(other.err().unwrap_or(NO_ANSWER)),
            };
            (location, answer)
        };
        let answered = join_all(questions.into_iter().map(one)).await;
        answers.extend(answered);
    }
}
