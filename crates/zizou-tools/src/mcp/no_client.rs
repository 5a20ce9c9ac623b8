//! What stands in for the client in a build without it.

use std::path::Path;
use std::sync::Arc;

use super::{McpConnection, McpServer};
use crate::Surroundings;

const MISSING: &str = "this program was built without the `mcp` feature";

pub(super) async fn open(_: &McpServer, _: &Path, _: &Surroundings) -> Result<Arc<dyn McpConnection>, String> {
    Err(MISSING.to_owned())
}

pub(super) async fn log_in(_: &McpServer, _: impl FnOnce(&str)) -> Result<(), String> {
    Err(MISSING.to_owned())
}

pub(super) fn log_out(_: &McpServer) -> Result<bool, String> {
    Err(MISSING.to_owned())
}
