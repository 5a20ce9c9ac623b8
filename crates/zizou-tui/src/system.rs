//! What differs between Linux and macOS.

/// Programs that print the clipboard's image. A terminal itself pastes only text.
#[cfg(not(target_os = "macos"))]
pub(crate) const CLIPBOARD_READERS: &[(&str, &[&str])] = &[
    ("wl-paste", &["--no-newline", "--type", "image/png"]),
    ("xclip", &["-selection", "clipboard", "-target", "image/png", "-out"]),
];
#[cfg(target_os = "macos")]
pub(crate) const CLIPBOARD_READERS: &[(&str, &[&str])] = &[(
    "osascript",
    &[
        "-l",
        "JavaScript",
        "-e",
        "ObjC.import('AppKit'); \
         $.NSFileHandle.fileHandleWithStandardOutput.writeData($.NSPasteboard.generalPasteboard.dataForType('public.png'))",
    ],
)];
