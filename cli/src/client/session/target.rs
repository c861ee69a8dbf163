//! The flags that say which replica is meant, and the one location that they come to.

use std::collections::BTreeSet;

use adsum_model::api::{Filter, LocationList, StateOrMissing};
use adsum_model::link::ALLOWS_LOGS;
use adsum_model::session::ReplicaChoice;
use adsum_model::{LocationName, Record, Selector, State, Text, WorkloadRef, first_few};
use adsum_transport::Endpoint;
use anyhow::bail;

use super::ResolvedTarget;
use crate::client::deployments::fetch;
use crate::client::empty::{explained, no_records};
use crate::client::selection::in_one_namespace;
use crate::connection::Connection;
use crate::exit::Exit;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct ReplicaFlags {
    /// The workload
    #[arg(value_name = "NS/NAME")]
    workload: WorkloadRef,
    /// The location [default: the only one that has the workload]
    #[arg(long, value_name = "NAME", help_heading = "Selecting")]
    location: Option<LocationName>,
    /// A location with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR", help_heading = "Selecting")]
    selector: Option<Selector>,
    /// A location of this environment
    #[arg(long, value_name = "NAME", help_heading = "Selecting")]
    env: Option<String>,
    /// The workload's namespace
    #[arg(short, long, value_name = "NS", help_heading = "Selecting")]
    namespace: Option<String>,
    /// This replica, from `adsum replicas`, or that of this run, from `adsum runs`
    #[arg(long, value_name = "POD", help_heading = "Selecting")]
    replica: Option<Text>,
    /// A replica of this version
    #[arg(long, value_name = "VERSION", help_heading = "Selecting")]
    version: Option<Text>,
}

/// What to do if an environment or a selector leaves several locations.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfSeveral {
    /// A command that can change things never guesses between clusters.
    Refuse,
    TakeTheWorst,
}

impl ReplicaFlags {
    pub(super) async fn resolve(
        self,
        container: Option<Text>,
        connection: Connection,
        if_several: IfSeveral,
    ) -> anyhow::Result<ResolvedTarget> {
        let Self { mut workload, location, selector, env, namespace, replica, version } = self;
        in_one_namespace(Some(&workload), namespace.as_deref())?;
        workload.namespace = workload.namespace.or(namespace.map(Text::from));
        let endpoint = connection.for_client()?;
        let mut choice = ReplicaChoice { replica, version, container };
        let filter = Filter {
            workload: Some(workload.to_string()),
            location: location.as_ref().map(ToString::to_string),
            selector: selector.map(String::from),
            env,
            ..Filter::default()
        };
        let is_by_labels = filter.selector.is_some() || filter.env.is_some();
        let (location, passed_over, records) = match location {
            // The aggregator is left to refuse it, so that the attempt is audited.
            Some(location) if workload.namespace.is_some() && !is_by_labels => {
                let list = if choice.replica.is_some() { fetch(&endpoint, &filter).await.ok() } else { None };
                (location, Vec::new(), list.map(|it| it.items).unwrap_or_default())
            }
            _ => {
                let mut records = candidates(&endpoint, &filter).await?;
                let may_choose = is_by_labels && if_several == IfSeveral::TakeTheWorst && choice.replica.is_none();
                if records.len() > 1 && may_choose {
                    worst_first(&mut records, &endpoint, choice.version.as_deref()).await?;
                } else if records.len() > 1 {
                    bail!(Exit::usage(choose_a_location(&workload, &records)));
                }
                let others = Vec::from_iter(records.drain(1..).map(|it| it.name));
                workload.namespace = Some(records[0].namespace.as_str().into());
                (records[0].name.clone(), others, records)
            }
        };
        let mut runs = records.iter().flat_map(|it| it.status.job_executions.iter().flatten());
        let run = runs.find(|run| choice.replica.as_deref() == Some(&run.name));
        choice.replica = run.and_then(|run| run.replica.as_deref()).map(Text::from).or(choice.replica);
        Ok(ResolvedTarget { endpoint, location, passed_over, workload, choice })
    }
}

/// One record for each location that has the workload, and at least one. Of several kinds, a bare name means the first.
async fn candidates(endpoint: &Endpoint, filter: &Filter) -> anyhow::Result<Vec<Record>> {
    let mut list = fetch(endpoint, filter).await?;
    if list.items.is_empty() {
        output::note_unseen(&list.unseen);
        bail!(Exit::failed(explained(&no_records(filter), endpoint, filter, &list.unseen).await));
    }
    let names = BTreeSet::from_iter(list.items.iter().map(|it| format!("{}/{}", it.namespace, it.workload)));
    if names.len() > 1 {
        bail!(Exit::usage(format!("several namespaces have that name; choose one of {}", first_few(names))));
    }
    list.items.sort_by_key(|it| (it.name.clone(), it.workload_kind.rank()));
    list.items.dedup_by(|one, other| one.name == other.name);
    Ok(list.items)
}

fn urgency(record: &Record) -> usize {
    StateOrMissing::Of(record.status.state).urgency()
}

/// A location that cannot be seen, or lacks the version, comes last. Of equals, one that allows logs comes first.
async fn worst_first(records: &mut [Record], endpoint: &Endpoint, version: Option<&str>) -> anyhow::Result<()> {
    let roster: LocationList = endpoint.get("/v1/locations", &()).await?;
    let allowing = roster.items.iter().filter(|it| it.allows.iter().any(|session| session == ALLOWS_LOGS));
    let allowing = BTreeSet::from_iter(allowing.map(|it| &it.name));
    records.sort_by_key(|record| {
        let status = &record.status;
        let lacks = |asked| !status.versions.iter().any(|it| it.label == asked || it.name == asked);
        let trouble = if status.state.is_settled() { usize::MAX } else { urgency(record) };
        (
            status.state == State::Unknown,
            version.is_some_and(lacks),
            trouble,
            !allowing.contains(&record.name),
            status.serving == 0,
        )
    });
    Ok(())
}

fn choose_a_location(workload: &WorkloadRef, records: &[Record]) -> String {
    let mut records = Vec::from_iter(records);
    records.sort_by_key(|it| urgency(it));
    let named = records.iter().map(|Record { name, status, .. }| match status.state {
        State::Ready => name.to_string(),
        state => format!("{name} ({})", state.as_str()),
    });
    format!("{workload} runs in {}; choose one with --location", first_few(named))
}
