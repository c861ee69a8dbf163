//! `adsum mcp`. It lists the tools by itself, so an assistant can start while the aggregator is away, and passes each
//! call on to the aggregator's own MCP server.

use adsum_aggregator::{McpServer, ToolAnswer};
use adsum_transport::Endpoint;
use rmcp::ServiceExt;
use rmcp::model::JsonObject;
use rmcp::service::ServerInitializeError;
use serde_json::{Value, json};

use crate::connection::Connection;

async fn call(endpoint: Endpoint, name: String, arguments: JsonObject) -> ToolAnswer {
    let request =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
    let reply: Value =
        endpoint.post("/mcp", &request).await.map_err(|error| format!("Nothing could be seen: {error}"))?;
    let result = &reply["result"];
    let text = result["content"][0]["text"].as_str().or(reply["error"]["message"].as_str());
    let text = text.unwrap_or("the aggregator gave no answer").to_owned();
    if result.is_object() && result["isError"] != true { Ok(text) } else { Err(text) }
}

pub(crate) async fn run(connection: Connection) -> anyhow::Result<()> {
    let endpoint = connection.for_client()?;
    let server = McpServer::new(move |name, arguments| call(endpoint.clone(), name, arguments));
    match server.serve(rmcp::transport::stdio()).await {
        Ok(running) => Ok(running.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
