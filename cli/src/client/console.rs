//! `adsum console`.

use adsum_model::api::SignInLink;
use adsum_model::printable;

use crate::connection::Connection;
use crate::output;

pub(crate) async fn run(connection: Connection) -> anyhow::Result<()> {
    let link: SignInLink = connection.for_client()?.post("/v1/sign-in/links", &()).await?;
    output::write_answer(&format!("{}\n", printable(&link.url)))?;
    output::note("the link works once, within an hour at most, and signs in with this token's role and limits");
    Ok(())
}
