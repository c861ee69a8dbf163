//! Removes a workload's literal template values from quoted text.
//!
//! Only quoted text is searched. In our own words, an argument such as `start` would damage `cannot start`.

use adsum_model::scrub;

use super::workload::WorkloadContext;
use crate::objects::{Explanation, Object, ProgramOutput, Quoted, Redactor, Strictness, Template};

/// Who wrote a quoted text, which decides what counts as a template's value in it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Author {
    /// A controller, webhook or policy that was shown the template, and may repeat any value.
    Controller,
    /// The kubelet, the scheduler or a driver. They write of nodes and volumes, so a plain word matches by chance.
    Cluster,
    /// The workload's own container. What a shell script prints is part of that script, and stays.
    Program,
    /// Any of them, as when a container's output is part of another fault's message. Every value is removed.
    Unknown,
}

impl WorkloadContext<'_> {
    /// Quoted text as it may appear in a message, without the values of this workload's templates.
    pub(crate) fn quote(&self, quoted: &Quoted, author: Author) -> String {
        self.quote_text(&scrub(quoted.unredacted()), author)
    }

    /// For a message with another program's text in its middle. All that follows its first colon counts as quoted.
    pub(crate) fn quote_after_colon(&self, message: String, author: Author) -> String {
        match message.split_once(": ") {
            Some((own, rest)) => format!("{own}: {}", self.quote_text(rest, author)),
            None => message,
        }
    }

    /// Like [`Self::quote`] for a change cause, which may name its commit.
    pub(crate) fn quote_change_cause(&self, cause: &Quoted, commit: Option<&str>) -> String {
        self.redact(cause.unredacted(), Author::Cluster, Vec::from_iter(commit))
    }

    pub(crate) fn explain(&self, Explanation { summary, detail }: &Explanation, author: Author) -> String {
        detail.as_ref().map_or_else(|| summary.to_string(), |it| format!("{summary}: {}", self.quote(it, author)))
    }

    /// A container's output, if it may leave the cluster.
    pub(crate) fn allowed_output<'o>(&self, output: Option<&'o ProgramOutput>) -> Option<&'o Quoted> {
        output?.if_allowed(self.snapshot.settings.program_output)
    }

    fn quote_text(&self, text: &str, author: Author) -> String {
        match author {
            // The API server writes this one, from the quota's own figures.
            Author::Controller if text.starts_with("exceeded quota: ") => text.to_owned(),
            Author::Controller | Author::Cluster => self.redact(text, author, policies(text)),
            Author::Program | Author::Unknown => self.redact(text, author, Vec::new()),
        }
    }

    /// The `public` names stay even if a value is part of one, and so do those that an observation holds in any case.
    fn redact<'s>(&'s self, text: &str, author: Author, mut public: Vec<&'s str>) -> String {
        // The values of a pod that has outlived its owner went with that owner's template.
        if self.quoted_from.iter().any(|it| it.template().is_none()) {
            return "`kubectl describe pod` says more".to_owned();
        }
        let own = [&self.object.meta.name, &self.object.meta.namespace, &self.template.version];
        let containers = self.templates().flat_map(|it| &it.containers).flat_map(|it| [&it.name, &it.image]);
        public.extend(own.into_iter().chain(containers).map(|name| name.as_str()));
        let of_resources = self.quoted_from.iter().filter_map(|it| it.as_custom()).flat_map(|it| it.values.literals());
        let literals =
            self.templates().map(|it| &it.literals).chain([&self.workload.former_literals]).chain(of_resources);
        let redactor = match author {
            Author::Program => self.without_scripts.get_or_init(|| Redactor::without_scripts(literals)),
            _ => self.with_scripts.get_or_init(|| Redactor::new(literals)),
        };
        let strictness = if author == Author::Cluster { Strictness::UnusualValues } else { Strictness::AnyValue };
        redactor.redact(text, strictness, &public)
    }

    /// An Event may be about an earlier template than the wanted one.
    fn templates(&self) -> impl Iterator<Item = &Template> {
        let owned = self.index.owned_by(self.object).chain(self.index.deleted_children(self.object));
        owned.chain(self.quoted_from.iter().copied()).filter_map(Object::template).chain([self.template])
    }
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
