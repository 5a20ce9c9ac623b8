#![doc = include_str!("../README.md")]

mod crash;
mod error;
mod fingerprint;
mod git;
mod harbor;
mod lending;
mod mining;
mod polyglot;
mod project;
mod report;
mod run;
mod runner;
mod saved_turn;
mod show;
mod statistics;
mod suite;
mod system;
mod task;
mod test_files;
mod test_results;
mod test_run;
mod validate;
mod workspace;

pub use crash::keep_backtraces;
pub use error::EvalError;
pub use harbor::{Exported, export_harbor};
pub use mining::{Dropped, Mined, Miner};
pub use polyglot::{Imported, import_polyglot};
pub use project::{Project, Standing};
pub use report::{Category, Choice, Comparison, Drift, ModelDrift, Report, Row, Run, Shard, Trend, Tuning};
pub use run::Contestant;
pub use runner::{Forecast, Progress, Runner};
#[doc(hidden)]
pub use saved_turn::save_turn;
pub use show::show;
pub use suite::Suite;
pub use task::Task;
pub use validate::{Validity, validate};
