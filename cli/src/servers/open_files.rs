//! The limit on open files. Each watch, link and client holds a socket, and the usual soft limit is 1,024.

use adsum_collector::Registry;
use adsum_model::Text;
use anyhow::ensure;

/// For the link, lists, probes, sessions, the store and the process's own files.
const SPARE: u64 = 64;

/// Raises the soft limit as far as the system allows, and returns it.
pub(super) fn raise() -> u64 {
    // Where it cannot even be read, nothing is refused on its account.
    rlimit::increase_nofile_limit(u64::MAX).unwrap_or(u64::MAX)
}

/// The same, and fails if that leaves too few to watch these namespaces in each of the clusters.
pub(super) fn raise_for_watches(kinds: &Registry, namespaces: &[Text], clusters: usize) -> anyhow::Result<()> {
    let needed = (kinds.fewest_connections(namespaces) * clusters) as u64 + SPARE;
    let limit = raise();
    ensure!(
        limit >= needed,
        "watching takes at least {needed} open files, one for each resource in each namespace and cluster, and the hard \
         limit is {limit}; raise it to {} (ulimit -Hn, or LimitNOFILE for systemd), or watch fewer. Without --namespace, \
         one set of watches covers a whole cluster",
        needed * 2
    );
    Ok(())
}
