//! The names that begin with what someone has typed.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::api::{NameList, NameQuery, NameType};
use adsum_model::{Text, WorkloadKey};

use crate::selection::SelectedView;

const MAX_NAMES: usize = 2_000;

pub(crate) fn list(selected: SelectedView<'_>, NameQuery { of, prefix }: &NameQuery) -> NameList {
    let mut names = if *of == NameType::Workload { workloads(selected, prefix) } else { selected.known_names(*of) };
    names.retain(|name| name.starts_with(prefix));
    let total = names.len();
    // A shell fills in as much as all names have in common, which is as much as the first and the last have.
    let last = names.pop_last();
    NameList { items: names.into_iter().take(MAX_NAMES - 1).chain(last).collect(), total }
}

/// A namespace is left out if there is only one, or none fits the prefix. A kind is given if it is needed or was typed.
fn workloads(selected: SelectedView<'_>, prefix: &str) -> BTreeSet<String> {
    let has_one_namespace = selected.selection.namespaces().is_some_and(|all| all.len() == 1);
    let mut by_name = BTreeMap::<(Text, Text), Vec<String>>::new();
    for WorkloadKey { namespace, name, kind } in selected.known_workloads() {
        let qualified = (!kind.0.is_empty()).then(|| format!("{}:{name}", kind.0.to_ascii_lowercase()));
        by_name.entry((namespace, name)).or_default().extend(qualified);
    }
    let mut whole = BTreeSet::new();
    let mut bare = BTreeSet::new();
    for ((namespace, name), mut qualified) in by_name {
        if qualified.len() < 2 && !prefix.contains(':') {
            qualified.clear();
        }
        for form in qualified.into_iter().chain([name.into()]) {
            whole.extend(Some(format!("{namespace}/{form}")).filter(|it| it.starts_with(prefix)));
            bare.extend(Some(form).filter(|it| it.starts_with(prefix)));
        }
    }
    if whole.is_empty() || (has_one_namespace && !bare.is_empty()) { bare } else { whole }
}
