//! Writing to the terminal. A closed pipe is no error: the reader has seen all that it wanted.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;
use tabwriter::TabWriter;
use zizou_agent::journal::printable;

pub(crate) fn say(text: impl Display) {
    let _ = writeln!(io::stdout(), "{}", printable(&text.to_string()).trim_end_matches('\n'));
}

pub(crate) fn complain(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&text.to_string()).trim_end_matches('\n'));
}

pub(crate) fn say_json(value: &impl Serialize) {
    let _ = serde_json::to_string(value).map(|line| writeln!(io::stdout(), "{line}"));
}

/// Prints rows whose cells are separated by tabs, in aligned columns.
pub(crate) fn say_table(rows: impl IntoIterator<Item = String>) {
    let mut table = TabWriter::new(io::stdout());
    let _ = rows.into_iter().try_for_each(|row| writeln!(table, "{}", printable(&row))).and_then(|()| table.flush());
}
