//! Looking after an Ollama server: what it has, what each model can do, and pulling more.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::http::{Bounds, Connection, Step};
use crate::local_model::LocalModel;
use crate::wire::Framing;
use crate::{Effort, ErrorKind, ModelError, ModelInfo, Profile, Tier};

/// Ollama allocates the whole window up front, so a model's full 256k would exhaust a laptop.
const DEFAULT_CONTEXT: u64 = 16_384;
const PULL_TIMEOUT: Duration = Duration::from_secs(300);

/// An Ollama server.
#[derive(Clone, Debug)]
pub struct Ollama {
    connection: Connection,
}

/// How far a download has come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PullProgress {
    /// What the server is doing, in its own words.
    pub status: String,
    /// Bytes of the current part that have arrived.
    pub completed: u64,
    /// Bytes in the current part; 0 while nothing is being downloaded.
    pub total: u64,
}

#[derive(Debug)]
pub(crate) struct Installed {
    pub(crate) name: String,
    size: u64,
    tools: bool,
    is_in_the_cloud: bool,
}

impl Ollama {
    /// A model that suits most machines, about 2.5 GB.
    pub const RECOMMENDED: &'static str = LocalModel::MODEST.name;

    pub(crate) fn new(connection: Connection) -> Self {
        Self { connection }
    }

    /// Whether the server answers.
    pub async fn is_running(&self) -> bool {
        self.connection.get("/api/version").await.is_ok()
    }

    /// Downloads `model`. The server resumes a download that was broken off.
    pub async fn pull(&self, model: &str, mut report: impl FnMut(PullProgress) + Send) -> Result<(), ModelError> {
        let body = json!({"model": model, "stream": true});
        let mut on_line = |line: &[u8]| {
            let line: Value = serde_json::from_slice(line).unwrap_or_default();
            if let Some(error) = line["error"].as_str() {
                return Err(ModelError::new(ErrorKind::Rejected, format!("cannot pull {model}: {error}")));
            }
            let status = line["status"].as_str().unwrap_or_default().to_owned();
            if status == "success" {
                return Ok(Step::Ended);
            }
            let count = |field: &str| line[field].as_u64().unwrap_or(0);
            report(PullProgress { status, completed: count("completed"), total: count("total") });
            Ok(Step::Advanced)
        };
        let request = self.connection.post_request("/api/pull", &body);
        let bounds = Bounds { first_token: PULL_TIMEOUT, idle: PULL_TIMEOUT, bytes: u64::MAX };
        if self.connection.stream(request, Framing::Lines, bounds, &mut on_line).await? {
            return Ok(());
        }
        Err(ModelError::new(ErrorKind::BrokenStream, format!("the download of {model} broke off; try again")))
    }

    /// The installed models that can chat, smallest first.
    pub(crate) async fn installed(&self) -> Result<Vec<Installed>, ModelError> {
        let tags = self.connection.get("/api/tags").await?;
        let look_up = async |tag: &Value| {
            let name = tag["name"].as_str()?;
            let shown = self.show(name).await.ok()?;
            let chats = shown["capabilities"].is_null() || can(&shown, "completion");
            let size = tag["size"].as_u64().unwrap_or(0);
            let tools = can(&shown, "tools");
            let is_in_the_cloud = is_in_the_cloud(name, &shown);
            chats.then(|| Installed { name: name.to_owned(), size, tools, is_in_the_cloud })
        };
        let mut lookups = Vec::new();
        for tag in tags["models"].as_array().into_iter().flatten() {
            lookups.push(look_up(tag));
        }
        let mut models: Vec<_> = join_all(lookups).await.into_iter().flatten().collect();
        models.sort_by_key(|model| model.size);
        Ok(models)
    }

    pub(crate) async fn pick(&self, effort: Effort) -> Result<Option<String>, ModelError> {
        Ok(pick(self.installed().await?, effort))
    }

    pub(crate) async fn describe(&self, model: &str, info: &mut ModelInfo) -> Result<(), ModelError> {
        let shown = self.show(model).await?;
        let facts = &shown["model_info"];
        let architecture = facts["general.architecture"].as_str().unwrap_or_default();
        let trained = facts[format!("{architecture}.context_length")].as_u64().unwrap_or(DEFAULT_CONTEXT);
        let in_the_cloud = self.connection.base().host_str() == Some("ollama.com") || is_in_the_cloud(model, &shown);
        (info.tier, info.context) =
            if in_the_cloud { (Tier::Hosted, trained) } else { (Tier::Local, trained.min(DEFAULT_CONTEXT)) };
        info.temperature = true;
        info.tools = can(&shown, "tools");
        info.thinks = can(&shown, "thinking");
        info.images = can(&shown, "vision");
        info.profile = parameters(&shown).map(Profile::of_size).unwrap_or_default();
        Ok(())
    }

    async fn show(&self, model: &str) -> Result<Value, ModelError> {
        let shown = self.connection.post("/api/show", &json!({"model": model})).await;
        shown.map_err(|error| self.connection.explain(error, Some(model)))
    }
}

fn can(shown: &Value, capability: &str) -> bool {
    shown["capabilities"].as_array().is_some_and(|all| all.iter().any(|one| one == capability))
}

/// The exact count where the server gives one, else the rounded size on its label, such as `1.7B`.
fn parameters(shown: &Value) -> Option<u64> {
    let labelled = || {
        let label = shown["details"]["parameter_size"].as_str()?;
        let units = [('M', 1e6), ('B', 1e9), ('T', 1e12)];
        let (number, unit) = units.into_iter().find_map(|(letter, unit)| Some((label.strip_suffix(letter)?, unit)))?;
        Some((number.parse::<f64>().ok()? * unit) as u64)
    };
    shown["model_info"]["general.parameter_count"].as_u64().or_else(labelled).filter(|count| *count > 0)
}

fn is_in_the_cloud(model: &str, shown: &Value) -> bool {
    shown["remote_host"].is_string() || model.ends_with("-cloud") || model.ends_with(":cloud")
}

/// The smallest, middle or largest model, among the local ones with native tools if there are any.
fn pick(mut by_size: Vec<Installed>, effort: Effort) -> Option<String> {
    if by_size.iter().any(|model| !model.is_in_the_cloud) {
        by_size.retain(|model| !model.is_in_the_cloud);
    }
    if by_size.iter().any(|model| model.tools) {
        by_size.retain(|model| model.tools);
    }
    let index = match effort {
        Effort::Fast => 0,
        Effort::Balanced => by_size.len() / 2,
        Effort::Max => by_size.len().checked_sub(1)?,
    };
    by_size.into_iter().nth(index).map(|model| model.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_size_is_read_from_its_count_or_its_label() {
        let labelled = |label: &str| parameters(&json!({"details": {"parameter_size": label}}));
        assert_eq!([labelled("135M"), labelled("8.0B"), labelled("")], [Some(135_000_000), Some(8_000_000_000), None]);
        assert_eq!(parameters(&json!({"model_info": {"general.parameter_count": 7}})), Some(7));
    }

    #[test]
    fn picks_go_by_size_among_models_with_tools() {
        let installed = || {
            let models = [("cloud", true), ("plain", false), ("small", true), ("middle", true), ("large", true)];
            let install = |(name, tools): (&str, bool)| Installed {
                name: name.to_owned(),
                size: 0,
                tools,
                is_in_the_cloud: name == "cloud",
            };
            models.map(install).into()
        };
        let picks: Vec<_> = Effort::ALL.iter().map(|effort| pick(installed(), *effort).unwrap()).collect();
        assert_eq!(picks, ["small", "middle", "large"]);
        assert_eq!(pick(Vec::new(), Effort::Max), None);
    }
}
