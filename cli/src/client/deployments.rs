//! `adsum get-deployments`.

use adsum_model::api::{Filter, RecordList};
use adsum_model::names::{LocationName, WorkloadRef};
use adsum_transport::Endpoint;
use anyhow::ensure;
use serde::Serialize;

use super::{Connection, watch};
use crate::output::records::{Layout, unseen_notes};
use crate::output::{self, Format};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adsum get-deployments
  adsum get-deployments shop/checkout --watch
  adsum get-deployments shop/statefulset:db --location eu-1 -o json")]
pub(crate) struct Arguments {
    /// Only this workload
    #[arg(value_name = "NS/NAME")]
    workload: Option<WorkloadRef>,
    /// Only this namespace
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,
    /// Only this location; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    location: Vec<LocationName>,
    /// Keep showing changes as they happen
    #[arg(short, long)]
    watch: bool,
    /// How to print
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

/// A filter, with one more parameter.
#[derive(Serialize)]
pub(super) struct Query<'a> {
    #[serde(flatten)]
    pub(super) filter: &'a Filter,
    pub(super) after: Option<&'a str>,
    pub(super) cursor: Option<&'a str>,
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { workload, namespace, location, watch, output: format, connection } = arguments;
    let own_namespace = workload.as_ref().and_then(|workload| workload.namespace.as_deref());
    ensure!(
        own_namespace.zip(namespace.as_deref()).is_none_or(|(one, other)| one == other),
        "the workload and --namespace name different namespaces; give only one"
    );
    let layout = Layout {
        wide: format == Format::Wide,
        with_workload: workload.is_none() || (own_namespace.is_none() && namespace.is_none()),
        bars: false,
    };
    let locations: Vec<&str> = location.iter().map(LocationName::as_str).collect();
    let filter = Filter {
        namespace,
        workload: workload.map(|workload| workload.to_string()),
        location: (!locations.is_empty()).then(|| locations.join(",")),
    };
    let endpoint = connection.for_client()?;
    if watch {
        return watch::run(&endpoint, &filter, format, layout).await;
    }

    let list = fetch(&endpoint, &filter).await?;
    output::print(format, &list.items, || layout.table(&list.items, list.time))?;
    if list.items.is_empty() {
        output::note(&absence(&filter, &list.suggestions));
    }
    unseen_notes(&list.unseen).iter().for_each(|note| output::note(note));
    Ok(())
}

pub(super) async fn fetch(endpoint: &Endpoint, filter: &Filter) -> anyhow::Result<RecordList> {
    let page = async |after: Option<String>| {
        endpoint.get::<RecordList>("/v1/deployments", &Query { filter, after: after.as_deref(), cursor: None }).await
    };
    let mut list = page(None).await?;
    while list.next.is_some() {
        let mut later = page(list.next).await?;
        list.items.append(&mut later.items);
        list = RecordList { items: list.items, ..later };
    }
    Ok(list)
}

pub(super) fn absence(filter: &Filter, suggestions: &[String]) -> String {
    let of = filter.workload.as_ref().map(|workload| format!(" of {workload}")).unwrap_or_default();
    let at = filter.location.as_ref().map(|location| format!(" in {location}")).unwrap_or_default();
    match suggestions {
        [] => format!("No records{of}{at}."),
        near => format!("No records{of}{at}. Did you mean {}?", near.join(" or ")),
    }
}
