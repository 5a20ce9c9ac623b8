//! What a server offers, kept up with its changes.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{ClientRequest, ErrorCode, ListToolsRequest, PaginatedRequestParams};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use tokio::time::timeout;

use super::schema::Schema;
use crate::McpServer;
use crate::mcp::names;

const MAX_PAGES: usize = 200;
const MAX_TOOLS: usize = 5_000;
/// The most bytes that are kept of a tool's description, or of the server's instructions.
const MAX_PROSE_BYTES: usize = 2_000;
const RELISTING_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Catalog {
    server: McpServer,
    contents: Mutex<Arc<Contents>>,
    is_stale: AtomicBool,
    /// Held while the tools are being listed.
    listing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub(super) struct Contents {
    pub(super) instructions: Option<String>,
    pub(super) tools: Vec<Arc<Listing>>,
    /// The name of the tool that reads resources, if the server has any.
    pub(super) resource_reader: Option<String>,
}

/// One tool.
pub(super) struct Listing {
    /// As the model knows it.
    pub(super) name: String,
    /// As the server knows it.
    pub(super) own_name: String,
    pub(super) description: String,
    pub(super) schema: Schema,
}

impl Catalog {
    pub(super) fn new(server: &McpServer) -> Self {
        Self {
            server: server.clone(),
            contents: Mutex::default(),
            is_stale: AtomicBool::new(false),
            listing: tokio::sync::Mutex::default(),
        }
    }

    pub(super) fn contents(&self) -> Arc<Contents> {
        Arc::clone(&self.contents.lock())
    }

    pub(super) async fn fill(&self, peer: &Peer<RoleClient>) -> Result<(), ServiceError> {
        let _listing = self.listing.lock().await;
        self.list(peer).await
    }

    pub(super) async fn follow_change(&self, peer: &Peer<RoleClient>) {
        self.is_stale.store(true, Ordering::Relaxed);
        self.catch_up(peer).await;
    }

    /// Lists the tools again if the server has announced a change. If the listing fails, the old list stays in use.
    pub(super) async fn catch_up(&self, peer: &Peer<RoleClient>) {
        // A notification that came with an answer is handled by another task, which gets its turn here.
        tokio::task::yield_now().await;
        let _listing = self.listing.lock().await;
        if self.is_stale.swap(false, Ordering::Relaxed) {
            let _ = timeout(RELISTING_PATIENCE, self.list(peer)).await;
        }
    }

    async fn list(&self, peer: &Peer<RoleClient>) -> Result<(), ServiceError> {
        let listed = match list_tools(peer).await {
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => Vec::new(),
            listed => listed?,
        };
        let mut own_names = HashSet::new();
        let mut taken = HashSet::new();
        let mut name_for = |tool: &str| names::claim(&format!("{}__{tool}", self.server.prefix), &mut taken);
        let mut contents = Contents::default();
        // A tool that requires MCP tasks refuses every plain call, so it is left out.
        for tool in listed.iter().filter(|tool| tool["execution"]["taskSupport"] != "required") {
            let Some(own_name) = tool["name"].as_str().filter(|name| self.offers(name) && own_names.insert(*name))
            else {
                continue;
            };
            contents.tools.push(Arc::new(Listing {
                name: name_for(own_name),
                own_name: own_name.to_owned(),
                description: shortened(tool["description"].as_str().or(tool["title"].as_str()).unwrap_or(own_name)),
                schema: Schema::rewrite(&tool["inputSchema"]),
            }));
        }
        if let Some(info) = peer.peer_info() {
            contents.instructions = info.instructions.as_deref().map(shortened).filter(|text| !text.is_empty());
            if info.capabilities.resources.is_some() && self.offers("readResource") {
                contents.resource_reader = Some(name_for("readResource"));
            }
        }
        *self.contents.lock() = Arc::new(contents);
        Ok(())
    }

    fn offers(&self, tool: &str) -> bool {
        let is_among = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.server.only_tools.as_ref().is_none_or(is_among) && !is_among(&self.server.left_out_tools)
    }
}

/// The tools as plain JSON, since one that breaks the protocol's types must not cost the others.
async fn list_tools(peer: &Peer<RoleClient>) -> Result<Vec<Value>, ServiceError> {
    let mut tools = Vec::new();
    let mut cursor = None;
    for _ in 0..MAX_PAGES {
        let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        let page = peer.send_request(ClientRequest::ListToolsRequest(request)).await?;
        let page = serde_json::to_value(page).unwrap_or_default();
        tools.extend(page["tools"].as_array().ok_or(ServiceError::UnexpectedResponse)?.iter().cloned());
        cursor = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(str::to_owned);
        if tools.len() > MAX_TOOLS {
            let reason = format!("it lists more than {MAX_TOOLS} tools");
            return Err(ServiceError::McpError(rmcp::ErrorData::internal_error(reason, None)));
        }
        if cursor.is_none() {
            return Ok(tools);
        }
    }
    Err(ServiceError::ListPaginationExceeded { max_pages: MAX_PAGES })
}

fn shortened(text: &str) -> String {
    let text = text.trim();
    match text.floor_char_boundary(MAX_PROSE_BYTES) {
        end if end < text.len() => format!("{} [the rest is cut]", &text[..end]),
        _ => text.to_owned(),
    }
}
