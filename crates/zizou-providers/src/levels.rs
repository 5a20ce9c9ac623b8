//! Which model to pick, and how hard it works.

use strum::{IntoStaticStr, VariantArray};

use crate::named;

/// How capable a model to pick from a provider.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Effort {
    /// The quickest and cheapest.
    Fast,
    /// The everyday choice.
    #[default]
    Balanced,
    /// The strongest.
    Max,
}
named!(Effort);

impl Effort {
    /// The reasoning level that goes with this effort.
    pub fn reasoning(self) -> Reasoning {
        match self {
            Self::Fast => Reasoning::Low,
            Self::Balanced => Reasoning::Medium,
            Self::Max => Reasoning::High,
        }
    }
}

/// How hard a model works on each reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Reasoning {
    /// Short replies, little thought.
    Low,
    /// The default.
    #[default]
    Medium,
    /// Long replies, much thought.
    High,
}
named!(Reasoning);

impl Reasoning {
    /// The sampling temperature.
    pub(crate) fn temperature(self) -> f64 {
        if self == Self::High { 0.1 } else { 0.2 }
    }

    /// The output window that a local model starts with. [`ModelInfo::window`](crate::ModelInfo::window) gives any
    /// model's.
    pub fn window(self) -> u64 {
        match self {
            Self::Low => 1_024,
            Self::Medium => 2_048,
            Self::High => 4_096,
        }
    }

    /// The tokens that a thinking model gets on top of the window.
    pub(crate) fn room_to_think(self) -> u64 {
        self.window() * 4
    }
}
