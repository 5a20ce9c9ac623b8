//! The tool that reads a web page.

mod fetch;
mod markdown;

use std::time::Duration;

use async_trait::async_trait;
use fetch::{MAX_BODY_BYTES, Page};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::arguments::parse;
use crate::{Access, Context, Effects, Output, Tool, ToolError, ToolKind, image, schema_of};

const PATIENCE: Duration = Duration::from_secs(30);
/// Only this much of an error page is shown, to spare the model's context window.
const MAX_ERROR_BYTES: usize = 500;

pub(crate) struct WebFetch;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    url: String,
    #[serde(default)]
    offset: usize,
}

#[async_trait]
impl Tool for WebFetch {
    fn name(&self) -> &str {
        "webFetch"
    }

    fn description(&self) -> &str {
        "Read a web page as Markdown."
    }

    fn parameters(&self) -> Value {
        schema_of::<Arguments>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Fetch
    }

    fn subject(&self, arguments: &Value) -> String {
        arguments["url"].as_str().unwrap_or_default().to_owned()
    }

    fn access(&self, arguments: &Value) -> Access {
        let url = address(&self.subject(arguments)).ok();
        Access::Web(url.as_ref().and_then(Url::host_str).unwrap_or_default().to_owned())
    }

    async fn effects(&self, arguments: &Value, _context: &Context) -> Result<Effects, ToolError> {
        address(&self.subject(arguments))?;
        Ok(Effects::new([self.access(arguments)]))
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        self.call(arguments, context).await.into_result()
    }

    async fn call(&self, arguments: Value, context: &Context) -> Output {
        match tokio::time::timeout(PATIENCE, read(&arguments, context)).await {
            Ok(Ok(output)) => output,
            Ok(Err(error)) => Output::error(error.to_string()),
            Err(_) => Output::error(format!("TIMEOUT: the page was not read within {PATIENCE:?}")),
        }
    }
}

fn address(given: &str) -> Result<Url, ToolError> {
    let url = Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| ToolError::new("BAD_ARGUMENTS: url must be an address that starts with https:// or http://"))
}

async fn read(arguments: &Value, context: &Context) -> Result<Output, ToolError> {
    let Arguments { url, offset } = parse(arguments)?;
    let asked = address(&url)?;
    let page = fetch::follow(asked.clone(), context).await?;
    context.in_background(move |context| present(page, &asked, offset, context.max_output)).await
}

fn present(page: Page, asked: &Url, offset: usize, max_bytes: usize) -> Result<Output, ToolError> {
    if !page.status.is_success() {
        let text = markdown::of(&page).unwrap_or_default();
        let start = &text[..text.floor_char_boundary(MAX_ERROR_BYTES)];
        return Err(ToolError::new(format!("HTTP_ERROR: {} answered {}\n{start}", page.url, page.status).trim_end()));
    }
    if image::is_image(&page.body) {
        return image::shown(&page.url, page.body);
    }
    let mut text = part(&markdown::of(&page)?, offset, max_bytes)?;
    if page.is_cut {
        text += &format!("\n[only the first {} MB of the page were fetched]", MAX_BODY_BYTES >> 20);
    }
    if page.url != *asked {
        text += &format!("\n[redirected to {}]", page.url);
    }
    Ok(Output::text(text))
}

/// As much as fits from `offset` on, and how to get the rest.
fn part(text: &str, offset: usize, max_bytes: usize) -> Result<String, ToolError> {
    let total = text.len();
    if text.trim().is_empty() {
        return Ok("(the page has no text; its scripts were not run)".to_owned());
    }
    if offset >= total {
        return Err(ToolError::new(format!("BAD_ARGUMENTS: the page has only {total} bytes")));
    }
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(start + max_bytes);
    let shown = &text[start..end];
    Ok(if end < total {
        format!("{shown}\n[cut at byte {end} of {total}; go on with offset={end}]")
    } else {
        shown.into()
    })
}
