//! What someone on call asks of the console: what is wrong, what changed, and how it stood before.

mod attention;
mod diff;
mod history;
mod past;

use std::time::Duration;

use adsum_model::link::Report;
use adsum_model::template::{Author, Field, FieldName, IMAGE_FIELD, TemplateChange, TemplateFields};
use adsum_model::{Digest, Observation, Problem, Reason, Spec, Timestamp};
use adsum_tests::scripted::{Scripted, altered};

use super::super::{START, Server};

/// A version of `shop/web`: its tag, and its fields besides the image. A value that starts with `#` is hidden.
#[derive(Clone, Copy)]
struct Template<'a>(&'a str, &'a [(&'a str, &'a str)]);

const V1: Template = Template("v1", &[("memory limit", "256Mi"), ("env DB_URL", "#one"), ("cpu limit", "1")]);
const V2: Template = Template("v2", &[("memory limit", "64Mi"), ("env DB_URL", "#two"), ("env DEBUG", "#on")]);

impl Template<'_> {
    fn fields(self) -> TemplateFields {
        let image = format!("registry.example/shop/web:{}", self.0);
        let all = self.1.iter().copied().chain([(IMAGE_FIELD, image.as_str())]);
        TemplateFields::from_iter(all.map(|(name, value)| {
            let (shown, hidden) = value.split_once('#').unwrap_or((value, ""));
            Field { name: FieldName { container: "app", name }, shown, hidden }
        }))
    }

    fn report(self, before: Option<Self>, ready: u32, alter: impl FnOnce(&mut Observation)) -> Report {
        let fields = self.fields();
        let author = Author { manager: "helm".into(), time: Some(START.parse::<Timestamp>().unwrap()) };
        let change =
            before.map(|it| TemplateChange::between((&it.0.into(), &it.fields()), &fields, |_| Some(author.clone())));
        altered("shop/web", self.0, ready, |it| {
            it.template = Digest::of(fields.0.as_bytes());
            it.spec = Some(Spec { fields, change: change.map(Box::new), ..Spec::default() }.into());
            alter(it);
        })
    }

    fn ready(self, before: Option<Self>) -> Report {
        self.report(before, 3, |_| {})
    }

    fn failing(self, before: Self) -> Report {
        self.report(Some(before), 0, |it| fail(it, Reason::OUT_OF_MEMORY))
    }
}

fn fail(observation: &mut Observation, reason: Reason) {
    observation.wanted.problem = Some(Problem::new(reason, "container app was killed", true).into());
}

async fn location(server: &Server, name: &str, reports: Vec<Report>) -> Scripted {
    let mut collector = server.location(name, &[]).await;
    for report in reports {
        collector.report(vec![report]).await;
    }
    collector
}

/// In steps too short for the location to go silent.
async fn pass(server: &Server, collector: &mut Scripted, minutes: u32) {
    for _ in 0..minutes * 2 {
        server.pass(Duration::from_secs(30));
        collector.prove().await;
    }
}
