//! A page's bytes as text for a model.

use bstr::ByteSlice;
use encoding_rs::{Encoding, UTF_8};
use htmd::HtmlToMarkdown;
use htmd::element_handler::{Element, Handlers};
use htmd::options::{NestingDepthLimit, Options};

use super::fetch::Page;
use crate::ToolError;

/// The converter recurses, so a deeper page would overflow the stack.
const MAX_DEPTH: usize = 128;
/// How far into a page a browser looks for its encoding.
const HEAD_BYTES: usize = 1_024;
const UNREAD_TAGS: [&str; 5] = ["iframe", "script", "style", "svg", "template"];

/// HTML becomes Markdown, and any other text stays as it is.
pub(super) fn of(page: &Page) -> Result<String, ToolError> {
    let head = page.body[..page.body.len().min(HEAD_BYTES)].to_str_lossy().to_lowercase();
    let is_html = page.content_type.contains("html") || (page.content_type.is_empty() && head.contains("<html"));
    let declared = charset(&page.content_type).or_else(|| charset(&head).filter(|_| is_html));
    let (text, ..) = declared.unwrap_or(UTF_8).decode(&page.body);
    if text.contains('\0') || infer::archive::is_pdf(&page.body) {
        let Page { url, content_type, .. } = page;
        return Err(ToolError::new(format!("BINARY: {url} is not text ({content_type}); download it with runBash")));
    }
    if !is_html {
        return Ok(text.into_owned());
    }
    converter().convert(&*text).map_err(|error| ToolError::new(format!("UNREADABLE: {}: {error}", page.url)))
}

fn charset(text: &str) -> Option<&'static Encoding> {
    let (_, rest) = text.split_once("charset=")?;
    let label = rest.trim_start_matches(['"', '\'']).split(['"', '\'', ';', ' ', '>', '/']).next()?;
    Encoding::for_label(label.as_bytes())
}

fn converter() -> HtmlToMarkdown {
    let options = Options {
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Error(MAX_DEPTH),
        ..Options::default()
    };
    // An image that is written into the page would fill the result with base64.
    let linked_image = |handlers: &dyn Handlers, image: &Element| {
        let is_inline = image.node.attr("src").is_some_and(|source| source.starts_with("data:"));
        if is_inline { None } else { handlers.fallback(image) }
    };
    let builder = HtmlToMarkdown::builder().options(options).scripting_enabled(false);
    builder.skip_tags(UNREAD_TAGS.into()).add_handler(vec!["img"], linked_image).build()
}
