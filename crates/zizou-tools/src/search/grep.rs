//! The tool that searches the text of files.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use async_trait::async_trait;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use ignore::{DirEntry, WalkState};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::excerpt::Excerpt;
use super::fitting;
use super::scope::Scope;
use super::skipped::Reason;
use crate::arguments::{parse, path_argument};
use crate::missing::{existing, refuse_invented_paths};
use crate::secrets::{KEY_START_BYTES, starts_private_key};
use crate::text::wide_encoding;
use crate::{Access, Context, Effects, Extent, Tool, ToolError, ToolKind, Workspace, schema_of};

const MAX_MATCHES: usize = 1_000;
const MAX_CONTEXT_LINES: usize = 50;
/// A file with a longer line counts as unreadable.
const MAX_BUFFER_BYTES: usize = 64 << 20;

pub(crate) struct Grep;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    pattern: String,
    #[serde(default)]
    path: PathBuf,
    #[serde(default)]
    glob: String,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    context: usize,
    #[serde(default)]
    files_only: bool,
}

#[async_trait]
impl Tool for Grep {
    fn name(&self) -> &str {
        "grep"
    }

    fn description(&self) -> &str {
        "Search file contents with a regular expression."
    }

    fn parameters(&self) -> Value {
        schema_of::<Arguments>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Search
    }

    fn access(&self, arguments: &Value) -> Access {
        Access::Read(path_argument(arguments))
    }

    async fn effects(&self, arguments: &Value, context: &Context) -> Result<Effects, ToolError> {
        refuse_invented_paths(Effects::new([self.access(arguments)]), context).await
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let arguments = parse(&arguments)?;
        context.in_background(move |context| grep(&arguments, context)).await
    }
}

fn grep(arguments: &Arguments, context: &Context) -> Result<String, ToolError> {
    let workspace = &context.workspace;
    let scope = Scope::new(workspace, existing(&arguments.path, context)?, &arguments.glob)?;
    let (regex, is_literal) = compile(&arguments.pattern, arguments.ignore_case)?;
    let search = Search { arguments, workspace, scope, regex };
    let (files, count) = search.run();
    let has_stopped = count >= MAX_MATCHES;
    context.note_extent(match arguments.files_only {
        true => Extent::Names { count, is_cut: has_stopped },
        false => Extent::Matches { count, files: files.len(), is_cut: has_stopped },
    });

    let (mut text, is_cut) = fitting(files.into_iter().flat_map(|(_, lines)| lines), context.max_output / 2);
    if count == 0 {
        text += "No matches.\n";
    }
    if count == 0 && is_literal {
        text += "[the pattern is not a valid regular expression, so it was taken literally]\n";
    }
    if is_cut || has_stopped {
        let at_least = if has_stopped { "at least " } else { "" };
        text += &format!("[cut, out of {at_least}{count} matches; narrow the search]\n");
    }
    if arguments.context > MAX_CONTEXT_LINES {
        text += &format!("[context is at most {MAX_CONTEXT_LINES} lines]\n");
    }
    Ok(format!("{text}{}", search.scope.skipped))
}

/// Models often search for code such as `total(` without escaping it, so that is taken literally. Says whether it was.
fn compile(pattern: &str, ignore_case: bool) -> Result<(RegexMatcher, bool), ToolError> {
    let mut builder = RegexMatcherBuilder::new();
    builder.case_insensitive(ignore_case).multi_line(true).crlf(true).line_terminator(Some(b'\n'));
    match (builder.build(pattern), builder.fixed_strings(true)) {
        (Ok(regex), _) => Ok((regex, false)),
        (Err(error), literal) => match literal.build(pattern) {
            Ok(regex) => Ok((regex, true)),
            Err(_) => Err(ToolError::new(format!("BAD_ARGUMENTS: {error}"))),
        },
    }
}

struct Search<'a> {
    arguments: &'a Arguments,
    workspace: &'a Workspace,
    scope: Arc<Scope>,
    regex: RegexMatcher,
}

impl Search<'_> {
    /// The lines to show for each file that matches, in the order of their names, and the number of matches.
    fn run(&self) -> (Vec<(PathBuf, Vec<String>)>, usize) {
        let (sender, found) = mpsc::channel();
        let count = AtomicUsize::new(0);
        self.scope.walk().build_parallel().run(|| {
            // Each thread has its own copy of the expression, which spares them a lock.
            let (mut searcher, regex, sender, count) = (self.searcher(), self.regex.clone(), sender.clone(), &count);
            Box::new(move |entry| {
                match entry {
                    Ok(entry) => {
                        if let Some((matches, lines)) = self.visit(&entry, &mut searcher, &regex) {
                            count.fetch_add(matches, Ordering::Relaxed);
                            let _ = sender.send((entry.into_path(), lines));
                        }
                    }
                    Err(error) => self.scope.skip_unreadable(&error),
                }
                if count.load(Ordering::Relaxed) < MAX_MATCHES { WalkState::Continue } else { WalkState::Quit }
            })
        });
        let mut files: Vec<_> = found.try_iter().collect();
        files.sort();
        (files, count.into_inner())
    }

    fn searcher(&self) -> Searcher {
        let around = self.arguments.context.min(MAX_CONTEXT_LINES);
        let mut builder = SearcherBuilder::new();
        builder.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_BUFFER_BYTES));
        builder.before_context(around).after_context(around).build()
    }

    /// The number of matches in an entry and the lines that show them, if it has any.
    fn visit(&self, entry: &DirEntry, searcher: &mut Searcher, regex: &RegexMatcher) -> Option<(usize, Vec<String>)> {
        let (path, kind) = (entry.path(), entry.file_type()?);
        if kind.is_symlink() {
            self.scope.skip_link(path);
        }
        if !kind.is_file() || !self.scope.covers(path) {
            return None;
        }
        let name = self.workspace.name(path);
        let mut excerpt = Excerpt::new(name, regex, if self.arguments.files_only { 1 } else { MAX_MATCHES });
        // A secret is searched only if it was named, since that took an approval.
        let searched = self
            .open(path, entry.depth() == 0)
            .and_then(|file| searcher.search_reader(regex, file, &mut excerpt).map_err(|_| Reason::Unreadable));
        match searched {
            Err(reason) => self.scope.skip(path, reason),
            Ok(()) if excerpt.is_binary => self.scope.skip(path, Reason::Binary),
            Ok(()) => {}
        }
        let lines = if self.arguments.files_only { vec![name.display().to_string()] } else { excerpt.lines };
        (excerpt.matches > 0).then_some((excerpt.matches, lines))
    }

    /// A secret is turned down before it is searched, so that the result does not tell whether it would have matched.
    fn open(&self, path: &Path, is_approved: bool) -> Result<impl Read + use<>, Reason> {
        if !is_approved && self.workspace.territory().is_private_by_name(path) {
            return Err(Reason::Private);
        }
        let mut file = File::open(path).map_err(|_| Reason::Unreadable)?;
        let mut start = Vec::with_capacity(KEY_START_BYTES);
        file.by_ref().take(KEY_START_BYTES as u64).read_to_end(&mut start).map_err(|_| Reason::Unreadable)?;
        match wide_encoding(&start) {
            _ if !is_approved && starts_private_key(&start) => Err(Reason::Private),
            // The searcher itself decodes UTF-16 that has a BOM.
            None | Some("UTF-16") => Ok(std::io::Cursor::new(start).chain(file)),
            Some(_) => Err(Reason::Encoding),
        }
    }
}
