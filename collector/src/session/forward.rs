//! One TCP connection to a pod's port.
//!
//! Kubernetes' protocol for this cannot close one direction alone. So after the end of input, the connection stays
//! until the pod has gone quiet.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use adsum_model::link::Refusal;
use adsum_model::session::{FromReplica, OUTPUT, Picked, code};
use adsum_model::text::scrub;
use adsum_transport::Packet;
use tokio::sync::watch;
use tokio::time::sleep;

use super::pod::PodApi;
use super::{Input, Inputs, User};

const PROTOCOL: &str = "v4.channel.k8s.io";
const DATA: u8 = 0;
const FAULT: u8 = 1;
/// How long the pod may be quiet after the end of input, if the last input has had an answer.
const AFTER_AN_ANSWER: Duration = Duration::from_secs(1);
const AWAITING_AN_ANSWER: Duration = Duration::from_secs(5);

pub(super) async fn carry(
    api: &PodApi<'_>,
    picked: Picked,
    port: u16,
    user: User<'_>,
    mut input: Inputs<'_>,
) -> Result<i32, Refusal> {
    let (mut pod, _) = api.attach("portforward", &vec![("ports", &port.to_string())], PROTOCOL).await?;
    let replica = picked.replica.clone();
    user.tell(FromReplica::Started(picked)).await?;

    let (unanswered, (ending, mut ended)) = (AtomicBool::new(false), watch::channel(None));
    let feeding = async {
        loop {
            match input.next().await? {
                Input::Data(data) => {
                    unanswered.store(true, Ordering::Relaxed);
                    let _ = pod.outlet.send(Packet::Bytes(data)).await;
                }
                Input::End => break,
                Input::Resize(_) => {}
            }
        }
        ending.send_replace(Some(if unanswered.load(Ordering::Relaxed) {
            AWAITING_AN_ANSWER
        } else {
            AFTER_AN_ANSWER
        }));
        input.discard().await
    };
    let output = async {
        // Each channel opens with the port's number.
        let mut opened = [false; 2];
        loop {
            let quiet = async {
                let allowance = ended.wait_for(Option::is_some).await.ok().and_then(|allowance| *allowance);
                sleep(allowance.unwrap_or_default()).await;
            };
            let message = tokio::select! {
                biased;
                message = api.receive(&mut pod.inlet, &pod.outlet) => message?,
                () = quiet => match unanswered.load(Ordering::Relaxed) {
                    true => return Err(fault(&replica, port, "it had not answered 5s after the end of input")),
                    false => None,
                },
            };
            match message.as_deref() {
                None => return Ok(()),
                Some([channel @ (DATA | FAULT), ..])
                    if !std::mem::replace(&mut opened[usize::from(*channel)], true) => {}
                Some([DATA, data @ ..]) => {
                    unanswered.store(false, Ordering::Relaxed);
                    user.send(Packet::of_stream(OUTPUT, data)).await?;
                }
                Some([FAULT, said @ ..]) => return Err(fault(&replica, port, &String::from_utf8_lossy(said))),
                Some(_) => {}
            }
        }
    };
    tokio::select! {
        ended = output => ended?,
        Err(gone) = feeding => return Err(gone),
    }
    pod.close_with(Vec::new()).await;
    Ok(0)
}

fn fault(replica: &str, port: u16, said: &str) -> Refusal {
    if said.to_ascii_lowercase().contains("connection refused") {
        return Refusal::new(code::PORT_CLOSED, format!("nothing listens on port {port} of {replica}"));
    }
    let cause = scrub(said.rsplit("\": ").next().unwrap_or(said));
    Refusal::new(code::CONNECTION_FAILED, format!("the connection to port {port} of {replica} failed: {cause}"))
}
