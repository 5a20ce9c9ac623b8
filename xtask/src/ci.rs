//! Everything that must pass before a change lands.

use anyhow::Result;

use xtask::{cargo, succeed};

const STEPS: [&str; 6] = [
    "fmt --all --check",
    "clippy --workspace --all-targets --locked -- -D warnings",
    // What an embedder gets with every feature off.
    "clippy -p zizou-agent --no-default-features --locked -- -D warnings",
    "test --workspace --locked",
    "doc --workspace --no-deps --locked",
    // Advisories need the network, so the GitHub workflow checks those.
    "deny --locked check licenses bans sources",
];

pub(crate) fn run() -> Result<()> {
    crate::tidy::run()?;
    for step in STEPS {
        println!("cargo {step}");
        succeed(cargo(step).env("RUSTDOCFLAGS", "-D warnings"))?;
    }
    crate::semver::run()
}
