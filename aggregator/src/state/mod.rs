//! What is committed: the stored types, the [`Change`]s to them, and the [`View`] that holds them all in memory.
//!
//! Nothing here decides a change or does IO. The features above hold the behaviour.

pub(crate) mod alerts;
mod change;
mod claims;
mod entry;
mod feed;
mod followers;
pub(crate) mod interning;
mod location;
mod pass;
mod peer;
mod plan;
mod shared;
mod sign_in;
mod token;
mod view;

pub(crate) use self::change::{Change, Happening};
pub(crate) use self::claims::{Claims, scalar};
pub(crate) use self::entry::{Entry, Located, freshness_proof, listed, serves_nothing};
pub(crate) use self::feed::{Cursor, Event, Lapse, Published};
pub(crate) use self::followers::{Following, Topic};
pub(crate) use self::location::{
    AGGREGATOR_STOPPED, DatedProof, Location, NOT_CONNECTED, OVER_A_LIMIT, Policy, Reading, STILL_READING,
};
pub(crate) use self::pass::Pass;
pub(crate) use self::peer::{Address, Peer, PeerId, Peers, fingerprint};
pub(crate) use self::plan::{Environment, Expectation, Plan};
pub(crate) use self::shared::SharedView;
pub(crate) use self::sign_in::{Form, SignIn};
pub(crate) use self::token::{REVOKED, SignInEnds, StoredToken, expiry};
pub(crate) use self::view::{Facet, InStep, Name, Placed, Places, View, after, after_namespace, name_meant, name_of};
