//! One TCP connection to a pod's port.
//!
//! Kubernetes' protocol for this cannot close one direction alone, so the pod is not told of the end of input. Only the
//! pod's own close completes an answer. One that stays quiet is given up as a failure.

use adsum_model::link::Refusal;
use adsum_model::scrub;
use adsum_model::session::{FromReplica, OUTPUT, QUIET_AFTER_INPUT, code};
use adsum_transport::Packet;
use tokio::sync::watch;
use tokio::time::sleep;

use super::client::{Client, Input};
use super::pod::PodApi;

const PROTOCOL: &str = "v4.channel.k8s.io";
const DATA: u8 = 0;
const FAULT: u8 = 1;

pub(super) async fn run(api: &PodApi<'_>, port: u16, client: Client<'_>) -> Result<i32, Refusal> {
    let Client { mut input, output: client } = client;
    let (mut pod, _) = api.attach("portforward", &[("ports", &port.to_string())], PROTOCOL).await?;
    let replica = &api.target.replica;
    client.send_message(FromReplica::Started(api.target.clone())).await?;

    let (ending, mut ended) = watch::channel(false);
    let feeding = async {
        loop {
            match input.next().await? {
                Input::Data(data) => drop(pod.sender.send(Packet::Bytes(data)).await),
                Input::End => break,
                Input::Resize(_) => {}
            }
        }
        ending.send_replace(true);
        input.discard().await
    };
    let output = async {
        // Each channel opens with the port's number.
        let mut opened = [false; 2];
        loop {
            let quiet = async {
                let _ = ended.wait_for(|ended| *ended).await;
                sleep(QUIET_AFTER_INPUT).await;
            };
            let message = tokio::select! {
                biased;
                message = api.receive(&mut pod.receiver, &pod.sender) => message?,
                () = quiet => {
                    let why = format!("it was quiet for {}s after the end of input", QUIET_AFTER_INPUT.as_secs());
                    return Err(fault(replica, port, &why));
                }
            };
            match message.as_deref() {
                None if pod.receiver.got_close_frame() => return Ok(()),
                None => return Err(fault(replica, port, "the connection to the API server was cut")),
                Some([channel @ (DATA | FAULT), ..])
                    if !std::mem::replace(&mut opened[usize::from(*channel)], true) => {}
                Some([DATA, data @ ..]) => client.send(Packet::of_stream(OUTPUT, data)).await?,
                Some([FAULT, text @ ..]) => return Err(fault(replica, port, &String::from_utf8_lossy(text))),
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

fn fault(replica: &str, port: u16, text: &str) -> Refusal {
    if text.to_ascii_lowercase().contains("connection refused") {
        return Refusal::new(code::PORT_CLOSED, format!("nothing listens on port {port} of {replica}"));
    }
    let cause = scrub(text.rsplit("\": ").next().unwrap_or(text));
    Refusal::new(code::CONNECTION_FAILED, format!("the connection to port {port} of {replica} failed: {cause}"))
}
