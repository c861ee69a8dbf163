//! Tells a Job that runs from an `idle` workload, and one that has completed from a `ready` one, where states are counted.

use std::collections::BTreeMap;

use adsum_model::api::StateOrMissing;
use adsum_model::{Judgement, Reason, State};

pub(super) fn by_state<'a>(
    locations: impl Iterator<Item = (StateOrMissing, Option<&'a Judgement>)>,
) -> BTreeMap<StateOrMissing, Reason> {
    let mut shared = BTreeMap::new();
    for (state, judged) in
        locations.filter(|(state, _)| matches!(state, StateOrMissing::Of(State::Idle | State::Ready)))
    {
        let own = judged.map(|it| &it.verdict.reason).filter(|it| [Reason::RUNNING, Reason::COMPLETED].contains(it));
        shared.entry(state).or_insert(own).take_if(|reason| Some(*reason) != own);
    }
    shared.into_iter().filter_map(|(state, reason)| Some((state, reason?.clone()))).collect()
}
