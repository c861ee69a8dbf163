//! Questions about the fleet as a whole. Each reads the view through a [`crate::selection::Selection`].

pub(crate) mod causes;
pub(crate) mod deletions;
pub(crate) mod faults;
pub(crate) mod gate;
pub(crate) mod history;
mod last_worked;
pub(crate) mod live;
pub(crate) mod locations;
pub(crate) mod matrix;
pub(crate) mod why;
