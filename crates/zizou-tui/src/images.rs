//! Where an image comes from: a file that is dragged in, or the clipboard.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::timeout;
use url::Url;
use zizou_agent::host::has_image_name;

use crate::system::CLIPBOARD_READERS;

const MAX_DRAGGED_BYTES: usize = 20_000;
/// The clipboard's owner may be a program that hangs.
const CLIPBOARD_TIMEOUT: Duration = Duration::from_secs(2);

/// The files that a paste names, if it holds nothing but the whole paths of images. That is what a drag types.
pub(crate) fn dragged(text: &str) -> Option<Vec<PathBuf>> {
    if text.len() > MAX_DRAGGED_BYTES {
        return None;
    }
    let mut paths = Vec::new();
    for line in text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()) {
        // Most terminals quote a path for the shell, and some leave its spaces bare.
        let quoted = shlex::split(line).and_then(|words| words.iter().map(|word| image_path(word)).collect());
        paths.extend(quoted.or_else(|| Some(vec![image_path(line)?]))?);
    }
    (!paths.is_empty()).then_some(paths)
}

fn image_path(word: &str) -> Option<PathBuf> {
    let path = match word.starts_with("file://") {
        true => Url::parse(word).ok()?.to_file_path().ok()?,
        false => Path::new(word).to_owned(),
    };
    (path.is_absolute() && has_image_name(&path)).then_some(path)
}

/// The bytes of the image on the clipboard, or why there are none.
pub(crate) async fn from_clipboard() -> Result<Vec<u8>, String> {
    let mut has_reader = false;
    for (program, arguments) in CLIPBOARD_READERS {
        let output = Command::new(program).args(*arguments).stdin(Stdio::null()).kill_on_drop(true).output();
        match timeout(CLIPBOARD_TIMEOUT, output).await {
            Ok(Ok(output)) if output.status.success() && !output.stdout.is_empty() => return Ok(output.stdout),
            Ok(Err(_)) => {}
            Ok(Ok(_)) | Err(_) => has_reader = true,
        }
    }
    if has_reader {
        return Err("this machine's clipboard holds no image; copy one, or drag its file in".to_owned());
    }
    let programs: Vec<_> = CLIPBOARD_READERS.iter().map(|(program, _)| *program).collect();
    Err(format!("pasting an image needs {}; install that, or drag the image's file in", programs.join(" or ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drag_is_understood_however_the_terminal_quotes_it() {
        for typed in [r"/a/my\ shot.PNG ", "'/a/my shot.PNG' ", "/a/my shot.PNG", "file:///a/my%20shot.PNG\r\n"] {
            assert_eq!(dragged(typed).unwrap(), [Path::new("/a/my shot.PNG")], "{typed}");
        }
        assert_eq!(dragged("/a.png /b.jpg").unwrap().len(), 2);
    }

    #[test]
    fn text_that_only_holds_a_path_is_text() {
        for typed in ["see /a.png", "/a.png is missing", "a.png", "/a.py", "/a.png\nand more", " "] {
            assert_eq!(dragged(typed), None, "{typed}");
        }
    }
}
