//! The whole collector against recordings of real clusters, on a made-up clock. `tests/record rules` makes them.
//! What a cluster on one machine cannot produce is written as objects.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod argo;
mod balancers;
mod causes;
mod certificates;
mod changes;
mod confirm;
mod cron;
mod dns;
mod drift;
mod faults;
mod flagger;
mod freshness;
mod gateways;
mod gitops;
mod guards;
mod harness;
mod hooks;
mod jobs;
mod knative;
mod leaks;
mod membership;
mod network;
mod operators;
mod orders;
mod picks;
mod recurrence;
mod requests;
mod route_kinds;
mod routes;
mod rules;
mod schedules;
mod sessions;
mod sets;
mod stalls;
mod stuck;
mod throttling;
mod unowned;
mod versions;
mod written;
