//! A session's undo record: a file of JSON lines in the state folder, to which entries are only ever added.
//!
//! The first line holds the format and the history that the entries start from. Every method needs the project's lock.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::folders::{cannot_write, private_folder};
use crate::history::{Entry, History};
use crate::project::Project;
use crate::{crash, format_1};

const FORMAT: u32 = 2;
/// Once the entries outweigh both this and the first line, they are folded into the first line of a new file.
const FOLD_AFTER_BYTES: u64 = if cfg!(test) { 4 << 10 } else { 16 << 20 };

#[derive(Deserialize)]
struct Version {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct FirstLine<H> {
    format: u32,
    history: H,
}

#[derive(Debug)]
pub(crate) struct UndoRecord {
    session: String,
    path: PathBuf,
    /// `None` until there is something to keep.
    file: Option<OpenRecord>,
    history: History,
}

#[derive(Debug)]
struct OpenRecord {
    file: File,
    first_line_bytes: u64,
    /// How much of the file is in the history.
    read_bytes: u64,
}

impl UndoRecord {
    pub(crate) fn new(project: &Project, session: &str) -> Self {
        let path = project.folder.join("sessions").join(format!("{session}.jsonl"));
        Self { session: session.to_owned(), path, file: None, history: History::default() }
    }

    pub(crate) fn session(&self) -> &str {
        &self.session
    }

    pub(crate) fn history(&self) -> &History {
        &self.history
    }

    /// Reads what other processes, such as `zizou undo`, have added since the last time.
    pub(crate) fn catch_up(&mut self, project: &Project) -> io::Result<()> {
        let found = match fs::metadata(&self.path) {
            Ok(found) => found,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return self.start(project),
            Err(error) => return Err(error),
        };
        let is_current = |open: &OpenRecord| {
            open.read_bytes <= found.len() && open.file.metadata().is_ok_and(|ours| ours.ino() == found.ino())
        };
        let mut open = match self.file.take().filter(is_current) {
            Some(open) => open,
            None => self.open()?,
        };
        if open.read_bytes < found.len() {
            self.read_entries(&mut open)?;
        }
        self.file = Some(open);
        Ok(())
    }

    /// Adds entries with one write. If that fails, none of them is added.
    pub(crate) fn append(&mut self, entries: impl IntoIterator<Item = Entry>) -> io::Result<()> {
        let entries: Vec<_> = entries.into_iter().collect();
        let mut lines = Vec::new();
        for entry in &entries {
            serde_json::to_writer(&mut lines, entry)?;
            lines.push(b'\n');
        }
        let open = match self.file.take() {
            Some(open) if !open.is_due_for_folding() => open,
            // If the disk has no room for a second file, the old file stays in use.
            Some(open) => self.write_afresh().unwrap_or(open),
            None => self.write_afresh()?,
        };
        let open = self.file.insert(open);
        crash::point_after(|| drop((&open.file).write_all(&lines[..lines.len() / 2])));
        if let Err(error) = open.file.write_all(&lines) {
            let _ = open.file.set_len(open.read_bytes);
            return Err(cannot_write(&self.path, &error));
        }
        crash::point();
        open.read_bytes += lines.len() as u64;
        entries.into_iter().for_each(|entry| self.history.apply(entry));
        Ok(())
    }

    /// Makes sure that what was added would outlive a power cut.
    pub(crate) fn sync(&self) -> io::Result<()> {
        self.file.as_ref().map_or(Ok(()), |open| open.file.sync_data())
    }

    /// With no file, the history is what memory still holds, or else what the first release stored.
    fn start(&mut self, project: &Project) -> io::Result<()> {
        if self.file.is_none() {
            let Some(history) = format_1::load(project, &self.session)? else { return Ok(()) };
            self.history = history;
        }
        self.file = Some(self.write_afresh()?);
        Ok(())
    }

    fn open(&mut self) -> io::Result<OpenRecord> {
        let file = File::options().read(true).append(true).open(&self.path)?;
        let mut line = Vec::new();
        BufReader::new(&file).read_until(b'\n', &mut line)?;
        let Version { format } = serde_json::from_slice(&line).map_err(|error| self.damaged(0, &error))?;
        if format > FORMAT {
            let problem = format!("{} is from a newer Zizou (format {format}); upgrade to use it", self.path.display());
            return Err(io::Error::other(problem));
        }
        let FirstLine { history, .. } = serde_json::from_slice(&line).map_err(|error| self.damaged(0, &error))?;
        self.history = history;
        Ok(OpenRecord { file, first_line_bytes: line.len() as u64, read_bytes: line.len() as u64 })
    }

    fn read_entries(&mut self, open: &mut OpenRecord) -> io::Result<()> {
        let mut reader = BufReader::new(&open.file);
        reader.seek(SeekFrom::Start(open.read_bytes))?;
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 {
            if !line.ends_with(b"\n") {
                // The line's writer was killed before it finished, so what the line announced never happened.
                return open.file.set_len(open.read_bytes);
            }
            let entry = serde_json::from_slice(&line).map_err(|error| self.damaged(open.read_bytes, &error))?;
            self.history.apply(entry);
            open.read_bytes += line.len() as u64;
            line.clear();
        }
        Ok(())
    }

    fn write_afresh(&self) -> io::Result<OpenRecord> {
        let folder = self.path.parent().unwrap_or(&self.path);
        let write = || {
            let mut line = serde_json::to_vec(&FirstLine { format: FORMAT, history: &self.history })?;
            line.push(b'\n');
            private_folder(folder)?;
            let mut new: NamedTempFile = tempfile::Builder::new().append(true).tempfile_in(folder)?;
            new.write_all(&line)?;
            new.as_file().sync_data()?;
            crash::point();
            let file = new.persist(&self.path)?;
            Ok(OpenRecord { file, first_line_bytes: line.len() as u64, read_bytes: line.len() as u64 })
        };
        write().map_err(|error| cannot_write(folder, &error))
    }

    fn damaged(&self, offset: u64, error: &serde_json::Error) -> io::Error {
        let path = self.path.display();
        io::Error::other(format!("{path} is damaged after byte {offset} ({error}); move it away to start a new record"))
    }
}

impl OpenRecord {
    fn is_due_for_folding(&self) -> bool {
        self.read_bytes - self.first_line_bytes > self.first_line_bytes.max(FOLD_AFTER_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn a_record_stays_bounded_and_a_reader_follows_it_through_every_folding() {
        let files = Folder::empty();
        let state = Folder::empty();
        let project = Project::open(files.path(), state.path());
        let mut writer = UndoRecord::new(&project, "one");
        let mut reader = UndoRecord::new(&project, "one");
        for number in 0..300 {
            writer.append([Entry::Untold(format!("{number:100}"))]).unwrap();
            reader.catch_up(&project).unwrap();
            assert_eq!(reader.history().untold(), writer.history().untold());
        }
        assert!(fs::metadata(&writer.path).unwrap().len() < 2 * FOLD_AFTER_BYTES);
    }
}
