//! Whether a host name has an address.

use std::fmt::Debug;
use std::sync::Arc;

use adsum_model::Text;
use adsum_model::observation::Dns;
use futures::future::BoxFuture;

use super::scheduler::{Check, Outcome};

/// Something that can say whether a host name has an address.
pub trait Resolver: Debug + Send + Sync {
    /// [`Dns::Resolves`], [`Dns::Missing`] or [`Dns::NoAnswer`], under a deadline of the implementation's own.
    fn look_up<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Dns>;
}

pub(super) struct DnsCheck(pub(super) Arc<dyn Resolver>);

impl Check for DnsCheck {
    type Target = Text;
    type Answer = Dns;

    async fn run(&self, host: &Text) -> (Outcome, Dns) {
        match self.0.look_up(host).await {
            Dns::Resolves => (Outcome::Passed, Dns::Resolves),
            Dns::NoAnswer => (Outcome::Inconclusive, Dns::NoAnswer),
            answer => (Outcome::Failed, answer),
        }
    }
}
