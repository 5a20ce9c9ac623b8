//! An editor's prompt as text.

use std::path::Path;

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use url::Url;

/// A linked file becomes an `@` mention. Embedded text, which may be unsaved, follows the prompt.
pub(crate) fn text(blocks: &[ContentBlock], folder: &Path) -> String {
    let (mut prompt, mut context) = (String::new(), String::new());
    for block in blocks {
        match block {
            ContentBlock::Text(text) => prompt += &text.text,
            ContentBlock::ResourceLink(link) => match path(&link.uri, folder) {
                Some(path) => prompt += &format!(" @\"{path}\" "),
                None => prompt += &link.uri,
            },
            ContentBlock::Resource(embedded) => {
                if let EmbeddedResourceResource::TextResourceContents(contents) = &embedded.resource {
                    let name = path(&contents.uri, folder).unwrap_or_else(|| contents.uri.clone());
                    context += &format!("\n\n<from-the-editor path=\"{name}\">\n{}\n</from-the-editor>", contents.text);
                    prompt += &format!(" {name} ");
                }
            }
            _ => {}
        }
    }
    prompt.trim().to_owned() + &context
}

fn path(uri: &str, folder: &Path) -> Option<String> {
    let path = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()?;
    Some(path.strip_prefix(folder).unwrap_or(&path).display().to_string())
}
