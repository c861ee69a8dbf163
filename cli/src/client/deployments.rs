//! `adsum get-deployments`.

use std::collections::BTreeMap;

use adsum_model::api::{Filter, MissingWorkload, RecordList, Unseen};
use adsum_model::{State, WorkloadRef};
use adsum_transport::Endpoint;
use serde::Serialize;

use super::empty::{self, no_records, subject_text};
use super::list_item;
use super::pages::merge_unseen;
use super::selection::{Query, SelectionFlags, joined};
use super::state_filter::StateFilter;
use super::watch;
use crate::output::records::{Layout, missing_note, record_names};
use crate::output::{self, Format};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum get-deployments
  adsum get-deployments shop/checkout --watch
  adsum get-deployments --env prod --state down,failed,degraded
  adsum get-deployments --state failed -o name
  adsum get-deployments -n shop -l 'region in (eu,us)'
  adsum get-deployments shop/statefulset:db --location eu-1 -o json")]
pub(crate) struct Arguments {
    /// Only this workload
    #[arg(value_name = "NS/NAME")]
    workload: Option<WorkloadRef>,
    /// Only records in this state; may be repeated
    #[arg(long, value_name = "STATE", value_delimiter = ',', value_parser = list_item::one_of(State::ALL.map(State::as_str)))]
    state: Vec<String>,
    /// Keep showing changes as they happen
    #[arg(short, long)]
    watch: bool,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table", value_parser = Format::of_a_list())]
    output: Format,
    #[command(flatten)]
    selection: SelectionFlags,
}

/// A list as `-o json` prints it: with all that the notes beside a table say could not be seen.
#[derive(Serialize)]
pub(super) struct Listing<'a, T> {
    items: &'a [T],
    unseen: &'a [Unseen],
    missing: &'a [MissingWorkload],
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    suggestions: &'a [String],
}

impl<'a, T> Listing<'a, T> {
    /// `items` are the list's records, or what was found by way of them.
    pub(super) fn of(items: &'a [T], list: &'a RecordList) -> Self {
        Self { items, unseen: &list.unseen, missing: &list.missing, suggestions: &list.suggestions }
    }
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { workload, state, watch, output: format, selection } = arguments;
    let (filter, endpoint) = selection.open(workload.as_ref())?;
    let with_workload = workload.is_none_or(|workload| workload.namespace.is_none() && filter.namespace.is_none());
    let layout = Layout { wide: format == Format::Wide, with_workload, bars: false };
    if watch {
        return watch::run(&endpoint, &filter, StateFilter::new(state), format, layout).await;
    }

    let list = fetch_in_states(&endpoint, &filter, joined(&state)).await?;
    output::print(format, &Listing::of(&list.items, &list), || layout.table(&list.items, list.time))?;
    output::print_names(format, record_names(&list.items))?;
    if list.items.is_empty() && !state.is_empty() && has_records(&endpoint, &filter).await? {
        output::note(none_in_states(&filter, &state));
        note_unlisted(&list);
    } else {
        note_gaps(&endpoint, &filter, &list).await;
    }
    Ok(())
}

/// That none is in some state is good news only if there are any.
async fn has_records(endpoint: &Endpoint, filter: &Filter) -> anyhow::Result<bool> {
    let first: RecordList = endpoint.get("/v1/deployments", &Query::of(filter, "limit", 1)).await?;
    Ok(!first.items.is_empty() || first.next.is_some())
}

/// Says what a list does not show.
pub(super) async fn note_gaps(endpoint: &Endpoint, filter: &Filter, list: &RecordList) {
    if list.items.is_empty() {
        empty::note(&no_records(filter), endpoint, filter, &list.unseen).await;
    }
    note_unlisted(list);
}

fn note_unlisted(list: &RecordList) {
    missing_note(&list.missing).iter().for_each(output::note);
    output::note_unseen(&list.unseen);
}

pub(super) async fn fetch(endpoint: &Endpoint, filter: &Filter) -> anyhow::Result<RecordList> {
    fetch_in_states(endpoint, filter, None).await
}

async fn fetch_in_states(endpoint: &Endpoint, filter: &Filter, states: Option<String>) -> anyhow::Result<RecordList> {
    let page = async |after| {
        let own = BTreeMap::from([("state", states.clone()), ("after", after)]);
        endpoint.get::<RecordList>("/v1/deployments", &Query { filter, own }).await
    };
    let mut list = page(None::<String>).await?;
    while list.next.is_some() {
        let mut later = page(list.next).await?;
        list.items.append(&mut later.items);
        merge_unseen(&mut later.unseen, list.unseen);
        list = RecordList { items: list.items, ..later };
    }
    Ok(list)
}

pub(super) fn none_in_states(filter: &Filter, states: &[String]) -> String {
    format!("No record{} is {}.", subject_text(filter), states.join(" or "))
}
