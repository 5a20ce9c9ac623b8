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

impl Services {
    /// The same services, with their events marked as those of the subagent `name`, which the call `task` started.
    pub(crate) fn for_subagent(&self, task: &str, name: &str) -> Self {
        let mut services = self.clone();
        services.log = self.log.for_subagent(task, name);
        services.caller.log = services.log.clone();
        services.dispatcher.log = services.log.clone();
        services
    }
}
