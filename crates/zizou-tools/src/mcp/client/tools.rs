//! A server's tools, and the one that reads its resources.

use std::fmt::Write;
use std::sync::Arc;

use async_trait::async_trait;
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, ReadResourceRequestParams};
use serde_json::{Value, json};

use super::catalog::Listing;
use super::channel::Service;
use super::{Link, result};
use crate::{Access, Context, Output, Tool, ToolError};

struct ServerTool {
    link: Arc<Link>,
    listing: Arc<Listing>,
}

struct ResourceReader {
    link: Arc<Link>,
    name: String,
}

pub(super) fn of(link: &Arc<Link>) -> Vec<Arc<dyn Tool>> {
    let contents = link.catalog.contents();
    let mut tools: Vec<Arc<dyn Tool>> = Vec::new();
    for listing in &contents.tools {
        tools.push(Arc::new(ServerTool { link: Arc::clone(link), listing: Arc::clone(listing) }));
    }
    if let Some(name) = contents.resource_reader.clone() {
        tools.push(Arc::new(ResourceReader { link: Arc::clone(link), name }));
    }
    tools
}

#[async_trait]
impl Tool for ServerTool {
    fn name(&self) -> &str {
        &self.listing.name
    }

    fn description(&self) -> &str {
        &self.listing.description
    }

    fn parameters(&self) -> Value {
        self.listing.schema.portable.clone()
    }

    /// A server's own claim that a tool only reads is not trusted.
    fn access(&self, _arguments: &Value) -> Access {
        Access::Server(self.link.server.name.clone())
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        self.call(arguments, context).await.into_result()
    }

    async fn call(&self, arguments: Value, context: &Context) -> Output {
        let mut request = CallToolRequestParams::new(self.listing.own_name.clone());
        request.arguments = Some(self.listing.schema.own_arguments(arguments));
        let call = |service: Arc<Service>| async move {
            Ok(result::of_call(service.call_tool(request).await?, context.max_output))
        };
        self.link.request(call).await
    }
}

#[async_trait]
impl Tool for ResourceReader {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        "Reads one of this server's resources. Without `uri`, lists them."
    }

    fn parameters(&self) -> Value {
        json!({"type": "object", "properties": {"uri": {"type": "string"}}})
    }

    fn access(&self, _arguments: &Value) -> Access {
        Access::Server(self.link.server.name.clone())
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        self.call(arguments, context).await.into_result()
    }

    async fn call(&self, arguments: Value, context: &Context) -> Output {
        let uri = arguments["uri"].as_str().filter(|uri| !uri.is_empty());
        let read = |service: Arc<Service>| async move {
            let Some(uri) = uri else {
                return Ok(Output::text(result::cut(list_resources(&service).await?, context.max_output)));
            };
            let read = service.read_resource(ReadResourceRequestParams::new(uri)).await?;
            Ok(result::of_resource(read.contents, context.max_output))
        };
        self.link.request(read).await
    }
}

async fn list_resources(service: &Service) -> Result<String, ServiceError> {
    let resources = service.list_all_resources().await?.into_iter();
    // Many servers do not know this request.
    let templates = service.list_all_resource_templates().await.unwrap_or_default().into_iter();
    let entries = resources
        .map(|resource| (resource.uri, resource.description.unwrap_or(resource.name)))
        .chain(templates.map(|template| (template.uri_template, template.description.unwrap_or(template.name))));
    let mut text = String::new();
    for (uri, about) in entries {
        let _ = writeln!(text, "{uri}: {about}");
    }
    Ok(if text.is_empty() { "The server lists no resources.".to_owned() } else { text })
}
