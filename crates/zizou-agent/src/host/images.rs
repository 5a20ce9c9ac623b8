//! Images that the user pastes, drags in or sends from an editor.
//!
//! Each is kept under `.zizou/images/`, and the prompt mentions that copy. So a prompt stays plain text wherever it is
//! queued or recalled, and the model can read the image again after a summary.

use std::cmp::Reverse;
use std::fs;
use std::path::Path;

use zizou_journal::{project_folder, save_atomically};
use zizou_tools::image;

use super::CommandError;

const KEPT_IMAGES: usize = 100;

/// Keeps an image in the workspace, and returns the `@` mention that attaches it.
pub fn keep_image(workspace: &Path, bytes: &[u8]) -> Result<String, CommandError> {
    let kind = image::kind(bytes).map_err(CommandError::new)?;
    let name = format!("{:08x}.{}", fastrand::u32(..), kind.extension());
    let cannot_keep = |error| CommandError::new(format!("it cannot be saved in .zizou/images: {error}"));
    let folder = project_folder(workspace, "images").map_err(cannot_keep)?;
    save_atomically(&folder.join(&name), bytes).map_err(cannot_keep)?;
    remove_oldest(&folder);
    Ok(format!("@.zizou/images/{name}"))
}

/// Like [`keep_image`], for an image file. A file that is in the workspace already is mentioned where it is.
pub fn keep_image_file(workspace: &Path, file: &Path) -> Result<String, CommandError> {
    match file.strip_prefix(workspace) {
        Ok(inside) => Ok(format!("@\"{}\"", inside.display())),
        Err(_) => keep_image(workspace, &image::read(file).map_err(CommandError::new)?),
    }
}

/// Removes all but the newest images. A session's file holds the images that were sent, so no conversation loses any.
fn remove_oldest(folder: &Path) {
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
    files.sort_by_cached_key(|file| Reverse(file.metadata().and_then(|found| found.modified()).ok()));
    for file in files.iter().skip(KEPT_IMAGES) {
        let _ = fs::remove_file(file.path());
    }
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

    #[test]
    fn an_image_from_elsewhere_is_copied_and_text_is_refused() {
        let workspace = Folder::empty();
        let desktop = Folder::with(&[("notes.png", "not an image")]);
        fs::write(desktop.join("shot.jpg"), PNG).unwrap();

        let mention = keep_image_file(workspace.path(), &desktop.join("shot.jpg")).unwrap();
        assert!(mention.ends_with(".png"), "{mention}");
        assert_eq!(fs::read(workspace.join(&mention[1..])).unwrap(), PNG);
        let refused = keep_image_file(workspace.path(), &desktop.join("notes.png")).unwrap_err();
        assert!(refused.to_string().contains("not a PNG"));
    }

    #[test]
    fn the_folder_stays_bounded() {
        let workspace = Folder::empty();
        for _ in 0..KEPT_IMAGES + 5 {
            keep_image(workspace.path(), PNG).unwrap();
        }
        assert_eq!(fs::read_dir(workspace.join(".zizou/images")).unwrap().count(), KEPT_IMAGES);
    }
}
