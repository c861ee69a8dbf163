//! The last step before a message leaves: other people's text loses the template's literal values.
//!
//! A message is our own words, and then after the first colon whatever it quotes. Only that part is searched, or an
//! argument such as `start` would take a word out of `cannot start`.

use std::cell::OnceCell;

use adsum_model::Text;
use adsum_model::observation::{Observation, Problem};
use adsum_model::reason::Reason;

use crate::kinds::WorkloadContext;
use crate::objects::{Body, Literals, Redactor, Strictness, Template};

/// Causes that the kubelet, the scheduler or a driver words, in terms of nodes, volumes and images.
const OF_THE_CLUSTER: [Reason; 13] = [
    Reason::UNSCHEDULABLE,
    Reason::EVICTED,
    Reason::CONFIG_ERROR,
    Reason::CANNOT_START,
    Reason::VOLUME_UNAVAILABLE,
    Reason::SANDBOX_FAILED,
    Reason::IMAGE_PULL_DENIED,
    Reason::IMAGE_PULL_FAILED,
    Reason::NOT_READY,
    Reason::NODE_NOT_READY,
    Reason::BLOCKED,
    Reason::DEADLINE_EXCEEDED,
    Reason::PARTITIONED,
];

pub(super) struct Redaction<'a> {
    ctx: &'a WorkloadContext<'a>,
    /// Made only for a workload that has something to quote.
    redactor: OnceCell<Redactor>,
    for_output: OnceCell<Redactor>,
}

impl<'a> Redaction<'a> {
    pub(super) fn new(ctx: &'a WorkloadContext<'a>) -> Self {
        Self { ctx, redactor: OnceCell::new(), for_output: OnceCell::new() }
    }

    pub(super) fn of_observation(&self, observation: &mut Observation) {
        let Observation { wanted, previous, hold, pending, cron, notes, origin, .. } = observation;
        let versions = std::iter::once(wanted).chain(previous).map(|version| &mut version.problem);
        let runs = cron.iter_mut().flat_map(|cron| &mut cron.runs).flat_map(|run| [&mut run.cause, &mut run.ending]);
        versions.chain(runs).flatten().for_each(|problem| self.of_problem(problem));
        for hold in [hold, pending].into_iter().flatten() {
            self.of_quotation(&mut hold.message, strictness(&hold.reason));
        }
        // Routes' faults are left alone. Their controllers see no template, and they name Services, as values do too.
        for message in notes {
            self.of_quotation(message, Strictness::UnusualValues);
        }
        if let Some(origin) = origin
            && let Some(cause) = &mut origin.change_cause
        {
            *cause = self
                .without_rejected_value(cause, Strictness::UnusualValues, origin.commit.as_deref().as_slice())
                .into();
        }
    }

    pub(super) fn of_problem(&self, problem: &mut Problem) {
        let is_exit = problem.reason.is_crash();
        match problem.message.split_once(": ").filter(|_| is_exit) {
            Some((own, output)) => problem.message = format!("{own}: {}", self.of_output(output)).into(),
            None => self.of_quotation(&mut problem.message, strictness(&problem.reason)),
        }
    }

    /// For what a program wrote, wherever in a message that goes.
    pub(super) fn of_output(&self, output: &str) -> String {
        let redactor = self.for_output.get_or_init(|| Redactor::without_scripts(self.literals()));
        redactor.redact(output, Strictness::AnyValue, &self.public_names(&[]))
    }

    fn of_quotation(&self, message: &mut Text, strictness: Strictness) {
        // The API server words this one, from the quota's own figures.
        let Some((own, quoted)) = message.split_once(": ").filter(|(_, it)| !it.starts_with("exceeded quota: ")) else {
            return;
        };
        *message = format!("{own}: {}", self.without_rejected_value(quoted, strictness, &policies(quoted))).into();
    }

    fn without_rejected_value(&self, text: &str, strictness: Strictness, also_public: &[&str]) -> String {
        let redactor = self.redactor.get_or_init(|| Redactor::new(self.literals()));
        redactor.redact(text, strictness, &self.public_names(also_public))
    }

    fn literals(&self) -> impl Iterator<Item = &'a Literals> {
        self.templates().map(|it| &it.literals).chain([&self.ctx.workload.former_literals])
    }

    /// What leaves in any case.
    fn public_names<'b>(&'b self, also: &[&'b str]) -> Vec<&'b str> {
        let WorkloadContext { object, template, .. } = self.ctx;
        let containers = self.templates().flat_map(|it| &it.containers).flat_map(|it| [&it.name, &it.image]);
        let names = [&object.meta.name, &object.meta.namespace, &template.version].into_iter().chain(containers);
        names.map(Text::as_str).chain(also.iter().copied()).collect()
    }

    /// An Event may be about an earlier template than the wanted one.
    fn templates(&self) -> impl Iterator<Item = &'a Template> {
        let WorkloadContext { index, object, template, .. } = *self.ctx;
        let owned = index.owned_by(object).chain(index.deleted_children(object));
        std::iter::once(template).chain(owned.filter_map(|it| match &it.body {
            Body::Revision(revision) => Some(&revision.template),
            Body::Job(job) => Some(&job.template),
            _ => None,
        }))
    }
}

fn strictness(reason: &Reason) -> Strictness {
    if OF_THE_CLUSTER.contains(reason) { Strictness::UnusualValues } else { Strictness::AnyValue }
}

/// The words that name the webhook or the policy that refused. Gatekeeper puts its constraint's name in brackets.
fn policies(text: &str) -> Vec<&str> {
    let forms = [
        ("webhook \"", "\""),
        ("ValidatingAdmissionPolicy '", " denied request"),
        ("\" denied the request", ":"),
        ("request: [", "]"),
    ];
    let named = |(start, end): (&str, &str)| {
        let named = &text[text.find(start)?..];
        Some(&named[..start.len() + named[start.len()..].find(end)? + end.len()])
    };
    forms.into_iter().filter_map(named).collect()
}
