//! Tests that need PostgreSQL, whichever store is under test.

use adsum_tests::eventually;
use adsum_tests::postgres::Database;

use super::{Hub, await_connections};
use crate::assert_mentions;

#[test]
fn aggregators_on_postgres_reach_each_other_after_their_certificate_has_changed() {
    let hub = Hub::on(Some(Database::default()), "--silent-after 10m");
    let (other, port) = hub.replica();
    let (collector, _) = hub.blind_collector("oslo", &format!("--endpoint https://127.0.0.1:{port}"));
    await_connections(&collector, 1);
    hub.user.make_certificate();
    other.said("reloaded");
    for port in [hub.port, port] {
        eventually(
            || hub.user.try_run(&format!("locations --endpoint https://127.0.0.1:{port}")).0,
            |it| *it == Some(0),
        );
    }
    // Only the collector itself, which is linked to the other, can say this.
    let asked = hub.get("/v1/locations/oslo/replicas?workload=shop/deployment:web");
    assert_mentions(&asked, &["cannot reach the API server"]);
}
