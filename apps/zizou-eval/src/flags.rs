//! The command line.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use zizou_agent::MAX_TRIES;
use zizou_agent::ledger::Decimal;
use zizou_agent::ledger::jiff::civil::Date;
use zizou_agent::providers::{Effort, ModelName, Reasoning};
use zizou_evals::Shard;

const LONGEST_PAUSE_SECONDS: f64 = 86_400.0;

/// Measures how reliable a model is on your code, and what a pass costs.
#[derive(Debug, Parser)]
#[command(version)]
pub(crate) struct Flags {
    /// Run this task; repeatable
    #[arg(long = "task", global = true, value_name = "ID", value_delimiter = ',')]
    pub(crate) ids: Vec<String>,
    /// Run the tasks with this tag; repeatable
    #[arg(long = "tag", global = true, value_name = "TAG", value_delimiter = ',')]
    pub(crate) tags: Vec<String>,
    /// Use this folder's tasks alone
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) tasks: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) run: RunFlags,
    /// Exit with 1 if any model passes less often
    #[arg(long, global = true, value_name = "PERCENT", value_parser = percentage)]
    pub(crate) min_pass: Option<f64>,
    /// Print the report, or what was mined, as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Take this folder as the project
    #[arg(short = 'C', global = true, value_name = "DIR", default_value = ".", hide_default_value = true)]
    pub(crate) folder: PathBuf,
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
}

impl Flags {
    /// Parses the command line. A flag before `tune` that it would ignore, such as `--resume`, could waste money.
    pub(crate) fn read() -> Self {
        let mut command = Self::command();
        let matches = command.get_matches_mut();
        let is_given = |flag: &&Arg| matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
        let is_ignored = |flag: &&Arg| !flag.is_global_set() && flag.get_id() != "max_cost";
        if matches.subcommand_name() == Some("tune")
            && let Some(name) =
                Self::command().get_arguments().filter(is_ignored).find(is_given).and_then(Arg::get_long)
        {
            command
                .error(
                    ErrorKind::ArgumentConflict,
                    format!("--{name} has no effect before `tune`; put tune's flags after it"),
                )
                .exit();
        }
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }
}

#[derive(Debug, Args)]
pub(crate) struct RunFlags {
    /// The model to measure
    #[arg(long, value_name = "PROVIDER:MODEL", conflicts_with_all = ["provider", "effort", "matrix"])]
    pub(crate) model: Option<ModelName>,
    /// Measure one of this provider's picks
    #[arg(long, conflicts_with = "matrix")]
    pub(crate) provider: Option<String>,
    /// Which of its picks
    #[arg(long, value_name = "fast|balanced|max", conflicts_with = "matrix")]
    pub(crate) effort: Option<Effort>,
    /// Compare these models
    #[arg(long, value_name = "M,M,…", value_delimiter = ',')]
    pub(crate) matrix: Vec<ModelName>,
    /// Measure this ladder, whose models go from cheap to dear
    #[arg(long, value_name = "M,M,…", value_delimiter = ',')]
    pub(crate) ladder: Vec<ModelName>,
    /// Let each model make up to this many attempts at a step
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=MAX_TRIES as i64))]
    pub(crate) tries: Option<u8>,
    /// Also measure your set-up without this part, as `zizou setup` names it; repeatable
    #[arg(long, value_name = "PART")]
    pub(crate) without: Vec<String>,
    /// Grade another agent: a shell command in which {prompt} stands for the task
    #[arg(long, value_name = "COMMAND")]
    pub(crate) agent: Vec<String>,
    /// Do one share of the runs, for `merge`
    #[arg(long, value_name = "I/N")]
    pub(crate) shard: Option<Shard>,
    #[command(flatten)]
    pub(crate) suite: SuiteFlags,
}

/// How a suite is run, whoever its contestants are.
#[derive(Debug, Args)]
pub(crate) struct SuiteFlags {
    /// How hard each model works on a reply
    #[arg(long, value_name = "low|medium|high")]
    pub(crate) reasoning: Option<Reasoning>,
    /// Verify with the project's configured `check`, or with this command, in place of each task's own
    #[arg(long, value_name = "COMMAND")]
    pub(crate) check: Option<Option<String>>,
    /// Use your instructions, skills, subagents, hooks, servers and rules, as `zizou` does here
    #[arg(long)]
    pub(crate) with_setup: bool,
    /// Run each task this many times
    #[arg(long, value_name = "N", default_value = "1")]
    pub(crate) repeat: NonZeroU32,
    /// Have this many runs under way at once [default: 4, or 1 with a local model or --pause]
    #[arg(long, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Wait between runs, to stay under a rate limit
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) pause: Option<Duration>,
    /// Make no further call once this much is spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub(crate) max_cost: Option<Decimal>,
    /// Keep the graded runs of the same suite, if it was left unfinished
    #[arg(long)]
    pub(crate) resume: bool,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// List the tasks
    List,
    /// Show the latest report; this calls no model
    Report {
        /// Say whether a model has got worse since this older report, and exit with 1 if so
        #[arg(long, value_name = "OLD")]
        against: Option<PathBuf>,
    },
    /// Find the cheapest model or ladder that does this project's tasks about as well as the best model
    Tune(TuneFlags),
    /// Prove that each task fails when nothing is done, and passes with its solution
    Validate,
    /// Join the reports of shards into one
    Merge {
        #[arg(required = true, value_name = "REPORT")]
        reports: Vec<PathBuf>,
    },
    /// Make tasks from this repository's history
    Mine(MineFlags),
    /// Show a task's prompt beside its hidden tests
    Show {
        /// Its file, its id, or the start of its id
        #[arg(value_name = "TASK")]
        name: String,
    },
    /// Make tasks from a public set
    #[command(subcommand)]
    Import(Import),
    /// Write tasks for another runner
    #[command(subcommand)]
    Export(Export),
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, Args)]
pub(crate) struct TuneFlags {
    /// The models to try [default: your provider's fast, balanced and max]
    #[arg(long, value_name = "M,M,…", value_delimiter = ',')]
    pub(crate) matrix: Vec<ModelName>,
    /// How many points of the best model's pass rate may be given up [default: 2]
    #[arg(long, value_name = "POINTS", value_parser = percentage)]
    pub(crate) max_loss: Option<f64>,
    /// Use the recommendation in this project from now on
    #[arg(long)]
    pub(crate) apply: bool,
    /// Run nothing, and take the runs of the latest report, or of this one
    #[arg(long, value_name = "REPORT", conflicts_with_all = ["matrix", "SuiteFlags"])]
    pub(crate) replay: Option<Option<PathBuf>>,
    /// Do not ask before spending
    #[arg(long)]
    pub(crate) yes: bool,
    #[command(flatten)]
    pub(crate) suite: SuiteFlags,
}

#[derive(Debug, Args)]
pub(crate) struct MineFlags {
    /// Run the tests with this, in place of the detected command
    #[arg(long, value_name = "CMD")]
    pub(crate) test_command: Option<String>,
    /// Prepare each workspace with this, in place of lending it the installed dependencies
    #[arg(long, value_name = "CMD")]
    pub(crate) setup: Option<String>,
    /// Look no further back than this day, such as 2026-01-31
    #[arg(long, value_name = "DATE", value_parser = day)]
    pub(crate) since: Option<Date>,
    /// Look only at changes to these source files or folders; repeatable
    #[arg(long = "path", value_name = "GLOB")]
    pub(crate) paths: Vec<String>,
    /// Stop at this many tasks
    #[arg(long, value_name = "N", default_value = "20")]
    pub(crate) limit: NonZeroUsize,
    /// Try this many commits at once [default: one for each core, and fewer with Cargo]
    #[arg(long, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Give each run of the tests this long
    #[arg(long, value_name = "SECONDS", default_value = "300")]
    pub(crate) timeout: NonZeroU32,
    /// Have this model draft each prompt as an issue; it is sent the change and its tests
    #[arg(long, value_name = "PROVIDER:MODEL")]
    pub(crate) model: Option<ModelName>,
    /// Draft no further prompt once this much is spent
    #[arg(long, value_name = "USD", value_parser = dollars, requires = "model")]
    pub(crate) max_cost: Option<Decimal>,
    /// Where the tasks go [default: .zizou/evals/mined]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Import {
    /// Aider's polyglot exercises
    Polyglot {
        /// A checkout of Aider-AI/polyglot-benchmark
        checkout: PathBuf,
        /// Where the tasks go
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum Export {
    /// Harbor's task folders
    Harbor {
        /// Where they go
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

fn percentage(text: &str) -> Result<f64> {
    let percent = text.trim_end_matches('%').parse::<f64>().ok().filter(|percent| (0.0..=100.0).contains(percent));
    percent.context("give a percentage from 0 to 100")
}

fn day(text: &str) -> Result<Date> {
    text.parse().ok().context("give a day as YYYY-MM-DD")
}

fn seconds(text: &str) -> Result<Duration> {
    let seconds: f64 = text.parse()?;
    ensure!((0.0..=LONGEST_PAUSE_SECONDS).contains(&seconds), "give from 0 to {LONGEST_PAUSE_SECONDS} seconds");
    Ok(Duration::from_secs_f64(seconds))
}

fn dollars(text: &str) -> Result<Decimal> {
    let amount = text.trim_start_matches('$').parse::<Decimal>().ok().filter(Decimal::is_sign_positive);
    amount.context("give an amount in dollars, such as 0.50")
}
