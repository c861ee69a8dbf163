//! Where objects come from: a Kubernetes API server, or a recording of one.

mod api;
mod contexts;
mod kubeconfig;
mod kubernetes;
mod plugin;
mod replay;
mod throttling;

pub(crate) use self::api::NO_ANSWER;
pub use self::api::{ApiServer, Response, Upgrade};
pub use self::contexts::location_names;
pub use self::kubeconfig::{Kubeconfig, KubeconfigError};
pub use self::kubernetes::Kubernetes;
pub use self::replay::Replay;
pub(crate) use self::throttling::{DEFAULT_RETRY_AFTER, Retries, get_with_retries};
