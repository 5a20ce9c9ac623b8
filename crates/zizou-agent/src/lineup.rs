//! The models that a session uses.

use std::fmt;
use std::sync::Arc;

use zizou_providers::{Model, ModelName, Reasoning};

/// The models that a session uses.
#[derive(Clone)]
#[non_exhaustive]
pub struct Lineup {
    /// Plans, builds and answers.
    pub main: Arc<dyn Model>,
    /// Routes and verifies. Without one, or when it fails, the main model does.
    pub fast: Option<Arc<dyn Model>>,
    /// The level that the main model works at.
    pub reasoning: Reasoning,
    /// What the settings called the main model, and the id that this came to.
    pub(crate) chosen: Option<(ModelName, String)>,
}

impl Lineup {
    /// One model for every stage, at the default level.
    pub fn new(model: impl Model + 'static) -> Self {
        Self { main: Arc::new(model), fast: None, reasoning: Reasoning::default(), chosen: None }
    }

    /// What a resumed session should ask for, unless `main` has been replaced since.
    pub(crate) fn name(&self) -> Option<&ModelName> {
        self.chosen.as_ref().filter(|(_, id)| *id == self.main.info().id).map(|(name, _)| name)
    }
}

impl fmt::Debug for Lineup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lineup").field("main", &self.main.info().id).finish_non_exhaustive()
    }
}
