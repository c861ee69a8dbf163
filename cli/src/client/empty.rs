//! What is said of an empty answer, which may be good news or a typo.

use adsum_model::ImagePattern;
use adsum_model::api::{Filter, NameList, NameQuery, NameType, UnknownName, UnknownNameList, Unseen};
use adsum_model::spelling::{did_you_mean, nearest};
use adsum_transport::Endpoint;

use super::selection::as_flags;
use crate::output;

/// A filter in words, without its workload.
pub(super) fn filter_text(filter: &Filter) -> String {
    let location = filter.location.as_ref().map(|names| format!(" in {names}")).unwrap_or_default();
    let others = as_flags(&Filter { location: None, ..filter.clone() });
    if others.is_empty() { location } else { format!("{location} with{others}") }
}

/// The same with its workload.
pub(super) fn subject_text(filter: &Filter) -> String {
    filter.workload.as_ref().map(|workload| format!(" of {workload}")).unwrap_or_default() + &filter_text(filter)
}

pub(super) fn no_records(filter: &Filter) -> String {
    format!("No records{}.", subject_text(filter))
}

/// A failure to ask leaves the answer as it was, so it is not reported.
async fn unknown_names(endpoint: &Endpoint, filter: &Filter) -> Vec<UnknownName> {
    if *filter == Filter::default() {
        return Vec::new();
    }
    endpoint.get::<UnknownNameList>("/v1/names/unknown", filter).await.unwrap_or_default().items
}

/// What follows a message's first sentence, which says only that the name is not known.
fn hints(UnknownName { message, .. }: &UnknownName) -> &str {
    message.find(". ").map_or("", |end| &message[end + 1..])
}

/// A sentence, followed by each name in the filter that selects nothing. The caller tells of those that are `unseen`.
pub(super) async fn explained(sentence: &str, endpoint: &Endpoint, filter: &Filter, unseen: &[Unseen]) -> String {
    let said = |unknown: UnknownName| match unknown.of {
        NameType::Location if unseen.iter().any(|it| it.location.as_str() == unknown.name) => String::new(),
        NameType::Workload | NameType::Release if sentence.contains(&unknown.name) => hints(&unknown).to_owned(),
        _ => format!(" {}", unknown.message),
    };
    let whole = sentence.to_owned() + &String::from_iter(unknown_names(endpoint, filter).await.into_iter().map(said));
    whole.trim_start().to_owned()
}

/// A sentence to follow another, if an image's name is not known and others are near it.
pub(super) async fn images_near(image: &ImagePattern, endpoint: &Endpoint) -> String {
    let query = NameQuery { of: NameType::Image, prefix: String::new() };
    let known = endpoint.get::<NameList>("/v1/names", &query).await.map(|list| list.items).unwrap_or_default();
    let name = image.parts().name();
    if known.iter().any(|it| it == name) { String::new() } else { did_you_mean(&nearest(name, known)) }
}

/// Says that, unless there is nothing to say.
pub(super) async fn note(sentence: &str, endpoint: &Endpoint, filter: &Filter, unseen: &[Unseen]) {
    let text = explained(sentence, endpoint, filter, unseen).await;
    if !text.is_empty() {
        output::note(text);
    }
}
