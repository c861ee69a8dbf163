//! Who is calling: our own tokens, an issuer's, and a browser's sign-in.

pub(crate) mod guesses;
pub(crate) mod oidc;
pub(crate) mod passes;
pub(crate) mod sign_ins;
pub(crate) mod tokens;
