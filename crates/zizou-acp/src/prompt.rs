//! An editor's prompt as text.

use std::path::Path;

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use url::Url;
use zizou_agent::host::{CommandError, has_image_name, keep_image, keep_image_file};

/// A linked file or an image becomes an `@` mention. Embedded text, which may be unsaved, follows the prompt.
///
/// A prompt with a part that cannot be passed on is refused, since the model would answer without it.
pub(crate) fn text(blocks: &[ContentBlock], folder: &Path) -> Result<String, String> {
    let mut prompt = String::new();
    let mut context = String::new();
    for block in blocks {
        match block {
            ContentBlock::Text(text) => prompt += &text.text,
            ContentBlock::Image(image) => prompt += &encoded_image(&image.data, folder)?,
            ContentBlock::ResourceLink(link) => match path(&link.uri, folder) {
                Some(path) if has_image_name(path.as_ref()) => {
                    prompt += &mention(keep_image_file(folder, &folder.join(path)))?;
                }
                Some(path) => prompt += &format!(" @\"{path}\" "),
                None => prompt += &link.uri,
            },
            ContentBlock::Resource(embedded) => match &embedded.resource {
                EmbeddedResourceResource::TextResourceContents(contents) => {
                    let name = path(&contents.uri, folder).unwrap_or_else(|| contents.uri.clone());
                    context += &format!("\n\n<from-the-editor path=\"{name}\">\n{}\n</from-the-editor>", contents.text);
                    prompt += &format!(" {name} ");
                }
                EmbeddedResourceResource::BlobResourceContents(file) => prompt += &encoded_image(&file.blob, folder)?,
                _ => return Err(UNSUPPORTED.to_owned()),
            },
            _ => return Err(UNSUPPORTED.to_owned()),
        }
    }
    Ok(prompt.trim().to_owned() + &context)
}

const UNSUPPORTED: &str = "Zizou takes text, files and images; send the prompt without its other attachment";

fn encoded_image(base64: &str, folder: &Path) -> Result<String, String> {
    let bytes = BASE64_STANDARD.decode(base64.trim()).map_err(CommandError::new);
    mention(bytes.and_then(|bytes| keep_image(folder, &bytes)))
}

fn mention(kept: Result<String, CommandError>) -> Result<String, String> {
    kept.map(|mention| format!(" {mention} ")).map_err(|error| format!("an attachment cannot be sent: {error}"))
}

fn path(uri: &str, folder: &Path) -> Option<String> {
    let path = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()?;
    Some(path.strip_prefix(folder).unwrap_or(&path).display().to_string())
}
