//! Which images every provider takes.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use crate::{Output, ToolError};

/// In base64, this is the 5 MB that the strictest provider takes.
const MAX_BYTES: u64 = 3_750_000;
const EXTENSIONS: [&str; 5] = ["gif", "jpeg", "jpg", "png", "webp"];

/// Whether the path ends as an image's does.
pub fn has_image_name(path: &Path) -> bool {
    path.extension().is_some_and(|given| EXTENSIONS.iter().any(|known| given.eq_ignore_ascii_case(known)))
}

/// The bytes of an image file, unless there are too many.
pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    let found = path.metadata().map_err(|error| error.to_string())?;
    if !found.is_file() {
        return Err("it is not a file".to_owned());
    }
    check_size(found.len())?;
    fs::read(path).map_err(|error| error.to_string())
}

/// The format, by the contents. A provider that refuses an image refuses the whole request.
pub fn kind(bytes: &[u8]) -> Result<infer::Type, String> {
    check_size(bytes.len() as u64)?;
    format(bytes).ok_or_else(|| "its contents are not a PNG, JPEG, GIF or WebP image".to_owned())
}

/// Whether the contents are those of an image in one of the formats, whatever its size.
pub(crate) fn is_image(bytes: &[u8]) -> bool {
    format(bytes).is_some()
}

/// The output that shows an image to the model.
pub(crate) fn shown(name: impl Display, bytes: Vec<u8>) -> Result<Output, ToolError> {
    let media_type =
        kind(&bytes).map_err(|problem| ToolError::new(format!("UNREADABLE: {name}: {problem}")))?.mime_type();
    Ok(Output::text(format!("{name} is an image ({media_type}, {} bytes).", bytes.len())).with_image(media_type, bytes))
}

fn format(bytes: &[u8]) -> Option<infer::Type> {
    // A text may begin with "GIF" too, but holds no zero byte.
    let is_text = || str::from_utf8(bytes).is_ok_and(|text| !text.contains('\0'));
    infer::get(bytes).filter(|kind| EXTENSIONS.contains(&kind.extension()) && !is_text())
}

fn check_size(bytes: u64) -> Result<(), String> {
    if bytes > MAX_BYTES {
        return Err(format!("an image may have at most {MAX_BYTES} bytes; crop it, or save it as a JPEG"));
    }
    Ok(())
}
