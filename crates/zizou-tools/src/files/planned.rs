//! Tools that work out all their changes first, so that they can be shown, and then written all or not at all.

use std::collections::HashSet;
use std::marker::PhantomData;
use std::mem::discriminant;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use zizou_journal::FileChange;

use super::Rewrite;
use crate::arguments::parse;
use crate::missing::refuse_invented_paths;
use crate::{Access, Context, Effects, Tool, ToolError, ToolKind, schema_of};

/// The arguments of such a tool.
pub(crate) trait Planner: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;
    const TEXT_ARGUMENT: Option<&str> = None;

    /// The files that the call itself names. Its plan may reach more.
    fn named_files(&self) -> Result<Vec<Access>, ToolError>;

    fn plan(&self, context: &Context) -> Result<Plan, ToolError>;
}

pub(crate) struct Plan {
    pub(crate) rewrites: Vec<Rewrite>,
    /// What the model is told once they are written.
    pub(crate) report: String,
}

pub(crate) fn planned<P: Planner>() -> Arc<dyn Tool> {
    Arc::new(Planned::<P>(PhantomData))
}

struct Planned<P>(PhantomData<fn() -> P>);

#[async_trait]
impl<P: Planner> Tool for Planned<P> {
    fn name(&self) -> &str {
        P::NAME
    }

    fn description(&self) -> &str {
        P::DESCRIPTION
    }

    fn parameters(&self) -> Value {
        schema_of::<P>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Edit
    }

    fn text_argument(&self) -> Option<&str> {
        P::TEXT_ARGUMENT
    }

    fn subject(&self, arguments: &Value) -> String {
        let named = parse::<P>(arguments).and_then(|planner| planner.named_files()).unwrap_or_default();
        let paths: Vec<_> = named.iter().filter_map(Access::path).map(|path| path.to_string_lossy()).collect();
        paths.join(", ")
    }

    async fn effects(&self, arguments: &Value, context: &Context) -> Result<Effects, ToolError> {
        let planner: P = parse(arguments)?;
        let find = move |context: &Context| {
            let mut accesses = planner.named_files()?;
            // Why a plan fails may quote a file, so that is told only once the named files are approved.
            let rewrites = planner.plan(context).map(|plan| plan.rewrites).unwrap_or_default();
            accesses.extend(rewrites.iter().map(|rewrite| rewrite.access(&context.workspace)));
            Ok(Effects::tracked(each_once(accesses, context)))
        };
        refuse_invented_paths(context.in_background(find).await?, context).await
    }

    async fn previews(&self, arguments: &Value, context: &Context) -> Result<Vec<FileChange>, ToolError> {
        let planner: P = parse(arguments)?;
        let preview = move |context: &Context| {
            Ok(planner.plan(context)?.rewrites.iter().map(|rewrite| rewrite.preview(&context.workspace)).collect())
        };
        context.in_background(preview).await
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let planner: P = parse(&arguments)?;
        let apply = move |context: &Context| {
            let plan = planner.plan(context)?;
            Rewrite::apply_all(&plan.rewrites, context)?;
            Ok(plan.report)
        };
        context.in_background(apply).await
    }
}

/// However a file's path is spelt, the user is asked about it once.
fn each_once(mut accesses: Vec<Access>, context: &Context) -> Vec<Access> {
    let mut met = HashSet::new();
    accesses.retain(|access| match access.path().map(|path| context.workspace.resolve_entry(path)) {
        Some(Ok(real)) => met.insert((discriminant(access), real)),
        _ => true,
    });
    accesses
}
