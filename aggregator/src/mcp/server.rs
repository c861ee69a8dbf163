//! The protocol's side of the tools, which `adsum mcp` shares.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::tools;

const INSTRUCTIONS: &str = "adsum knows what runs where in a fleet of Kubernetes clusters, which it calls locations. \
    It changes nothing. Begin with status, and then ask why. A location that is not seen is unknown, and never healthy.";

/// A tool's answer, or why there is none.
pub type ToolAnswer = Result<String, String>;

/// An MCP server that lists adsum's tools, and leaves each call to a function.
#[derive(Clone)]
pub struct McpServer(Arc<dyn Fn(String, JsonObject) -> BoxFuture<'static, ToolAnswer> + Send + Sync>);

impl McpServer {
    /// `call` takes a tool's name and its arguments.
    pub fn new<Answering: Future<Output = ToolAnswer> + Send + 'static>(
        call: impl Fn(String, JsonObject) -> Answering + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(move |name, arguments| call(name, arguments).boxed()))
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("adsum", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::described()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = match self.0(request.name.into(), request.arguments.unwrap_or_default()).await {
            Ok(answer) => CallToolResult::success(vec![ContentBlock::text(answer)]),
            Err(why) => CallToolResult::error(vec![ContentBlock::text(why)]),
        };
        Ok(result.into())
    }
}
