//! The whole collector against recordings of real clusters, on a made-up clock. `tests/record rules` makes them.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod faults;
mod freshness;
mod harness;
mod rules;
mod stalls;
