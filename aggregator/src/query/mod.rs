//! Every read of the fleet, with one module for each question. None of them knows HTTP.
//!
//! The API's handlers, and so the CLI, call these functions, and [`live`] makes the console's frames from the same ones.

pub(crate) mod alerts;
pub(crate) mod audit;
mod causes;
pub(crate) mod certificates;
pub(crate) mod checked;
mod deletions;
pub(crate) mod diff;
pub(crate) mod environments;
mod error;
pub(crate) mod gate;
pub(crate) mod history;
mod last_worked;
pub(crate) mod live;
pub(crate) mod locations;
pub(crate) mod matrix;
pub(crate) mod names;
mod overview;
mod past;
mod reader;
mod recent_changes;
pub(crate) mod records;
pub(crate) mod releases;
mod scan;
mod search;
mod shared_traits;
pub(crate) mod status;
pub(crate) mod why;
mod workload;

pub(crate) use self::error::QueryError;
pub(crate) use self::reader::{Reader, Sources};
