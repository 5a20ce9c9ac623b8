//! The command line, and how it changes the settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, Subcommand};
use zizou_agent::host::{ModelChoice, Opening, Resume, RewindAction, UndoAction};
use zizou_agent::journal::Direction;
use zizou_agent::ledger::Decimal;
use zizou_agent::providers::{Effort, ModelName, Reasoning};
use zizou_agent::tools::{Network, Rule};
use zizou_agent::{Budget, MAX_TRIES, Mode, Rewind, Settings};

/// A coding agent that measures how reliable a model is on your code, and what it costs.
#[derive(Debug, Parser)]
#[command(version)]
pub(crate) struct Flags {
    /// The first message
    pub(crate) prompt: Option<String>,
    /// Run one turn with no screen; piped input is added to the prompt
    #[arg(short, long, value_name = "PROMPT", num_args = 0..=1, default_missing_value = "")]
    pub(crate) print: Option<String>,
    #[command(flatten)]
    mode: ModeFlags,
    /// Such as anthropic:balanced or ollama:qwen3:4b
    #[arg(long, global = true, value_name = "PROVIDER:MODEL", conflicts_with_all = ["provider", "effort"])]
    model: Option<ModelName>,
    /// Give each step to the first model, and to the next if its work fails verification
    #[arg(long, global = true, value_name = "M,M,…", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["model", "provider", "effort"])]
    ladder: Vec<ModelName>,
    /// Give each model up to so many attempts at a step, and keep the first that passes
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=MAX_TRIES as i64))]
    tries: Option<u8>,
    /// anthropic, openai, google, groq, openrouter, ollama, another from `zizou models --all`, or a server of yours
    #[arg(long, global = true)]
    provider: Option<String>,
    /// Which of the provider's models to pick
    #[arg(long, global = true, value_name = "fast|balanced|max")]
    effort: Option<Effort>,
    /// How hard the model works on each reply
    #[arg(long, global = true, value_name = "low|medium|high")]
    reasoning: Option<Reasoning>,
    /// How much of the project the model is shown unasked
    #[arg(long, global = true, value_name = "light|default|max")]
    context: Option<Budget>,
    /// Approve plans, file tools in the workspace (secrets excepted) and sandboxed commands
    #[arg(short, long)]
    pub(crate) yes: bool,
    /// Allow without asking: 'file(src/**)', 'run(cargo test)', 'web(HOST)', 'mcp(SERVER)' or 'unconfined(docker)'
    #[arg(long, global = true, value_name = "RULE")]
    allow: Vec<Rule>,
    /// Refuse, whatever is allowed or approved; it takes the same rules
    #[arg(long, global = true, value_name = "RULE")]
    deny: Vec<Rule>,
    /// What commands can reach; a limit puts every command in the sandbox
    #[arg(long, global = true, value_name = "open|registries|none", value_parser = network)]
    network: Option<Network>,
    /// Do not ask about commands that undo cannot cover, as in a folder too large for a snapshot
    #[arg(long, global = true)]
    allow_no_undo: bool,
    /// Make no further call once this much is spent
    #[arg(long, global = true, value_name = "USD", value_parser = dollars)]
    max_cost: Option<Decimal>,
    /// Print JSON, one value a line
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Go on with this workspace's latest session
    #[arg(short, long = "continue", conflicts_with = "resume")]
    continues: bool,
    /// Go on with this session
    #[arg(long, global = true, value_name = "ID")]
    resume: Option<String>,
    /// Go on in a copy of that session, or else of the latest, and leave it as it is
    #[arg(long)]
    fork: bool,
    /// Work in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Count this folder as part of the workspace
    #[arg(long, global = true, value_name = "DIR")]
    add_dir: Vec<PathBuf>,
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
}

#[derive(Debug, Args)]
#[group(multiple = false)]
struct ModeFlags {
    /// Make the change in one step, and verify it (the default)
    #[arg(long)]
    build: bool,
    /// Make a plan, confirm it, then run and verify each step
    #[arg(long)]
    plan: bool,
    /// Let a model pick the mode for each prompt
    #[arg(long)]
    auto: bool,
    /// Only read
    #[arg(long)]
    ask: bool,
}

#[derive(Debug, Args)]
pub(crate) struct RevertFlags {
    /// Also overwrite files that have changed since
    #[arg(long)]
    force: bool,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl RevertFlags {
    pub(crate) fn action(&self, direction: Direction) -> UndoAction {
        let force = self.force;
        if self.dry_run { UndoAction::Preview { direction, force } } else { UndoAction::Revert { direction, force } }
    }
}

#[derive(Debug, Args)]
pub(crate) struct RewindFlags {
    /// How many prompts to take back
    #[arg(long, value_name = "N", default_value_t = 1)]
    turns: usize,
    /// Take back only the conversation
    #[arg(long, conflicts_with = "keep_talk")]
    keep_files: bool,
    /// Take back only the files
    #[arg(long)]
    keep_talk: bool,
    /// Also overwrite files that have changed since
    #[arg(long)]
    force: bool,
    /// Return to the conversation that the last rewind left
    #[arg(long, conflicts_with_all = ["turns", "keep_files", "keep_talk", "force"])]
    cancel: bool,
}

impl RewindFlags {
    pub(crate) fn action(&self) -> RewindAction {
        let what = match (self.keep_files, self.keep_talk) {
            (true, _) => Rewind::Talk,
            (_, true) => Rewind::Files,
            _ => Rewind::Both,
        };
        if self.cancel {
            RewindAction::Cancel
        } else {
            RewindAction::Back { turns: self.turns, what, force: self.force }
        }
    }
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Take back the last step of this workspace's latest session
    Undo(RevertFlags),
    /// Apply the step that was last taken back
    Redo(RevertFlags),
    /// Take back the last prompts of this workspace's latest session, and what they changed
    Rewind(RewindFlags),
    /// Bring back files that an undo removed or overwrote, or list them
    Restore {
        /// Files or folders, from the workspace's root
        paths: Vec<PathBuf>,
        /// Take them from this entry of the list, and not from the latest
        #[arg(long, value_name = "NUMBER", requires = "paths")]
        from: Option<u32>,
    },
    /// List each part of your set-up, with the tokens that it adds and what it has cost
    Setup,
    /// Show the hooks, servers and allow rules that wait for your trust, and turn them on
    Trust {
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
        /// Take all trust back
        #[arg(long, conflicts_with = "yes")]
        revoke: bool,
    },
    /// Try the MCP servers, or log in to one
    Mcp {
        #[command(subcommand)]
        action: Option<crate::mcp::Action>,
    },
    /// List this workspace's sessions
    Sessions,
    /// Total all past spend by day, project, model and stage
    Usage {
        /// Count only the last so many days, today included
        #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
        days: Option<u16>,
    },
    /// List the models that can be used now, with their prices
    Models {
        /// List the whole catalog, with or without a key
        #[arg(long)]
        all: bool,
        /// First download the limits and prices that models.dev has now
        #[arg(long)]
        refresh: bool,
    },
    /// Print the repo map
    Map {
        /// Rank the map for this prompt
        #[arg(default_value = "", hide_default_value = true)]
        prompt: String,
        /// The budget
        #[arg(long, default_value_t = 2_500)]
        tokens: u32,
    },
    /// Check the configuration, keys, servers and sandbox
    Doctor {
        /// Instead, try text, a tool call, signed reasoning, caching and cost on a model, for a cent or two
        #[arg(long, value_name = "PROVIDER:MODEL")]
        live: Option<Option<ModelName>>,
    },
    /// Serve an editor over the Agent Client Protocol
    Acp,
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
}

fn dollars(text: &str) -> Result<Decimal> {
    let amount = text.trim_start_matches('$').parse::<Decimal>().ok().filter(Decimal::is_sign_positive);
    amount.context("give an amount in dollars, such as 0.50")
}

fn network(text: &str) -> Result<Network> {
    text.parse().ok().context("give open, registries or none")
}

fn folder(path: &Path) -> Result<PathBuf> {
    let real = path.canonicalize().with_context(|| format!("cannot open the folder {}", path.display()))?;
    ensure!(real.is_dir(), "{} is not a folder", path.display());
    Ok(real)
}

impl Flags {
    pub(crate) fn workspace(&self) -> Result<PathBuf> {
        folder(self.folder.as_deref().unwrap_or(Path::new(".")))
    }

    /// The user's settings, with these flags on top.
    pub(crate) async fn settings(&self, workspace: &Path) -> Result<Settings> {
        let mut settings = Settings::load(workspace)?;
        let ModeFlags { build, plan, auto, ask } = self.mode;
        let modes = [(build, Mode::Build), (plan, Mode::Plan), (auto, Mode::Auto), (ask, Mode::Ask)];
        settings.mode = modes.into_iter().find_map(|(is_set, mode)| is_set.then_some(mode)).unwrap_or(settings.mode);
        settings.reasoning = self.reasoning.or(settings.reasoning);
        settings.budget = self.context.unwrap_or(settings.budget);
        settings.tries = self.tries.map_or(settings.tries, usize::from);
        settings.max_cost = self.max_cost;
        settings.allows_no_undo = self.allow_no_undo;
        settings.allow.extend_from_slice(&self.allow);
        settings.surroundings.deny.extend_from_slice(&self.deny);
        settings.network = self.network.or(settings.network);
        settings.surroundings.added = self.add_dir.iter().map(|path| folder(path)).collect::<Result<_>>()?;
        self.opening().choose_model(workspace, &mut settings).await?;
        Ok(settings)
    }

    /// The session that these flags ask for.
    pub(crate) fn opening(&self) -> Opening {
        let latest = (self.continues || self.fork).then_some(Resume::Latest);
        Opening {
            resume: self.resume.clone().map(Resume::Id).or(latest),
            forks: self.fork,
            model: ModelChoice {
                name: self.model.clone(),
                ladder: self.ladder.clone(),
                provider: self.provider.clone(),
                effort: self.effort,
            },
            unattended: self.yes,
        }
    }
}
