//! `adsum where`.

use std::time::Duration;

use adsum_model::api::{Filter, Stage, Where, WhereQuery};
use adsum_transport::{Endpoint, EndpointError};
use tokio::time::{Instant, sleep, timeout};

use super::checkout::Checkout;
use super::empty;
use super::selection::{Query, SelectionFlags};
use crate::exit::Exit;
use crate::output::Format;
use crate::output::commit::{self, Watch};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A question is asked again no sooner than this many times as long as it took.
const INTERVAL_FACTOR: u32 = 4;
const ANSWER_DEADLINE: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
#[command(after_help = "Run it in a checkout of the repository, and a location that has a later commit counts too.

Examples:
  adsum where 870efcb
  adsum where HEAD --env prod --watch
  adsum where 870efcb --release flux-system/shop -o json")]
pub(crate) struct Arguments {
    /// A commit's hash or, in a checkout, any name for one
    #[arg(value_name = "COMMIT")]
    commit: String,
    /// Keep showing it as it changes
    #[arg(short, long)]
    watch: bool,
    /// How to print. wide names every location
    #[arg(short, long, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    selection: SelectionFlags,
}

async fn ask(endpoint: &Endpoint, filter: &Filter, checkout: &mut Checkout) -> Result<Where, EndpointError> {
    loop {
        let (later, earlier) = checkout.later_and_earlier();
        let own = WhereQuery { commit: checkout.commit.clone(), later, earlier };
        let answer: Where = endpoint.get("/v1/where", &Query { filter, own }).await?;
        if !checkout.learn(&answer.other_commits).await {
            return Ok(answer);
        }
    }
}

pub(crate) async fn run(Arguments { commit, watch, output: format, selection }: Arguments) -> anyhow::Result<()> {
    let mut checkout = Checkout::of(&commit).await.map_err(Exit::usage)?;
    let (filter, endpoint) = selection.open(None)?;
    let first = ask(&endpoint, &filter, &mut checkout).await?;
    if first.locations.iter().all(|it| it.stage == Stage::NotSeen) {
        empty::note("", &endpoint, &filter, &first.unseen).await;
    }
    if !watch {
        return commit::print(&first, format);
    }
    let mut answer = Ok(first);
    let mut screen = Watch::new(format);
    let mut took = Duration::ZERO;
    loop {
        screen.show(answer)?;
        sleep(POLL_INTERVAL.max(took * INTERVAL_FACTOR).min(ANSWER_DEADLINE)).await;
        let began = Instant::now();
        answer = match timeout(ANSWER_DEADLINE, ask(&endpoint, &filter, &mut checkout)).await {
            Ok(Err(EndpointError::Refused(refusal))) if refusal.is_final() => {
                return Err(EndpointError::Refused(refusal).into());
            }
            Ok(answer) => answer.map_err(|error| error.to_string()),
            Err(_) => Err("the aggregator does not answer".to_owned()),
        };
        took = began.elapsed();
    }
}
