//! The faults, and how each is healed.

use std::time::Duration;

use adsum_tests::relay::Relay;
use rand::RngExt;
use rand::rngs::StdRng;

use self::Fault::*;
use super::world::World;

/// Older ones are closed.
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
    StrandStoreLink,
    CutLink,
    StrandLink,
    FreezeLink,
    KillNginx,
    RestartApiServer,
    FreezeEtcd,
    WithdrawRights,
    RebuildCluster,
    SetClocks,
    StallReader,
    Herd,
}

const OF_POSTGRES: &[Fault] = &[RestartPostgres, CrashPostgres, CutStoreLink, StrandStoreLink];
/// No two of one group happen at once.
const GROUPS: [&[Fault]; 10] = [
    &[KillAggregator, KillAllAggregators, PauseAggregator],
    &[KillCollector],
    &[CloneCollector],
    OF_POSTGRES,
    &[CutLink, StrandLink, FreezeLink],
    &[KillNginx],
    &[RestartApiServer, FreezeEtcd, WithdrawRights, RebuildCluster],
    &[SetClocks],
    &[StallReader],
    &[Herd],
];

pub type Heal = Box<dyn FnOnce(&mut World)>;

fn by_itself() -> Heal {
    Box::new(|_| {})
}

impl Fault {
    pub fn all(on_postgres: bool) -> Vec<Self> {
        GROUPS.concat().into_iter().filter(|fault| on_postgres || !OF_POSTGRES.contains(fault)).collect()
    }

    pub fn excludes(self, other: Self) -> bool {
        GROUPS.iter().any(|group| group.contains(&self) && group.contains(&other))
    }

    pub fn inject(self, world: &mut World, random: &mut StdRng) -> Heal {
        let (aggregator, side) = (random.random_range(0..world.service.aggregators.len()), random.random_range(0..2));
        let of_link = |relay: &Relay, fail: fn(&Relay)| {
            fail(relay);
            by_itself()
        };
        match self {
            KillAggregator => {
                world.service.aggregators[aggregator].kill();
                let while_starting = Duration::from_millis(random.random_range(0..400));
                Box::new(move |world| {
                    world.service.restart(aggregator);
                    std::thread::sleep(while_starting);
                    world.service.restart(aggregator);
                })
            }
            KillAllAggregators => {
                world.service.aggregators.iter_mut().for_each(|it| it.kill());
                Box::new(|world| (0..world.service.ports.len()).for_each(|it| world.service.restart(it)))
            }
            PauseAggregator => {
                world.service.aggregators[aggregator].process.signal("STOP");
                Box::new(move |world| world.service.aggregators[aggregator].process.signal("CONT"))
            }
            KillCollector => {
                world.collectors[side].kill();
                Box::new(move |world| world.collectors[side].restart(&world.service.user))
            }
            CloneCollector => {
                let (mut clone, outlives) = (world.start_collector(side), random.random());
                Box::new(move |world| {
                    if outlives {
                        std::mem::swap(&mut clone, &mut world.collectors[side]);
                    }
                    clone.kill();
                })
            }
            RestartPostgres | CrashPostgres => {
                world.service.postgres().command(if self == CrashPostgres { "crash" } else { "stop" });
                Box::new(|world| world.service.postgres().command("start"))
            }
            CutStoreLink => of_link(&world.service.store_links[aggregator], Relay::cut),
            StrandStoreLink => of_link(&world.service.store_links[aggregator], Relay::strand),
            CutLink => of_link(&world.links[side], Relay::cut),
            StrandLink => of_link(&world.links[side], Relay::strand),
            FreezeLink => {
                world.links[side].freeze(true);
                Box::new(move |world| world.links[side].freeze(false))
            }
            KillNginx => {
                world.proxy = None;
                Box::new(World::start_proxy)
            }
            RestartApiServer => {
                world.churn.cluster.command("restart");
                by_itself()
            }
            FreezeEtcd => {
                world.churn.cluster.command("freeze");
                Box::new(|world| world.churn.cluster.command("thaw"))
            }
            WithdrawRights => {
                world.churn.withdraw_rights();
                Box::new(|world| world.churn.grant())
            }
            RebuildCluster => {
                world.churn.rebuild(&world.service.user);
                by_itself()
            }
            SetClocks => {
                // An aggregator on SQLite dates proofs by its own clock, and the test's must be able to check them.
                let aggregators = world.service.aggregators.iter().filter(|_| world.service.postgres.is_some());
                aggregators
                    .chain(&world.collectors)
                    .for_each(|it| it.set_clock(&world.service.user, random.random_range(-9..=9)));
                by_itself()
            }
            StallReader => {
                let admin = &world.service.admins()[aggregator];
                let opening =
                    async { tokio::time::timeout(Duration::from_secs(2), admin.open("/v1/watch", &())).await };
                world.stalled.extend(world.runtime.block_on(opening).into_iter().flatten());
                world.stalled.drain(..world.stalled.len().saturating_sub(MOST_STALLED));
                by_itself()
            }
            Herd => {
                let connected = world.herd.connect();
                Box::new(move |world| {
                    world.service.await_aggregators();
                    world.herd.reconnect(&connected);
                })
            }
        }
    }
}
