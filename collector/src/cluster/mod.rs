//! Where objects come from: a Kubernetes API server, or a recording of one.

mod api;
mod contexts;
mod kubeconfig;
mod kubernetes;
mod plugin;
mod replay;
mod spdy;

pub use self::api::{ApiServer, Response, Upgrade};
pub(crate) use self::api::{DEFAULT_RETRY_AFTER, NO_ANSWER, Retries, SPDY, get_with_retries};
pub use self::contexts::location_names;
pub use self::kubeconfig::{Kubeconfig, KubeconfigError};
pub use self::kubernetes::Kubernetes;
pub use self::replay::Replay;
pub(crate) use self::spdy::{CLOSE, STATUS};
