//! What is wrong with one pod, in the words that a colleague would use.

mod containers;
mod exits;
mod finding;
mod pod;
mod runs;
mod starting;

pub(crate) use self::containers::{diagnose, is_starting};
pub(crate) use self::finding::{Finding, display_name, worst};
pub(crate) use self::pod::PodContext;
