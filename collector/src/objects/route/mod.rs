//! Routes of every kind, and their Gateways: which host and path lead to which Service, and whether that works.
//!
//! Their controllers never see a pod template, so what they write is kept as plain text and is not redacted.

pub(super) mod destination_rule;
pub(super) mod gateway;
pub(super) mod http_route;
pub(super) mod ingress;
pub(super) mod istio;
pub(super) mod openshift;
pub(super) mod rules;
pub(super) mod traefik;
mod traefik_rule;
