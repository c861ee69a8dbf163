//! The CLI's questions as tools for assistants. Each calls the same function of `query` as the API does, and words a
//! short [`Answer`](answer::Answer).

mod answer;
mod fleet;
mod logs;
mod server;
mod tools;
mod workload;

use std::sync::Arc;

use rmcp::model::JsonObject;

pub use self::server::{McpServer, ToolAnswer};
use self::tools::{Arguments, ToolName};
use crate::query::{QueryError, Reader};
use crate::sessions::Sessions;

pub(crate) async fn call(reader: Reader, sessions: Arc<Sessions>, name: String, arguments: JsonObject) -> ToolAnswer {
    let (tool, arguments) = tools::read_call(&name, arguments)?;
    let answer = match tool {
        ToolName::Status => fleet::status(&reader, &arguments).await,
        ToolName::Matrix => fleet::matrix(&reader, &arguments).await,
        ToolName::Where => fleet::commit(&reader, &arguments).await,
        ToolName::History => fleet::history(&reader, &arguments).await,
        ToolName::Why => workload::why(&reader, &arguments).await,
        ToolName::Diff => workload::diff(&reader, &arguments),
        ToolName::Logs => return logs::read(&reader, sessions, &arguments).await,
    };
    let mut answer = answer.map_err(|error| error.to_string())?;
    answer.section("Unknown names", unknown_names(&reader, &arguments).map_err(|error| error.to_string())?);
    Ok(answer.finish(reader.access()))
}

/// A misspelt name selects nothing, which must not read as good news.
fn unknown_names(reader: &Reader, arguments: &Arguments) -> Result<Vec<String>, QueryError> {
    reader.read(&arguments.filter(), |selected| {
        Ok(selected.unknown_names().iter().map(|it| answer::data(&it.message)).collect())
    })
}
