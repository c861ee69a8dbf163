//! A collector's proof that its reports are current, in full and in short.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{FromCollector, READS_SHORT_HEARTBEATS, Welcome};
use crate::names::Scope;
use crate::text::Text;

/// How recently each scope was proven current. It holds durations alone, so the two clocks need not agree.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Heartbeat {
    /// The last beat received. Time is counted from when that was sent, so a heartbeat that was held up proves no more.
    pub beat: u64,
    /// How long ago it was received.
    pub since_beat_ms: u64,
    /// Every watched scope that has been tried.
    pub proofs: Vec<ScopeProof>,
    /// What only adds detail, and cannot be seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
}

/// How recently one scope was proven current.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it")]
pub struct ScopeProof {
    pub scope: Scope,
    pub age_ms: Option<u64>,
    /// What stands in the way of a newer one.
    pub obstacle: Option<Text>,
}

/// Something that a collector cannot see.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    /// The namespace concerned; absent for the whole cluster.
    pub namespace: Option<Text>,
    /// What, and why.
    pub message: Text,
}

/// A heartbeat whose scopes and gaps are those of the last full one, with no obstacle: its beat, the milliseconds since
/// that, and the age of its oldest proof. It is nearly all that a quiet location sends.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ShortHeartbeat(u64, u64, u64);

impl ShortHeartbeat {
    /// The full heartbeat that it stands for.
    pub fn expand(self, last: &Heartbeat) -> Heartbeat {
        let Self(beat, since_beat_ms, age) = self;
        let proof = |it: &ScopeProof| ScopeProof { scope: it.scope.clone(), age_ms: Some(age), obstacle: None };
        Heartbeat { beat, since_beat_ms, proofs: last.proofs.iter().map(proof).collect(), gaps: last.gaps.clone() }
    }
}

/// Writes the heartbeats of one link.
#[derive(Default)]
pub struct HeartbeatWriter {
    /// The heartbeat interval, if the other side reads short heartbeats. A dry run does not.
    heartbeat_interval_ms: Option<u64>,
    last_full: Option<Heartbeat>,
}

impl HeartbeatWriter {
    /// For the link that this welcome opened.
    pub fn new(welcome: &Welcome) -> Self {
        let is_read = welcome.capabilities.iter().any(|it| it == READS_SHORT_HEARTBEATS);
        Self { heartbeat_interval_ms: is_read.then_some(welcome.heartbeat_interval_ms), last_full: None }
    }

    /// The shortest message that says it.
    pub fn write(&mut self, heartbeat: Heartbeat) -> FromCollector {
        self.shorten(&heartbeat).map(FromCollector::ShortHeartbeat).unwrap_or_else(|| {
            self.last_full = Some(heartbeat.clone());
            FromCollector::Heartbeat(heartbeat)
        })
    }

    fn shorten(&self, heartbeat: &Heartbeat) -> Option<ShortHeartbeat> {
        let Heartbeat { beat, since_beat_ms, proofs, gaps } = heartbeat;
        let (last, interval) = self.last_full.as_ref().zip(self.heartbeat_interval_ms)?;
        let is_alike =
            last.gaps == *gaps && last.proofs.iter().map(|it| &it.scope).eq(proofs.iter().map(|it| &it.scope));
        let ages: Vec<u64> =
            proofs.iter().map(|it| it.age_ms.filter(|_| it.obstacle.is_none())).collect::<Option<_>>()?;
        let youngest = *ages.iter().min()?;
        let oldest = *ages.iter().max()?;
        // A scope that lags must not take the others' records with it.
        let none_lags = oldest == youngest || oldest <= interval.saturating_add(interval / 4);
        (is_alike && none_lags).then_some(ShortHeartbeat(*beat, *since_beat_ms, oldest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::names::Kind;

    fn heartbeat(ages: [Option<u64>; 2], alter: fn(&mut Heartbeat)) -> Heartbeat {
        let proof = |(kind, age_ms)| ScopeProof { scope: Scope { kind, namespace: None }, age_ms, obstacle: None };
        let proofs = [Kind::DEPLOYMENT, Kind::CRON_JOB].into_iter().zip(ages).map(proof).collect();
        let mut heartbeat = Heartbeat { beat: 7, since_beat_ms: 2, proofs, gaps: Vec::new() };
        alter(&mut heartbeat);
        heartbeat
    }

    fn after_a_full_one(capabilities: &[&str], next: Heartbeat) -> FromCollector {
        let capabilities = capabilities.iter().copied().map(Text::from).collect();
        let mut heartbeats = HeartbeatWriter::new(&Welcome { protocol: 1, heartbeat_interval_ms: 100, capabilities });
        assert!(matches!(heartbeats.write(heartbeat([Some(0); 2], |_| {})), FromCollector::Heartbeat(_)));
        heartbeats.write(next)
    }

    #[test]
    fn a_short_heartbeat_makes_no_proof_younger() {
        let full = heartbeat([Some(10), Some(90)], |_| {});
        let short = after_a_full_one(&[READS_SHORT_HEARTBEATS], full.clone());
        assert_eq!(short.encode(), r#"{"again":[7,2,90]}"#);
        let FromCollector::ShortHeartbeat(short) = short else { panic!() };
        assert_eq!(Vec::from_iter(short.expand(&full).proofs.iter().map(|it| it.age_ms)), [Some(90); 2]);
    }

    #[test]
    fn any_news_is_sent_in_full_and_so_is_all_that_a_dry_run_shows() {
        let well = [Some(10); 2];
        for (capabilities, next) in [
            (&[][..], heartbeat(well, |_| {})),
            (&[READS_SHORT_HEARTBEATS], heartbeat([Some(10), None], |_| {})),
            (&[READS_SHORT_HEARTBEATS], heartbeat([Some(10), Some(126)], |_| {})),
            (&[READS_SHORT_HEARTBEATS], heartbeat(well, |it| it.proofs[1].obstacle = Some("forbidden".into()))),
            (&[READS_SHORT_HEARTBEATS], heartbeat(well, |it| it.proofs[1].scope.kind = Kind::ROLLOUT)),
            (&[READS_SHORT_HEARTBEATS], heartbeat(well, |it| it.proofs.truncate(1))),
            (
                &[READS_SHORT_HEARTBEATS],
                heartbeat(well, |it| it.gaps.push(Gap { namespace: None, message: "events".into() })),
            ),
        ] {
            assert!(matches!(after_a_full_one(capabilities, next.clone()), FromCollector::Heartbeat(_)), "{next:?}");
        }
    }
}
