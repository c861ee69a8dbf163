//! One kind's rule, and what it reads from a resource.

use adsum_model::{Health, Text};
use serde_json::Value;
use wildmatch::WildMatch;

use super::general::{self, describe_condition};
use super::path::{Path, TextTemplate, is_present, number_of, text_of};

/// The default is the general rule.
#[derive(Debug, Default)]
pub(crate) struct Rule {
    /// The first that matches decides. With none, the general rule does.
    pub(super) states: Vec<StateRule>,
    pub(super) version: Vec<Path>,
    pub(super) replicas: Option<Path>,
    pub(super) part_labels: Option<PartLabels>,
    /// Each resource is one run that ends.
    pub(crate) runs: bool,
}

/// The labels of a workload that a resource has made and does not own.
#[derive(Debug)]
pub(super) struct PartLabels {
    /// Its value is the resource's name.
    pub(super) name: Text,
    pub(super) others: Vec<(Text, Text)>,
}

#[derive(Debug)]
pub(super) struct StateRule {
    pub(super) health: Health,
    pub(super) tests: Vec<(Path, Test)>,
    pub(super) message: Option<TextTemplate>,
}

#[derive(Debug)]
pub(super) enum Test {
    AnyOf(Vec<WildMatch>),
    NoneOf(Vec<WildMatch>),
    Present(bool),
    Below(Bound),
    AtLeast(Bound),
    Equals(TextTemplate),
}

#[derive(Debug)]
pub(super) enum Bound {
    Number(f64),
    Field(Path),
}

/// All that is taken from a resource's status.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Reading {
    pub(crate) health: Health,
    /// In the operator's words, which may repeat a value of the spec.
    pub(crate) message: String,
    /// The oldest generation that the status says it is about.
    pub(crate) observed_generation: Option<u64>,
}

impl Test {
    fn passes(&self, field: &Value, object: &Value) -> bool {
        let matches = |patterns: &[WildMatch]| text_of(field).map(|text| patterns.iter().any(|it| it.matches(&text)));
        // Go leaves a zero out.
        let own = || if field.is_null() { Some(0.0) } else { number_of(field) };
        let against = |bound: &Bound| match bound {
            Bound::Number(number) => own().zip(Some(*number)),
            Bound::Field(path) => own().zip(number_of(path.find(object))),
        };
        match self {
            Self::AnyOf(patterns) => matches(patterns) == Some(true),
            Self::NoneOf(patterns) => matches(patterns) == Some(false),
            Self::Present(wanted) => is_present(field) == *wanted,
            Self::Below(bound) => against(bound).is_some_and(|(own, bound)| own < bound),
            Self::AtLeast(bound) => against(bound).is_some_and(|(own, bound)| own >= bound),
            Self::Equals(text) => text.has_every_field(object) && text_of(field) == Some(text.fill(object).into()),
        }
    }
}

impl StateRule {
    fn read(&self, object: &Value) -> Reading {
        let conditions = self.tests.iter().filter_map(|(path, _)| path.condition(object));
        let observed_generation = general::observed_generation(object, conditions);
        let written = self.message.as_ref().map(|message| message.fill(object));
        let written = written.map(|it| it.trim_matches([':', ' ']).to_owned()).filter(|it| !it.is_empty());
        Reading { health: self.health, message: written.unwrap_or_else(|| self.describe(object)), observed_generation }
    }

    /// The fields that it tested.
    fn describe(&self, object: &Value) -> String {
        let mut clauses = Vec::new();
        for (path, _) in &self.tests {
            let of_field = || Some(format!("{} is {}", path.last_step(), text_of(path.find(object))?));
            let clause = path.condition(object).map(describe_condition).or_else(of_field);
            clauses.extend(clause.filter(|clause| !clauses.contains(clause)));
        }
        clauses.join(", ")
    }
}

impl Rule {
    pub(crate) fn is_general(&self) -> bool {
        self.states.is_empty()
    }

    pub(crate) fn read(&self, object: &Value) -> Reading {
        if self.is_general() {
            return general::read(object);
        }
        let fits = |it: &&StateRule| it.tests.iter().all(|(path, test)| test.passes(path.find(object), object));
        match self.states.iter().find(fits) {
            Some(state) => state.read(object),
            None if is_present(&object["status"]) => {
                Reading { message: general::summary(object), ..Reading::default() }
            }
            None => Reading { health: Health::Deploying, ..Reading::default() },
        }
    }

    /// The version or the image that the resource asks for.
    pub(crate) fn version(&self, object: &Value) -> Option<Text> {
        let named = self.version.iter().map(|path| path.find(object));
        let usual = self.is_general().then(|| [&object["spec"]["version"], &object["spec"]["image"]]);
        named.chain(usual.into_iter().flatten()).find_map(text_of).map(Text::from)
    }

    /// How many pods of its own the resource asks for.
    pub(crate) fn replicas(&self, object: &Value) -> Option<u32> {
        self.replicas.as_ref()?.find(object).as_u64()?.try_into().ok()
    }

    /// The name of the resource that an object with these labels is a part of.
    pub(crate) fn claims<'a>(&self, label: impl Fn(&Text) -> Option<&'a Text>) -> Option<&'a Text> {
        let PartLabels { name, others } = self.part_labels.as_ref()?;
        label(name).filter(|_| others.iter().all(|(key, value)| label(key) == Some(value)))
    }
}
