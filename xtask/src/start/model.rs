//! Getting a local model.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use super::local_model::LocalModel;
use super::ollama::Server;
use which::which;
use xtask::succeed;

pub(super) const SMALL: &str = "smollm2:1.7b";
const SMALL_REPOSITORY: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
const SMALL_FILES: [&str; 6] = [
    "config.json",
    "generation_config.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "model.safetensors",
];

pub(super) fn description(small: bool) -> String {
    let fallback = "SmolLM2-1.7B-Instruct from huggingface.co, 3.4 GB (1.8 GB once imported)";
    let LocalModel { name, gigabytes } = LocalModel::for_this_machine();
    match small {
        true => format!("  {fallback}"),
        false => format!(
            "  {name} from Ollama's library, {gigabytes} GB: the best model that fits this machine's memory\n  \
             or, if that library cannot be reached, {fallback}"
        ),
    }
}

/// Returns the model's name.
pub(super) fn install(server: &Server, data: &Path, small: bool) -> Result<&'static str> {
    if !small {
        let name = LocalModel::for_this_machine().name;
        if succeed(server.client().args(["pull", name])).is_ok() {
            return Ok(name);
        }
        println!("Ollama's library cannot be reached, so SmolLM2 is used.");
    }
    which("curl").context("the download needs curl; install it, and run this again")?;
    let folder = data.join("smollm2");
    fs::create_dir_all(&folder)?;
    for file in SMALL_FILES {
        download(file, &folder).context("the download broke off; run this again to resume it")?;
    }
    fs::write(folder.join("Modelfile"), include_str!("Modelfile"))?;
    println!("Importing the model, which takes a minute or two.");
    let import = succeed(server.client().args(["create", SMALL, "--quantize", "q8_0"]).current_dir(&folder));
    import.with_context(|| {
        format!("cannot import the model; free some disk, or delete {} to fetch it anew", folder.display())
    })?;
    fs::remove_dir_all(folder)?;
    remove_leftovers(&data.join("models"))?;
    Ok(SMALL)
}

/// An import leaves its inputs among the blobs, at several times the model's size.
fn remove_leftovers(models: &Path) -> Result<()> {
    let mut manifests = String::new();
    for model in fs::read_dir(models.join("manifests/registry.ollama.ai/library"))? {
        for tag in fs::read_dir(model?.path())? {
            manifests += &fs::read_to_string(tag?.path())?;
        }
    }
    for blob in fs::read_dir(models.join("blobs"))? {
        let blob = blob?;
        if !manifests.contains(&blob.file_name().to_string_lossy().replace('-', ":")) {
            fs::remove_file(blob.path())?;
        }
    }
    Ok(())
}

fn download(file: &str, folder: &Path) -> Result<()> {
    let whole = folder.join(file);
    let partial = folder.join(format!("{file}.part"));
    if whole.exists() {
        return Ok(());
    }
    println!("{file}");
    let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
    let mut curl = Command::new("curl");
    curl.args(["--fail", "--location", "--progress-bar", "--retry", "3", "--continue-at", "-", "--output"])
        .arg(&partial);
    succeed(curl.arg(format!("{hub}/{SMALL_REPOSITORY}/resolve/main/{file}")))?;
    Ok(fs::rename(partial, whole)?)
}
