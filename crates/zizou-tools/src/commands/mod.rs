//! The shell as a model sees it.

mod job;
mod run;
mod test_status;

pub(crate) use job::Job;
pub(crate) use run::RunBash;

/// The longest that one call waits.
const MAX_SECONDS: u64 = 3_600;
