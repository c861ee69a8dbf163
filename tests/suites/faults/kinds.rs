//! The faults, and how each is healed.

use std::collections::BTreeSet;
use std::time::Duration;

use adsum_tests::eventually;
use adsum_tests::relay::Relay;
use adsum_tests::service::url;
use rand::RngExt;
use rand::rngs::StdRng;

use self::Fault::*;
use super::testbed::Testbed;
use super::write_log::now;

/// How many stalled streams stay open. Older ones are closed.
const MOST_STALLED: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillAggregator,
    KillAllAggregators,
    PauseAggregator,
    KillCollector,
    CloneCollector,
    RestartPostgres,
    CrashPostgres,
    CutStoreLink,
    HalfOpenStoreLink,
    CutLink,
    HalfOpenLink,
    FreezeLink,
    FlapLink,
    KillNginx,
    RestartApiServer,
    FreezeEtcd,
    WithdrawRights,
    RebuildCluster,
    SetClocks,
    StallReader,
    ReconnectStorm,
    Restore,
}

const OF_POSTGRES: &[Fault] = &[RestartPostgres, CrashPostgres, CutStoreLink, HalfOpenStoreLink];
/// No two of one group happen at once.
const GROUPS: [&[Fault]; 10] = [
    &[KillAggregator, KillAllAggregators, PauseAggregator, Restore],
    &[KillCollector],
    &[CloneCollector],
    &[RestartPostgres, CrashPostgres, CutStoreLink, HalfOpenStoreLink, Restore],
    &[CutLink, HalfOpenLink, FreezeLink, FlapLink],
    &[KillNginx],
    &[RestartApiServer, FreezeEtcd, WithdrawRights, RebuildCluster],
    &[SetClocks],
    &[StallReader],
    &[ReconnectStorm, Restore],
];

pub type Heal = Box<dyn FnOnce(&mut Testbed)>;

fn by_itself() -> Heal {
    Box::new(|_| {})
}

impl Fault {
    pub fn all(on_postgres: bool) -> Vec<Self> {
        BTreeSet::from_iter(GROUPS.concat())
            .into_iter()
            .filter(|fault| on_postgres || !OF_POSTGRES.contains(fault))
            .collect()
    }

    pub fn excludes(self, other: Self) -> bool {
        GROUPS.iter().any(|group| group.contains(&self) && group.contains(&other))
    }

    pub fn inject(self, testbed: &mut Testbed, random: &mut StdRng) -> Heal {
        let aggregator = random.random_range(0..testbed.service.aggregators.len());
        let side = random.random_range(0..2);
        let of_link = |relay: &Relay, fail: fn(&Relay)| {
            fail(relay);
            by_itself()
        };
        match self {
            KillAggregator => {
                testbed.service.aggregators[aggregator].kill();
                let while_starting = Duration::from_millis(random.random_range(0..400));
                Box::new(move |testbed| {
                    testbed.service.restart(aggregator);
                    std::thread::sleep(while_starting);
                    testbed.service.restart(aggregator);
                })
            }
            KillAllAggregators => {
                testbed.service.aggregators.iter_mut().for_each(|it| it.kill());
                Box::new(|testbed| (0..testbed.service.ports.len()).for_each(|it| testbed.service.restart(it)))
            }
            PauseAggregator => {
                testbed.service.aggregators[aggregator].process.signal("STOP");
                Box::new(move |testbed| testbed.service.aggregators[aggregator].process.signal("CONT"))
            }
            KillCollector => {
                testbed.collectors[side].kill();
                Box::new(move |testbed| testbed.collectors[side].restart(&testbed.service.user))
            }
            CloneCollector => {
                let mut clone = testbed.start_collector(side);
                let outlives = random.random();
                Box::new(move |testbed| {
                    if outlives {
                        std::mem::swap(&mut clone, &mut testbed.collectors[side]);
                    }
                    clone.kill();
                })
            }
            RestartPostgres | CrashPostgres => {
                testbed.service.postgres().command(if self == CrashPostgres { "crash" } else { "stop" });
                Box::new(|testbed| testbed.service.postgres().command("start"))
            }
            CutStoreLink => of_link(&testbed.service.store_links[aggregator], Relay::cut),
            HalfOpenStoreLink => of_link(&testbed.service.store_links[aggregator], Relay::leave_half_open),
            CutLink => of_link(&testbed.links[side], Relay::cut),
            HalfOpenLink => of_link(&testbed.links[side], Relay::leave_half_open),
            FreezeLink => {
                testbed.links[side].freeze(true);
                Box::new(move |testbed| testbed.links[side].freeze(false))
            }
            FlapLink => {
                testbed.links[side].flap(Some(Duration::from_millis(random.random_range(50..1_500))));
                Box::new(move |testbed| testbed.links[side].flap(None))
            }
            KillNginx => {
                testbed.proxy = None;
                Box::new(Testbed::start_proxy)
            }
            RestartApiServer => {
                testbed.churn.cluster.command("restart");
                by_itself()
            }
            FreezeEtcd => {
                testbed.churn.cluster.command("freeze");
                Box::new(|testbed| testbed.churn.cluster.command("thaw"))
            }
            WithdrawRights => {
                testbed.churn.withdraw_rights();
                Box::new(|testbed| testbed.churn.grant())
            }
            RebuildCluster => {
                testbed.churn.rebuild(&testbed.service.user);
                by_itself()
            }
            SetClocks => {
                // An aggregator on SQLite dates proofs by its own clock, and the test's must be able to check them.
                let aggregators = testbed.service.aggregators.iter().filter(|_| testbed.service.postgres.is_some());
                aggregators
                    .chain(&testbed.collectors)
                    .for_each(|it| it.set_clock(&testbed.service.user, random.random_range(-9..=9)));
                by_itself()
            }
            StallReader => {
                let admin = &testbed.service.admins()[aggregator];
                let opening =
                    async { tokio::time::timeout(Duration::from_secs(2), admin.open("/v1/watch", &())).await };
                testbed.stalled.extend(testbed.runtime.block_on(opening).into_iter().flatten());
                testbed.stalled.drain(..testbed.stalled.len().saturating_sub(MOST_STALLED));
                by_itself()
            }
            Restore => back_up(testbed, aggregator),
            ReconnectStorm => {
                let connected = testbed.many_collectors.connect();
                Box::new(move |testbed| {
                    testbed.service.await_aggregators();
                    testbed.many_collectors.reconnect(&connected);
                })
            }
        }
    }
}

/// Healing it puts the backup in place of the store, so the real collectors must make up for what was written since.
fn back_up(testbed: &mut Testbed, aggregator: usize) -> Heal {
    let began = now();
    let reports = testbed.reporter.seen().restored_to;
    let reports = reports.unwrap_or_else(|| testbed.reporter.seen().acknowledged);
    let backup = format!("backup fleet.backup --endpoint {}", url(testbed.service.ports[aggregator]));
    eventually(|| testbed.service.user.try_run(&backup), |(code, ..)| *code == Some(0));
    Box::new(move |testbed| {
        testbed.service.aggregators.iter().for_each(|it| it.process.signal("TERM"));
        testbed.service.aggregators.iter_mut().for_each(|it| _ = it.process.wait());
        let restore = format!("restore fleet.backup --replace {}", testbed.service.store_flag());
        testbed.service.user.run(&restore);
        testbed.undone.lock().unwrap().push(began..now());
        testbed.reporter.seen().restored_to = Some(reports);
        (0..testbed.service.ports.len()).for_each(|it| testbed.service.restart(it));
    })
}
