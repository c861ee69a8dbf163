//! The flags that say which locations and workloads a command is about, and which aggregator is asked.

use std::collections::BTreeMap;

use adsum_model::api::Filter;
use adsum_model::{LocationName, ReleaseName, Selector, Timestamp, WorkloadRef};
use adsum_transport::Endpoint;

use crate::connection::Connection;
use crate::exit::Exit;
use crate::times::LocalTime;

#[derive(clap::Args)]
#[command(next_help_heading = "Selecting")]
pub(super) struct LocationFlags {
    /// Only this location; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    location: Vec<LocationName>,
    /// Only locations with these labels, such as 'env=prod,region in (eu,us)'
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<Selector>,
    /// Only the locations of this environment
    #[arg(long, value_name = "NAME")]
    env: Option<String>,
    #[command(flatten)]
    pub(super) connection: Connection,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Selecting")]
pub(super) struct SelectionFlags {
    /// Only this namespace
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,
    /// Only workloads with this app.kubernetes.io/part-of
    #[arg(long, value_name = "NAME")]
    system: Option<String>,
    /// Only the members of this release, as `adsum releases` names it
    #[arg(long, value_name = "NS/NAME")]
    release: Option<ReleaseName>,
    #[command(flatten)]
    locations: LocationFlags,
}

#[derive(Default, clap::Args)]
pub(super) struct PastFlag {
    /// The fleet as adsum knew it at this time, such as 14:05, 'yesterday 9pm' or '2h ago'. TZ sets the zone
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    at: Option<String>,
}

impl PastFlag {
    pub(super) fn time(&self) -> Result<Option<Timestamp>, Exit> {
        self.at.as_ref().map(|text| LocalTime::now().past("--at", text)).transpose()
    }
}

/// A list as a query has it; nothing if it is empty.
pub(super) fn joined(items: &[impl ToString]) -> Option<String> {
    (!items.is_empty()).then(|| Vec::from_iter(items.iter().map(ToString::to_string)).join(","))
}

/// The flags that give a filter, each after a space. A selector is quoted where a shell would change it.
pub(super) fn as_flags(filter: &Filter) -> String {
    let Filter { namespace, location, selector, env, system, release, .. } = filter;
    let needs_quotes = |text: &str| text.contains([' ', '!', '(', '<', '>', '{']);
    let quoted = selector.as_ref().map(|it| if needs_quotes(it) { format!("'{it}'") } else { it.clone() });
    let flags = [
        ("-n", namespace),
        ("--location", location),
        ("-l", &quoted),
        ("--env", env),
        ("--system", system),
        ("--release", release),
    ];
    flags.into_iter().filter_map(|(flag, value)| Some(format!(" {flag} {}", value.as_ref()?))).collect()
}

pub(super) fn in_one_namespace(workload: Option<&WorkloadRef>, namespace: Option<&str>) -> Result<(), Exit> {
    let own = workload.and_then(|workload| workload.namespace.as_deref());
    if own.zip(namespace).is_some_and(|(one, other)| one != other) {
        return Err(Exit::usage("the workload and --namespace name different namespaces; give only one"));
    }
    Ok(())
}

impl LocationFlags {
    /// The `named` locations and those of `--location`, then the selector and the environment.
    pub(super) fn with(&self, named: Vec<LocationName>) -> (Vec<LocationName>, Option<String>, Option<String>) {
        ([&named[..], &self.location].concat(), self.selector.clone().map(String::from), self.env.clone())
    }

    pub(super) fn filter(&self, workload: Option<&WorkloadRef>, namespace: Option<String>) -> Result<Filter, Exit> {
        in_one_namespace(workload, namespace.as_deref())?;
        let (locations, selector, env) = self.with(Vec::new());
        let workload = workload.map(ToString::to_string);
        Ok(Filter { namespace, workload, location: joined(&locations), selector, env, ..Filter::default() })
    }
}

impl SelectionFlags {
    pub(super) fn open(self, workload: Option<&WorkloadRef>) -> anyhow::Result<(Filter, Endpoint)> {
        let filter = Filter {
            system: self.system,
            release: self.release.map(|it| it.to_string()),
            ..self.locations.filter(workload, self.namespace)?
        };
        Ok((filter, self.locations.connection.for_client()?))
    }
}

/// A filter and a route's own parameters, as one query.
#[derive(serde::Serialize)]
pub(crate) struct Query<'a, T> {
    #[serde(flatten)]
    pub(crate) filter: &'a Filter,
    #[serde(flatten)]
    pub(crate) own: T,
}

impl<'a, T> Query<'a, BTreeMap<&'static str, T>> {
    /// For a route with one parameter of its own.
    pub(super) fn of(filter: &'a Filter, name: &'static str, value: T) -> Self {
        Self { filter, own: BTreeMap::from([(name, value)]) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_is_quoted_where_a_shell_would_change_it() {
        let flags = |selector: &str| as_flags(&Filter { selector: Some(selector.to_owned()), ..Filter::default() });
        assert_eq!(flags("env=prod,tier"), " -l env=prod,tier");
        for selector in ["!lab", r#"{"type":"name","value":"eu-1"}"#] {
            assert_eq!(flags(selector), format!(" -l '{selector}'"));
        }
    }
}
