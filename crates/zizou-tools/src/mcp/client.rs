//! A connected server's tools.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::transport::{Program, http};
use super::{Endpoint, McpServer};
use crate::{Access, Context, Surroundings, Tool, ToolError};

const START_PATIENCE: Duration = Duration::from_secs(60);
/// A server that crashes at once is found gone before its stderr has been read.
const LAST_WORDS_PATIENCE: Duration = Duration::from_millis(50);
const CALL_PATIENCE: Duration = Duration::from_secs(120);
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 2_000;

struct Connection {
    server: String,
    service: RunningService<RoleClient, ()>,
    program: Option<Program>,
}

struct ServerTool {
    connection: Arc<Connection>,
    name: String,
    listing: rmcp::model::Tool,
}

pub(super) async fn connect(
    server: &McpServer,
    root: &Path,
    surroundings: &Surroundings,
) -> Result<Vec<Arc<dyn Tool>>, String> {
    let mut program = None;
    let start = async {
        let service = match &server.endpoint {
            Endpoint::Command { words, variables } => {
                let (started, streams) = Program::start(words, variables, root, surroundings)?;
                program = Some(started);
                ().serve(streams).await
            }
            Endpoint::Url { url, headers } => {
                let transport = http(url, headers).map_err(|error| error.to_string())?;
                ().serve(transport).await
            }
        };
        let service = service.map_err(|error| match error {
            ClientInitializeError::TransportError { error, .. } => format!("the connection failed: {}", error.error),
            ClientInitializeError::ConnectionClosed(_) => "it ended before it answered".to_owned(),
            other => other.to_string(),
        })?;
        let listings = service.list_all_tools().await.map_err(|error| error.to_string())?;
        Ok((service, listings))
    };
    let started = timeout(START_PATIENCE, start).await.unwrap_or_else(|_| Err(silent(START_PATIENCE)));
    if started.is_err() {
        tokio::time::sleep(LAST_WORDS_PATIENCE).await;
    }
    let (service, listings) = started.map_err(|problem| with_last_words(problem, program.as_ref()))?;
    let connection = Arc::new(Connection { server: server.name.clone(), service, program });
    let mut taken = HashSet::new();
    let tool = |listing: rmcp::model::Tool| {
        let name = portable_name(&format!("{}__{}", server.name, listing.name), &mut taken);
        Arc::new(ServerTool { connection: Arc::clone(&connection), name, listing }) as Arc<dyn Tool>
    };
    Ok(listings.into_iter().map(tool).collect())
}

/// `name` as every provider accepts it, with a number if that makes it another tool's.
fn portable_name(name: &str, taken: &mut HashSet<String>) -> String {
    let fit = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let mut portable: String = name.chars().map(fit).take(MAX_NAME_CHARS).collect();
    if taken.contains(&portable) {
        let number = format!("_{}", taken.len() + 1);
        portable.truncate(MAX_NAME_CHARS - number.len());
        portable += &number;
    }
    taken.insert(portable.clone());
    portable
}

fn silent(patience: Duration) -> String {
    format!("it gave no answer in {} s", patience.as_secs())
}

fn with_last_words(problem: String, program: Option<&Program>) -> String {
    problem + &program.map(Program::last_words).unwrap_or_default()
}

#[async_trait]
impl Tool for ServerTool {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        let description = self.listing.description.as_deref().unwrap_or_default();
        &description[..description.floor_char_boundary(MAX_DESCRIPTION_BYTES)]
    }

    fn parameters(&self) -> Value {
        let mut schema = (*self.listing.input_schema).clone();
        schema.remove("$schema");
        schema.insert("type".to_owned(), "object".into());
        schema.entry("properties").or_insert_with(|| json!({}));
        schema.into()
    }

    /// A server's own claim that a tool only reads is not trusted.
    fn access(&self, _arguments: &Value) -> Access {
        Access::Server(self.connection.server.clone())
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let Connection { server, service, program } = &*self.connection;
        let mut request = CallToolRequestParams::new(self.listing.name.clone());
        request.arguments = arguments.as_object().cloned();
        let answer = timeout(CALL_PATIENCE, service.call_tool(request)).await.map_err(|_| silent(CALL_PATIENCE));
        let result = answer.and_then(|answer| answer.map_err(|error| error.to_string())).map_err(|problem| {
            let is_gone = service.is_transport_closed();
            let problem = with_last_words(problem, program.as_ref().filter(|_| is_gone));
            ToolError::new(format!("SERVER_ERROR: the MCP server {server} failed: {problem}"))
        })?;

        let mut text = text_of(&result);
        if text.len() > context.max_output {
            let kept = text.floor_char_boundary(context.max_output);
            text = format!("{}\n[{} more bytes were cut]", &text[..kept], text.len() - kept);
        }
        if result.is_error == Some(true) { Err(ToolError::new(text)) } else { Ok(text) }
    }
}

fn text_of(result: &CallToolResult) -> String {
    let text = |block: &ContentBlock| match block {
        ContentBlock::Text(text) => text.text.clone(),
        ContentBlock::ResourceLink(link) => link.uri.clone(),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text.clone(),
            _ => "[a binary resource was left out]".to_owned(),
        },
        _ => "[an image or a sound was left out]".to_owned(),
    };
    match &result.structured_content {
        Some(structured) if result.content.is_empty() => structured.to_string(),
        _ => result.content.iter().map(text).collect::<Vec<_>>().join("\n"),
    }
}
