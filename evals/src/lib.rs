//! Zizou's built-in eval tasks, as TOML. The `zizou-evals` crate reads and runs them.

macro_rules! tasks {
    ($($id:literal),+ $(,)?) => {
        &[$((concat!($id, ".toml"), include_str!(concat!("../tasks/", $id, ".toml")))),+]
    };
}

/// Each task's file name and text.
pub const TASKS: &[(&str, &str)] = tasks![
    "auto-route-ask",
    "auto-route-build",
    "auto-route-chat",
    "auto-route-plan",
    "build-create-file",
    "build-edit-missing-file",
    "build-edit-not-recreate",
    "build-file-placement",
    "build-fix-off-by-one",
    "plan-ambiguous-assumptions",
    "plan-dependency-ordering",
];
