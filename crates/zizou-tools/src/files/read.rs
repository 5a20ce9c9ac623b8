use std::path::{Path, PathBuf};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::load;
use crate::arguments::{parse, path_argument};
use crate::missing::refuse_invented_paths;
use crate::text::Text;
use crate::{Access, Context, Effects, Extent, Output, Tool, ToolError, ToolKind, image, schema_of};

pub(crate) struct ReadFile;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: PathBuf,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[async_trait]
impl Tool for ReadFile {
    fn name(&self) -> &str {
        "readFile"
    }

    fn description(&self) -> &str {
        "Read a text file or an image. offset and limit count lines, from 1."
    }

    fn parameters(&self) -> Value {
        schema_of::<Arguments>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Read
    }

    fn access(&self, arguments: &Value) -> Access {
        Access::Read(path_argument(arguments))
    }

    async fn effects(&self, arguments: &Value, context: &Context) -> Result<Effects, ToolError> {
        refuse_invented_paths(Effects::new([self.access(arguments)]), context).await
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        self.call(arguments, context).await.into_result()
    }

    async fn call(&self, arguments: Value, context: &Context) -> Output {
        let output = context.in_background(move |context| read(&parse(&arguments)?, context)).await;
        output.unwrap_or_else(|error| Output::error(error.to_string()))
    }
}

fn read(arguments: &Arguments, context: &Context) -> Result<Output, ToolError> {
    let (real, bytes) = load(&arguments.path, context)?;
    if image::is_image(&bytes) {
        return image::shown(arguments.path.display(), bytes);
    }
    page(arguments, &real, &bytes, context).map(Output::text)
}

fn page(arguments: &Arguments, real: &Path, bytes: &[u8], context: &Context) -> Result<String, ToolError> {
    let Arguments { path, offset, limit } = arguments;
    let text = Text::of(bytes, path)?.to_string();
    let total = text.lines().count();
    let first = offset.unwrap_or(1).saturating_sub(1);
    if total == 0 {
        return Ok("(the file is empty)".to_owned());
    }
    if first >= total {
        return Err(ToolError::new(format!("BAD_ARGUMENTS: {} has only {total} lines", path.display())));
    }

    let (mut page, mut end) = (String::new(), first);
    for line in text.split_inclusive('\n').skip(first).take(limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX)) {
        if page.len() + line.len() <= context.max_output {
            page.push_str(line);
            end += 1;
        } else if page.is_empty() {
            let start = &line[..line.floor_char_boundary(context.max_output / 4)];
            context.seen.note_page(real, bytes, first..end, total);
            let (number, length) = (end + 1, line.len());
            return Ok(format!(
                "{start}\n[line {number} of {total} is {length} bytes long, and this is its start; \
                 the file can be changed only with an edit or runBash{}]",
                onward(number, total)
            ));
        } else {
            break;
        }
    }
    context.seen.note_page(real, bytes, first..end, total);
    context.note_extent(Extent::Lines { first: first + 1, last: end, total });
    if end - first < total {
        let (lines, onward) = (page.strip_suffix('\n').unwrap_or(&page), onward(end, total));
        page = format!("{lines}\n[lines {}-{end} of {total}{onward}]", first + 1);
    }
    Ok(page)
}

fn onward(last_shown: usize, total: usize) -> String {
    if last_shown < total { format!("; go on with offset={}", last_shown + 1) } else { String::new() }
}
