//! The model to offer to someone who has none. `cargo xtask start` compiles this file too, so it stands alone.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// A model in Ollama's library.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocalModel {
    /// Its name there.
    pub name: &'static str,
    /// The size of its download, and so of its weights in memory.
    pub gigabytes: f64,
}

/// Models that call tools natively, the best coder first. The two largest are mixtures of experts, which stay usable
/// without a GPU.
const BEST_FIRST: [LocalModel; 3] = [
    LocalModel { name: "qwen3-coder:30b", gigabytes: 19.0 },
    LocalModel { name: "gpt-oss:20b", gigabytes: 14.0 },
    LocalModel::MODEST,
];
const SMALLEST: LocalModel = LocalModel { name: "smollm2:1.7b", gigabytes: 1.8 };

impl LocalModel {
    /// A model that suits most machines.
    pub(crate) const MODEST: Self = Self { name: "qwen3:4b-instruct", gigabytes: 2.5 };

    /// The best that fits this machine's memory.
    pub fn for_this_machine() -> Self {
        let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::everything());
        let Ok(system) = System::new_with_specifics(memory) else { return Self::MODEST };
        let bytes = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        Self::best_within(bytes as f64 / 1e9)
    }

    /// A model needs half its size again for the conversation, and must leave 2 GB for everything else.
    fn best_within(gigabytes: f64) -> Self {
        BEST_FIRST.into_iter().find(|model| model.gigabytes * 1.5 + 2.0 <= gigabytes).unwrap_or(SMALLEST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_model_that_leaves_room_to_work_is_offered() {
        let offered = [4.0, 8.0, 16.0, 24.0, 32.0].map(|gigabytes| LocalModel::best_within(gigabytes).name);
        assert_eq!(
            offered,
            ["smollm2:1.7b", "qwen3:4b-instruct", "qwen3:4b-instruct", "gpt-oss:20b", "qwen3-coder:30b"]
        );
    }
}
