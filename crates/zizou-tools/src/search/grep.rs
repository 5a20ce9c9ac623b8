use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use async_trait::async_trait;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use ignore::WalkState;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use zizou_journal::walker;

use super::{fitting, matcher};
use crate::arguments::{parse, path_argument};
use crate::{Access, Context, Extent, Tool, ToolError, ToolKind, schema_of};

const MAX_MATCHES: usize = 1_000;
const MAX_LINE_BYTES: usize = 240;
const MAX_BUFFER_BYTES: usize = 16 << 20;

pub(crate) struct Grep;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    pattern: String,
    #[serde(default)]
    path: PathBuf,
    #[serde(default)]
    glob: String,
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

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let arguments = parse(&arguments)?;
        context.in_background(move |context| grep(&arguments, context)).await
    }
}

fn grep(Arguments { pattern, path, glob }: &Arguments, context: &Context) -> Result<String, ToolError> {
    let workspace = &context.workspace;
    let start = workspace.resolve(path)?;
    start.metadata().map_err(|error| ToolError::io(path, &error))?;
    let wanted = (!glob.is_empty()).then(|| matcher(glob)).transpose()?;
    let regex = compile(pattern)?;

    let (sender, found) = mpsc::channel();
    let count = AtomicUsize::new(0);
    walker(&start, |_| true).build_parallel().run(|| {
        let mut searcher = SearcherBuilder::new();
        let mut searcher =
            searcher.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_BUFFER_BYTES)).build();
        let (sender, regex, wanted, count, start) = (sender.clone(), regex.clone(), &wanted, &count, &start);
        Box::new(move |entry| {
            let Some(entry) = entry.ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) else {
                return WalkState::Continue;
            };
            let (file, name) = (entry.path(), workspace.name(entry.path()));
            let from_start = file.strip_prefix(start).unwrap_or(name);
            if wanted.as_ref().is_none_or(|wanted| wanted.is_match(name) || wanted.is_match(from_start)) {
                let lines = matching_lines(&mut searcher, &regex, file, name);
                // A secret is searched only if it was named, since that took an approval.
                if !lines.is_empty() && (entry.depth() == 0 || !workspace.is_private(file)) {
                    count.fetch_add(lines.len(), Ordering::Relaxed);
                    let _ = sender.send((name.to_owned(), lines));
                }
            }
            if count.load(Ordering::Relaxed) < MAX_MATCHES { WalkState::Continue } else { WalkState::Quit }
        })
    });

    let mut files: Vec<_> = found.try_iter().collect();
    let count = count.into_inner();
    context.note_extent(Extent::Matches { count, files: files.len(), is_cut: count >= MAX_MATCHES });
    if files.is_empty() {
        return Ok("No matches.".to_owned());
    }
    files.sort();
    let more = "there are more matches; narrow the search";
    let stopped = (count >= MAX_MATCHES).then(|| format!("[{more}]"));
    Ok(fitting(files.into_iter().flat_map(|(_, lines)| lines).chain(stopped), context.max_output / 2, more))
}

/// Models often search for code such as `total(` without escaping it, so that is taken literally.
fn compile(pattern: &str) -> Result<RegexMatcher, ToolError> {
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
    let compiled =
        builder.build(pattern).or_else(|error| builder.fixed_strings(true).build(pattern).map_err(|_| error));
    compiled.map_err(|error| ToolError::new(format!("BAD_ARGUMENTS: {error}")))
}

fn matching_lines(searcher: &mut Searcher, regex: &RegexMatcher, file: &Path, name: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    let sink = Lossy(|number, line: &str| {
        let line = line.trim_end();
        lines.push(format!("{}:{number}:{}", name.display(), &line[..line.floor_char_boundary(MAX_LINE_BYTES)]));
        Ok(lines.len() < MAX_MATCHES)
    });
    // One unreadable file should not fail a search of thousands.
    let _ = searcher.search_path(regex, file, sink);
    lines
}
