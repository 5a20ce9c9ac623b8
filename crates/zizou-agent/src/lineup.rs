//! The models that a session uses.

use std::fmt;
use std::sync::Arc;

use zizou_providers::{FreeTier, Model, ModelName, Reasoning};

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
    /// `main` without its fallback to a free model, if it has such a fallback.
    pub(crate) paid: Option<Arc<dyn Model>>,
}

impl Lineup {
    /// One model for every stage, at the default level.
    pub fn new(model: impl Model + 'static) -> Self {
        Self { main: Arc::new(model), fast: None, reasoning: Reasoning::default(), chosen: None, paid: None }
    }

    /// The main model for every stage, with none to take its place, as a measurement needs.
    #[must_use]
    pub fn alone(mut self) -> Self {
        self.fast = None;
        if let Some(paid) = self.paid.take().filter(|paid| paid.info().id == self.main.info().id) {
            self.main = paid;
        }
        self
    }

    /// Lets the models move to the free one, should the key turn out to be a free key.
    pub(crate) fn backed_by(self, tier: &FreeTier) -> Self {
        let fast = self.fast.map(|fast| tier.behind(fast));
        Self { main: tier.behind(Arc::clone(&self.main)), paid: Some(self.main), fast, ..self }
    }

    /// What a resumed session should ask for, unless `main` has been replaced since.
    #[doc(hidden)]
    pub fn name(&self) -> Option<&ModelName> {
        self.chosen.as_ref().filter(|(_, id)| *id == self.main.info().id).map(|(name, _)| name)
    }
}

impl fmt::Debug for Lineup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lineup").field("main", &self.main.info().id).finish_non_exhaustive()
    }
}
