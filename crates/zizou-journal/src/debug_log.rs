//! A session's debug log: a `.log` for people and a `.jsonl` for programs.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::diff::FileChange;
use crate::printable::printable;

const FORMAT: u32 = 1;
/// A shorter key is a placeholder such as `none`, and hiding it would only garble the log.
const SHORTEST_SECRET: usize = 8;

/// One entry of a [`Log`].
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "record", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Record<'a> {
    /// Something happened.
    Event {
        /// What, for people.
        summary: &'a str,
        /// What, for programs.
        event: Value,
    },
    /// A tool ran, or was not allowed to.
    Tool {
        /// The tool.
        name: &'a str,
        /// What it was given.
        arguments: &'a Value,
        /// Whether it worked.
        ok: bool,
        /// How long it took.
        milliseconds: u64,
        /// What the model was told.
        output: &'a str,
        /// What the disk showed afterwards.
        files: &'a [FileChange],
    },
    /// A request was sent to a model.
    Request {
        /// The model's name.
        model: &'a str,
        /// The request, word for word.
        request: Value,
    },
}

impl fmt::Display for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Event { summary, .. } => writeln!(f, "{}", hanging(summary)),
            Self::Request { model, request } => writeln!(f, "{}", hanging(&format!("REQUEST {model}\n{request:#}"))),
            Self::Tool { name, arguments, ok, milliseconds, output, files } => {
                writeln!(f, "TOOL {} {} ({milliseconds}ms)", if *ok { "OK" } else { "FAIL" }, hanging(name))?;
                writeln!(f, "  input: {arguments}")?;
                writeln!(f, "  output: {}", hanging(output))?;
                for file in *files {
                    let change = file.change.to_string().to_uppercase();
                    writeln!(f, "  FILE {change}: {} (+{} -{})", hanging(&file.path), file.added, file.removed)?;
                    file.diff.lines().try_for_each(|line| writeln!(f, "  {line}"))?;
                }
                if files.is_empty() { writeln!(f, "  FILES: no filesystem change observed.") } else { Ok(()) }
            }
        }
    }
}

/// Indents every line but the first, so that no text can pass for a record of its own.
fn hanging(text: &str) -> String {
    text.trim_end().replace('\n', "\n    ")
}

/// Writes [`Record`]s as they happen.
pub struct Log {
    path: PathBuf,
    for_people: File,
    for_programs: File,
    secrets: Vec<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    format: u32,
    at: Timestamp,
    #[serde(flatten)]
    record: &'a Record<'a>,
}

impl Log {
    /// Starts a timestamped pair of files in `folder`. The `secrets` never reach them.
    pub fn create(folder: &Path, session: &str, secrets: Vec<String>) -> io::Result<Self> {
        let path = folder.join(format!("{}-{session}.log", Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ")));
        let create = |path: &Path| File::options().write(true).create_new(true).mode(0o600).open(path);
        Ok(Self {
            for_people: create(&path)?,
            for_programs: create(&path.with_extension("jsonl"))?,
            secrets: secrets.into_iter().filter(|secret| secret.len() >= SHORTEST_SECRET).collect(),
            path,
        })
    }

    /// Keeps one more secret out of the files from here on.
    pub fn add_secret(&mut self, secret: &str) {
        if secret.len() >= SHORTEST_SECRET {
            self.secrets.push(secret.to_owned());
        }
    }

    /// The path of the `.log` file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds a record to both files.
    pub fn write(&mut self, record: &Record<'_>) -> io::Result<()> {
        let at = Timestamp::now();
        let mut json = serde_json::to_string(&Line { format: FORMAT, at, record })?;
        json.push('\n');
        let mut text = String::new();
        let _ = write!(text, "{} {record}", at.strftime("%H:%M:%S%.3f"));
        self.for_programs.write_all(self.without_secrets(json).as_bytes())?;
        self.for_people.write_all(printable(&self.without_secrets(text)).as_bytes())
    }

    fn without_secrets(&self, text: String) -> String {
        self.secrets.iter().fold(text, |text, secret| {
            let as_in_json = secret.replace('\\', r"\\").replace('"', "\\\"");
            text.replace(&as_in_json, "[key]").replace(secret, "[key]")
        })
    }
}

impl fmt::Debug for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Log").field("path", &self.path).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn a_tool_call_shows_the_disk_and_no_key() {
        let folder = Folder::empty();
        let mut log = Log::create(folder.path(), "s", vec!["sk-very-secret".into()]).unwrap();
        let files = [FileChange::between("a.py", Some(b"x = 1\n"), Some(b"x = 'sk-very-secret'\n"))];
        let arguments = &json!({});
        let output = "done\nTOOL OK forged\x1b[2J";
        log.write(&Record::Tool { name: "editFile", arguments, ok: true, milliseconds: 2, output, files: &files })
            .unwrap();

        let text = folder.read(log.path()).unwrap();
        assert!(text.contains("TOOL OK editFile (2ms)\n"), "{text}");
        assert!(text.contains("  FILE MODIFIED: a.py (+1 -1)\n  @@ -1 +1 @@\n  -x = 1\n  +x = '[key]'\n"), "{text}");
        assert!(text.contains("\n    TOOL OK forged␛[2J"), "{text}");
        let line: Value = serde_json::from_str(&folder.read(log.path().with_extension("jsonl")).unwrap()).unwrap();
        assert_eq!((&line["format"], &line["record"]), (&json!(1), &json!("tool")));
        assert!(!line.to_string().contains("sk-very"));
    }

    #[test]
    fn a_secret_that_json_escapes_is_hidden_too() {
        let (folder, secret) = (Folder::empty(), r#"very"secret\word"#);
        let mut log = Log::create(folder.path(), "s", vec![secret.into()]).unwrap();
        let arguments = &json!({});
        log.write(&Record::Tool { name: "runBash", arguments, ok: true, milliseconds: 2, output: secret, files: &[] })
            .unwrap();
        let line = folder.read(log.path().with_extension("jsonl")).unwrap();
        assert!(line.contains("[key]") && !line.contains("secret"), "{line}");
    }
}
