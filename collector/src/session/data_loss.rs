//! Detects the cases in which Kubernetes' exec loses data, which a collector cannot prevent. A command that may have
//! lost data does not count as a success.

use std::pin::pin;
use std::time::Duration;

use adsum_model::session::FromReplica;
use adsum_transport::CHUNK_BYTES;
use tokio::time::{Instant, timeout};

use super::client::{ClientInput, ClientOutput, Input};

pub(super) const NO_END_OF_INPUT: &str =
    "a proxy before this cluster cannot pass on the end of input, so a command that waits for it will not end";
const UNREAD_FOR: Duration = Duration::from_secs(20);
const UNREAD: &str = "the command has read no input for 20s; if it has ended, Kubernetes may never say so";
const INPUT_CUT: &str = "the command ended before its input did. containerd cuts the input of a command that redirects \
                         its own output; if it does, run it as sh -c 'COMMAND; exit'";
/// How long input may still be on its way when its command has ended.
const IN_FLIGHT: Duration = Duration::from_secs(2);
/// A reader that takes this long for one message has let the buffers on the way fill up.
const SLOW: Duration = Duration::from_millis(250);
/// How long before the end that still matters.
const RECENT: Duration = Duration::from_secs(5);
const OUTPUT_CUT: &str = "the output may lack its end, which Kubernetes can lose if it is read slowly and the command \
                          takes input; check it, or run the command without input";

#[derive(Default)]
pub(super) struct InputLossCheck {
    bytes: usize,
    has_ended: bool,
    has_warned: bool,
}

impl InputLossCheck {
    pub(super) fn saw(&mut self, input: &Input) {
        match input {
            Input::Data(data) => self.bytes = self.bytes.saturating_add(data.len()),
            Input::End => self.has_ended = true,
            Input::Resize(_) => {}
        }
    }

    pub(super) async fn sending<T>(&mut self, sending: impl Future<Output = T>, client: ClientOutput<'_>) -> T {
        let mut sending = pin!(sending);
        if let Ok(sent) = timeout(UNREAD_FOR, &mut sending).await {
            return sent;
        }
        if !std::mem::replace(&mut self.has_warned, true) {
            let _ = client.send_message(FromReplica::Note(UNREAD.into())).await;
        }
        sending.await
    }

    /// A command whose input is cut at once may end before much of that has arrived.
    pub(super) async fn count_late_input(&mut self, mut input: ClientInput<'_>) {
        let counting = async {
            while !self.has_ended
                && self.warning().is_none()
                && let Ok(next) = input.next().await
            {
                self.saw(&next);
            }
        };
        let _ = timeout(IN_FLIGHT, counting).await;
    }

    /// At the command's end. Less than a chunk is more likely typed than copied.
    pub(super) fn warning(&self) -> Option<&'static str> {
        (!self.has_ended && self.bytes >= CHUNK_BYTES).then_some(INPUT_CUT)
    }
}

#[derive(Default)]
pub(super) struct OutputLossCheck {
    last_held_back: Option<Instant>,
}

impl OutputLossCheck {
    pub(super) async fn sending<T>(&mut self, sending: impl Future<Output = T>) -> T {
        let began = Instant::now();
        let sent = sending.await;
        if began.elapsed() >= SLOW {
            self.last_held_back = Some(Instant::now());
        }
        sent
    }

    /// At the command's end.
    pub(super) fn warning(&self) -> Option<&'static str> {
        self.last_held_back.filter(|time| time.elapsed() < RECENT).map(|_| OUTPUT_CUT)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_output_that_was_held_back_near_its_end_is_in_doubt() {
        let mut check = OutputLossCheck::default();
        check.sending(sleep(SLOW / 2)).await;
        assert_eq!(check.warning(), None);
        check.sending(sleep(SLOW)).await;
        assert_eq!(check.warning(), Some(OUTPUT_CUT));
        sleep(RECENT).await;
        assert_eq!(check.warning(), None);
    }
}
