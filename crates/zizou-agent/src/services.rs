//! What every run of the loop shares.

use crate::approver::Questions;
use crate::caller::Caller;
use crate::dispatch::Dispatcher;
use crate::log::Log;

#[derive(Clone)]
pub(crate) struct Services {
    pub(crate) caller: Caller,
    /// Holds the permissions and the hooks.
    pub(crate) dispatcher: Dispatcher,
    pub(crate) questions: Questions,
    pub(crate) log: Log,
}
