//! Tests that need PostgreSQL, whichever store is under test.

use adsum_tests::eventually;
use adsum_tests::postgres::Database;

use super::{AggregatorProcess, await_connections};
use crate::assert_mentions;

#[test]
fn aggregators_on_postgres_reach_each_other_after_their_certificate_has_changed() {
    let server = AggregatorProcess::on(Some(Database::default()), "--silent-after 10m");
    let (other, port) = server.replica();
    let (collector, _) = server.blind_collector("oslo", &format!("--endpoint https://127.0.0.1:{port}"));
    await_connections(&collector, 1);
    server.user.make_certificate();
    other.await_output("reloaded");
    for port in [server.port, port] {
        eventually(
            || server.user.try_run(&format!("locations --endpoint https://127.0.0.1:{port}")).0,
            |it| *it == Some(0),
        );
    }
    // Only the collector itself, which is linked to the other, can say this.
    let asked = server.get("/v1/locations/oslo/replicas?workload=shop/deployment:web");
    assert_mentions(&asked, &["cannot reach the API server"]);
}
