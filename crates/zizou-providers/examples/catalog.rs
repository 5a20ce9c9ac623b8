//! `cargo xtask catalog`: writes the generated files in `catalog/` from models.dev.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use jiff::civil::Date;
use zizou_providers::{GeneratedCatalog, Providers};

#[derive(Parser)]
#[command(bin_name = "cargo xtask catalog")]
struct Flags {
    /// A copy of https://models.dev/api.json, in place of a download
    #[arg(long, requires = "date")]
    from: Option<PathBuf>,
    /// When that copy was made
    #[arg(long)]
    date: Option<Date>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let flags = Flags::parse();
    let generated = match flags.from.zip(flags.date) {
        Some((path, date)) => GeneratedCatalog::from_json(&fs::read(path)?, date)?,
        None => Providers::from_variables(|name| std::env::var(name).ok()).download_catalog().await?,
    };
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("catalog");
    fs::write(folder.join("providers.tsv"), generated.providers)?;
    fs::write(folder.join("models.gz"), generated.models)?;
    Ok(())
}
