//! From what a server answered to what the model is shown.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

use crate::Output;

/// What every provider that takes images accepts.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGE_BASE64_BYTES: usize = 5_000_000;
const MAX_IMAGES: usize = 5;

pub(super) fn of_call(result: CallToolResult, max_bytes: usize) -> Output {
    let mut output = Output { is_error: result.is_error == Some(true), ..Output::default() };
    for block in result.content {
        match block {
            ContentBlock::Text(block) => add_line(&mut output, &block.text),
            ContentBlock::Image(image) => add_binary(&mut output, &image.data),
            ContentBlock::Resource(embedded) => add_resource(&mut output, embedded.resource),
            ContentBlock::ResourceLink(link) => {
                add_line(&mut output, &format!("[resource {}: {}]", link.uri, link.name))
            }
            ContentBlock::Audio(_) => add_line(&mut output, "[a sound is left out]"),
            _ => add_line(&mut output, "[content of an unknown kind is left out]"),
        }
    }
    // Text that is cut anyway leaves no room for more.
    if let Some(structured) = result.structured_content.filter(|_| output.text.len() <= max_bytes)
        && !repeats(&output.text, &structured)
    {
        add_line(&mut output, &structured.to_string());
    }
    finish(output, max_bytes)
}

pub(super) fn of_resource(contents: Vec<ResourceContents>, max_bytes: usize) -> Output {
    let mut output = Output::default();
    contents.into_iter().for_each(|part| add_resource(&mut output, part));
    finish(output, max_bytes)
}

pub(super) fn cut(text: String, max_bytes: usize) -> String {
    match text.floor_char_boundary(max_bytes) {
        kept if kept < text.len() => {
            format!("{}\n[{} more bytes were cut; ask the server for less]", &text[..kept], text.len() - kept)
        }
        _ => text,
    }
}

fn finish(output: Output, max_bytes: usize) -> Output {
    let text = if output.text.is_empty() { "(no output)".to_owned() } else { cut(output.text, max_bytes) };
    Output { text, ..output }
}

fn add_line(output: &mut Output, line: &str) {
    if !output.text.is_empty() {
        output.text.push('\n');
    }
    output.text += line;
}

fn add_resource(output: &mut Output, resource: ResourceContents) {
    match resource {
        ResourceContents::TextResourceContents { text, .. } => add_line(output, &text),
        ResourceContents::BlobResourceContents { blob, .. } => add_binary(output, &blob),
        _ => add_line(output, "[a resource of an unknown kind is left out]"),
    }
}

/// The type is read from the bytes, since a provider refuses the whole request for a wrong one.
fn add_binary(output: &mut Output, base64: &str) {
    let Ok(bytes) = BASE64_STANDARD.decode(base64.split_ascii_whitespace().collect::<String>()) else {
        return add_line(output, "[data that is not valid base64 is left out]");
    };
    let image_type = infer::get(&bytes).map(|kind| kind.mime_type()).filter(|kind| IMAGE_TYPES.contains(kind));
    let remark = match image_type {
        Some(_) if base64.len() > MAX_IMAGE_BASE64_BYTES => "[an image is left out, since it is too large]".to_owned(),
        Some(_) if output.images.len() == MAX_IMAGES => format!("[an image is left out: a result shows {MAX_IMAGES}]"),
        Some(media_type) => {
            *output = std::mem::take(output).with_image(media_type, bytes);
            "[an image]".to_owned()
        }
        None => String::from_utf8(bytes)
            .ok()
            .filter(|text| !text.contains('\0'))
            .unwrap_or_else(|| "[binary data is left out, since it is no PNG, JPEG, GIF or WebP image]".to_owned()),
    };
    add_line(output, &remark);
}

/// Whether `text` already says what `structured` does. Most servers send both, and the model would pay twice.
fn repeats(text: &str, structured: &Value) -> bool {
    let is_same = |value: &Value| {
        value.as_str() == Some(text) || serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *value)
    };
    // A result that is no object is wrapped in one.
    let wrapped = structured.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
    is_same(structured) || wrapped.is_some_and(is_same)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

    fn shown(result: Value) -> Output {
        of_call(serde_json::from_value(result).unwrap(), 1_000)
    }

    fn image(bytes: &[u8]) -> Value {
        json!({"type": "image", "mimeType": "image/jpeg", "data": BASE64_STANDARD.encode(bytes)})
    }

    #[test]
    fn structured_content_is_shown_unless_the_text_repeats_it() {
        let with = |text: &str, structured| {
            shown(json!({"content": [{"type": "text", "text": text}], "structuredContent": structured})).text
        };
        assert_eq!(with("Done.", json!({"id": 7})), "Done.\n{\"id\":7}");
        assert_eq!(with("{ \"id\": 7 }", json!({"id": 7})), "{ \"id\": 7 }");
        assert_eq!(with("seven", json!({"result": "seven"})), "seven");
        assert_eq!(shown(json!({"content": [], "structuredContent": {"id": 7}})).text, "{\"id\":7}");
        assert_eq!(shown(json!({"content": []})).text, "(no output)");
    }

    #[test]
    fn an_image_goes_by_its_bytes_and_one_that_a_provider_would_refuse_is_named() {
        let huge = [PNG, &vec![0; 4_000_000]].concat();
        let output = shown(json!({"content": [image(PNG), image(b"\0\x01"), image(&huge), image(b"<svg/>")]}));
        assert_eq!(output.images.iter().map(|image| image.media_type.as_str()).collect::<Vec<_>>(), ["image/png"]);
        assert_eq!((output.text.matches("left out").count(), output.text.ends_with("<svg/>")), (2, true));
        assert_eq!(shown(json!({"content": vec![image(PNG); 9]})).images.len(), MAX_IMAGES);
    }
}
