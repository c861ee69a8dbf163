//! Removes a workload's literal template values from quoted text.
//!
//! Only quoted text is searched. In our own words, an argument such as `start` would damage `cannot start`.

use std::cell::OnceCell;

use adsum_model::Text;
use adsum_model::text::scrub;

use crate::index::Index;
use crate::objects::{Body, Literals, Object, Quoted, Redactor, Strictness, Template, Workload};

/// Who wrote a quoted text, which decides what counts as a template's value in it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Author {
    /// A controller, webhook or policy that was shown the template, and may repeat any value.
    Controller,
    /// The kubelet, the scheduler or a driver. They write of nodes and volumes, so a plain word matches by chance.
    Cluster,
    /// The workload's own container. What a shell script prints is part of that script, and stays.
    Program,
}

pub(super) struct Redaction<'a> {
    index: &'a Index,
    object: &'a Object,
    workload: &'a Workload,
    /// Built on first use, since a healthy workload quotes nothing.
    with_scripts: OnceCell<Redactor>,
    without_scripts: OnceCell<Redactor>,
}

impl<'a> Redaction<'a> {
    pub(super) fn new(index: &'a Index, object: &'a Object, workload: &'a Workload) -> Self {
        Self { index, object, workload, with_scripts: OnceCell::new(), without_scripts: OnceCell::new() }
    }

    /// The names in `also_public` stay, even if a value is part of one.
    pub(super) fn redact(&self, quoted: &Quoted, author: Author, also_public: Option<&str>) -> String {
        let text = scrub(quoted.unredacted());
        let mut public: Vec<&str> = self.public_names().collect();
        public.extend(also_public);
        if author == Author::Program {
            let redactor = self.without_scripts.get_or_init(|| Redactor::without_scripts(self.literals()));
            return redactor.redact(&text, Strictness::AnyValue, &public);
        }
        // The API server writes this one, from the quota's own figures.
        if author == Author::Controller && text.starts_with("exceeded quota: ") {
            return text.into();
        }
        public.extend(policies(&text));
        let strictness = if author == Author::Cluster { Strictness::UnusualValues } else { Strictness::AnyValue };
        self.with_scripts.get_or_init(|| Redactor::new(self.literals())).redact(&text, strictness, &public)
    }

    fn literals(&self) -> impl Iterator<Item = &'a Literals> {
        self.templates().map(|it| &it.literals).chain([&self.workload.former_literals])
    }

    /// Names that an observation holds in any case.
    fn public_names(&self) -> impl Iterator<Item = &'a str> {
        let meta = &self.object.meta;
        let version = &self.index.wanted_template(self.object, self.workload).version;
        let containers = self.templates().flat_map(|it| &it.containers).flat_map(|it| [&it.name, &it.image]);
        [&meta.name, &meta.namespace, version].into_iter().chain(containers).map(Text::as_str)
    }

    /// An Event may be about an earlier template than the wanted one.
    fn templates(&self) -> impl Iterator<Item = &'a Template> {
        let owned = self.index.owned_by(self.object).chain(self.index.deleted_children(self.object));
        let earlier = owned.filter_map(|it| match &it.body {
            Body::Revision(revision) => Some(&revision.template),
            Body::Job(job) => Some(&job.template),
            _ => None,
        });
        std::iter::once(self.index.wanted_template(self.object, self.workload)).chain(earlier)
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
