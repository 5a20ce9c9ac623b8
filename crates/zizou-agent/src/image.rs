//! Which images every provider takes.

use std::fs;
use std::path::Path;

/// In base64, this is the 5 MB that the strictest provider takes.
const MAX_BYTES: u64 = 3_750_000;
const EXTENSIONS: [&str; 5] = ["gif", "jpeg", "jpg", "png", "webp"];

/// Whether the path ends as an image's does.
pub fn has_image_name(path: &Path) -> bool {
    path.extension().is_some_and(|given| EXTENSIONS.iter().any(|known| given.eq_ignore_ascii_case(known)))
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, String> {
    let found = path.metadata().map_err(|error| error.to_string())?;
    if !found.is_file() {
        return Err("it is not a file".to_owned());
    }
    check_size(found.len())?;
    fs::read(path).map_err(|error| error.to_string())
}

/// The format, by the contents. A provider that refuses an image refuses the whole request.
pub(crate) fn kind(bytes: &[u8]) -> Result<infer::Type, String> {
    check_size(bytes.len() as u64)?;
    let kind = infer::get(bytes).filter(|kind| EXTENSIONS.contains(&kind.extension()));
    kind.ok_or_else(|| "its contents are not a PNG, JPEG, GIF or WebP image".to_owned())
}

fn check_size(bytes: u64) -> Result<(), String> {
    if bytes > MAX_BYTES {
        return Err(format!("an image may have at most {MAX_BYTES} bytes; crop it, or save it as a JPEG"));
    }
    Ok(())
}
