//! Which of many tools the model has asked to see.

use std::sync::Arc;

use parking_lot::Mutex;
use zizou_providers::Message;

/// With those that are always listed, this stays under the 128 tools that some providers take.
const MAX_LOADED: usize = 40;

/// Names of tools, the oldest first. Clones share the list.
#[derive(Clone, Default)]
pub(super) struct Loaded(Arc<Mutex<Vec<String>>>);

impl Loaded {
    pub(super) fn called_in(conversation: &[Message]) -> Self {
        let loaded = Self::default();
        for message in conversation {
            if let Message::Assistant(reply) = message {
                reply.calls.iter().for_each(|call| loaded.add(&call.name));
            }
        }
        loaded
    }

    /// When the list is full, the oldest goes.
    pub(super) fn add(&self, name: &str) {
        let mut names = self.0.lock();
        names.retain(|known| known != name);
        names.push(name.to_owned());
        if names.len() > MAX_LOADED {
            names.remove(0);
        }
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.0.lock().iter().any(|known| known == name)
    }
}
