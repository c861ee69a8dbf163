//! `--database-url`: TLS, and databases that cannot be used.

use adsum_tests::authority::Authority;
use adsum_tests::postgres::{Postgres, url_at};
use adsum_tests::process::{User, fixed_port};
use adsum_tests::relay::Relay;

use crate::assert_mentions;

fn aggregator(url: &str) -> String {
    format!("aggregator --listen 127.0.0.1:0 --database-url {url}")
}

#[track_caller]
fn assert_refused(user: &User, url: &str, expected: &[&str]) {
    let message = user.fail(&aggregator(url));
    assert_mentions(&message, expected);
    assert!(!message.contains("secret"), "{message}");
}

#[test]
fn the_certificate_and_its_name_are_checked_whatever_the_mode() {
    let mut user = User::default();
    let ca = Authority::named("authority");
    let (certificate, key) = ca.issue("localhost", [-1, 89]);
    let postgres = Postgres::with_tls(&certificate, &key);
    user.write("ca.crt", &ca.pem());
    user.write("other.crt", &Authority::named("authority").pem());
    let by_address = postgres.url(&postgres.create_database());
    let by_name = by_address.replace("127.0.0.1", "localhost");
    for (url, parameters, expected) in [
        (&by_name, "sslmode=require", &["certificate", "sslrootcert"][..]),
        (&by_name, "sslmode=verify-full&sslrootcert=other.crt", &["certificate"]),
        (
            &by_address,
            "sslmode=verify-ca&sslrootcert=ca.crt",
            &["not valid for name", "a name that its certificate lists"],
        ),
    ] {
        assert_refused(&user, &format!("{url}?{parameters}"), expected);
    }
    user.set("PGPASSWORD", "secret");
    let running = user.start(&aggregator(&format!("{}?sslrootcert=ca.crt", by_name.replace(":secret", ""))));
    running.url();
    let encrypted = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = 'adsum'";
    adsum_tests::eventually(|| postgres.sql("postgres", encrypted), |all| all == "t");

    user.write("ca.crt", &Authority::named("authority").pem());
    postgres.sql("postgres", "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'adsum'");
    running.await_output("invalid peer certificate");
    user.write("ca.crt", &ca.pem());
    adsum_tests::eventually(|| postgres.sql("postgres", encrypted), |all| all == "t");
}

#[test]
fn a_database_that_cannot_be_used_is_named_with_the_cause() {
    let user = User::default();
    let postgres = Postgres::start();
    let name = postgres.create_database();
    let url = postgres.url(&name);
    postgres.sql("postgres", "CREATE DATABASE latin OWNER adsum ENCODING 'LATIN1' TEMPLATE template0");
    postgres.sql("postgres", "CREATE DATABASE theirs");
    postgres.sql("theirs", "REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    for (url, expected) in [
        (url_at(fixed_port(), &name), &["refused", "check that PostgreSQL runs"][..]),
        (url.replace("secret", "secret2"), &["authentication failed", "check the user"]),
        (url.replace(":secret", ""), &["PGPASSWORD"]),
        (format!("{url}?sslmode=require"), &["does not support TLS"]),
        (postgres.url("absent"), &["/absent", "create it"]),
        (postgres.url("latin"), &["UTF8"]),
        (postgres.url("theirs"), &["permission denied", "owner"]),
    ] {
        assert_refused(&user, &url, expected);
    }

    assert_refused(&user, &format!("{url} --advertise-address 0.0.0.0:7410"), &["own host and port"]);

    let running = user.start(&aggregator(&url));
    running.url();
    postgres.sql(&name, "UPDATE adsum_store SET format = 999");
    assert_mentions(&running.await_output("cannot write to its store"), &["newer release", "999"]);
    assert_refused(&user, &url, &["newer release", "999"]);
}

#[test]
fn a_host_that_accepts_and_stays_mute_is_passed_over_at_the_start_and_later() {
    let mut user = User::default();
    let postgres = Postgres::start();
    let [first, second] = [(); 2].map(|()| Relay::before(&[postgres.port]));
    let hosts = format!(":{},127.0.0.1:{}/", first.port, second.port);
    let url = postgres.url(&postgres.create_database()).replace(&format!(":{}/", postgres.port), &hosts);
    user.set("ADSUM_TOKEN", adsum_tests::service::ADMIN);
    first.freeze(true);
    let running = user.start(&aggregator(&url));
    user.set("ADSUM_ENDPOINT", &running.url());
    user.run("token create --role reader");
    user.run("audit");

    first.freeze(false);
    second.freeze(true);
    adsum_tests::eventually(|| user.try_run("token create --role reader").0, |code| *code == Some(0));
    user.run("audit");
}

#[test]
fn each_hosts_cause_is_named() {
    let user = User::default();
    let postgres = Postgres::start();
    let hosts = format!(":{},127.0.0.1:{}/", postgres.port, fixed_port());
    let url = postgres.url("absent").replace(&format!(":{}/", postgres.port), &hosts);
    assert_refused(
        &user,
        &url,
        &["host 1: database \"absent\" does not exist", "host 2: Connection refused", "create it"],
    );
}
