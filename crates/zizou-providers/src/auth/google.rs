//! OAuth tokens from Google's application default credentials: a service account's key, the machine's own account, or
//! Google's own program for every other kind.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use gcp_auth::{CustomServiceAccount, MetadataServiceAccount, TokenProvider};
use reqwest::Request;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Access, Credentials, KeyCommand, KeyHeader, KeySource, read_small_file};
use crate::environment::Environment;
use crate::network::root_cause;
use crate::{ErrorKind, Key, ModelError};

const PROJECT: [&str; 3] = ["GOOGLE_CLOUD_PROJECT", "GOOGLE_VERTEX_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"];
const LOCATION: [&str; 3] = ["GOOGLE_CLOUD_LOCATION", "GOOGLE_VERTEX_LOCATION", "CLOUD_ML_REGION"];
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const PRINT_TOKEN: &str = "gcloud auth application-default print-access-token";
const TOKEN_TIMEOUT: Duration = Duration::from_secs(20);

/// The error names the setting that is missing.
pub(super) fn access(environment: &Environment) -> Result<Access, &'static str> {
    let path = credentials_file(environment);
    let text = path.as_ref().map(|path| read_small_file(path).map_err(|error| format!("cannot read {path}: {error}")));
    let file: Value = text.iter().flatten().find_map(|text| serde_json::from_str(text).ok()).unwrap_or_default();

    let set = |names| environment.first(names).map(|(_, value)| value);
    let quota_project = file["quota_project_id"].as_str();
    let project = set(&PROJECT).or(file["project_id"].as_str()).or(quota_project).ok_or(PROJECT[0])?;
    let region = set(&LOCATION).unwrap_or("global");
    let settings = [("project", project.to_owned()), ("region", region.to_owned()), ("host", host(region))];

    let may_ask_the_machine = !environment.get("NO_GCE_CHECK").is_some_and(|off| off.eq_ignore_ascii_case("true"));
    let account = match text {
        Some(Ok(text)) if file["type"] == "service_account" => Account::Service(Key::new(&text)),
        Some(Ok(_)) => {
            let source = KeySource::Command(Arc::new(KeyCommand::for_token(PRINT_TOKEN)), environment.clone());
            Account::Other(KeyHeader { header: AUTHORIZATION, source })
        }
        Some(Err(problem)) => Account::Missing(problem),
        None if may_ask_the_machine => Account::Machine,
        None => Account::Missing("there is no credentials file".to_owned()),
    };
    let quota_project = quota_project.and_then(|project| project.parse().ok());
    Ok(Access {
        credentials: Some(Arc::new(OAuth { account, quota_project, tokens: OnceCell::new() })),
        settings: settings.map(|(name, value)| (name.to_owned(), value)).into(),
    })
}

fn credentials_file(environment: &Environment) -> Option<String> {
    if let Some(named) = environment.get("GOOGLE_APPLICATION_CREDENTIALS") {
        return Some(named.to_owned());
    }
    let in_home = || Some(format!("{}/.config/gcloud", environment.get("HOME")?));
    let folder = environment.get("CLOUDSDK_CONFIG").map(str::to_owned).or_else(in_home)?;
    Some(format!("{folder}/application_default_credentials.json")).filter(|path| std::fs::exists(path).unwrap_or(false))
}

fn host(region: &str) -> String {
    match region {
        "global" => "aiplatform.googleapis.com".to_owned(),
        "us" | "eu" => format!("aiplatform.{region}.rep.googleapis.com"),
        _ => format!("{region}-aiplatform.googleapis.com"),
    }
}

#[derive(Debug)]
enum Account {
    /// A service account, with the text of its key file.
    Service(Key),
    Machine,
    /// A person's account or a federated one, whose tokens `gcloud` prints.
    Other(KeyHeader),
    /// No account was found, for this reason.
    Missing(String),
}

struct OAuth {
    account: Account,
    quota_project: Option<HeaderValue>,
    tokens: OnceCell<Box<dyn TokenProvider>>,
}

impl OAuth {
    async fn token(&self) -> Result<Key, gcp_auth::Error> {
        let find = || async {
            Ok::<Box<dyn TokenProvider>, gcp_auth::Error>(match &self.account {
                Account::Service(file) => Box::new(CustomServiceAccount::from_json(file.expose())?),
                _ => Box::new(MetadataServiceAccount::new().await?),
            })
        };
        Ok(Key::new(self.tokens.get_or_try_init(find).await?.token(&[SCOPE]).await?.as_str()))
    }
}

#[async_trait]
impl Credentials for OAuth {
    async fn authorize(&self, request: &mut Request) -> Result<(), ModelError> {
        if let Some(project) = &self.quota_project {
            request.headers_mut().insert("x-goog-user-project", project.clone());
        }
        let failed = |why: &str| ModelError::new(ErrorKind::BadKey, format!("no token could be had ({why})"));
        let token = match &self.account {
            Account::Other(command) => return command.authorize(request).await,
            Account::Missing(why) => return Err(failed(why)),
            Account::Service(_) | Account::Machine => tokio::time::timeout(TOKEN_TIMEOUT, self.token()).await,
        };
        let token = token.map_err(|_| failed("no answer came"))?.map_err(|error| failed(&root_cause(&error)))?;
        KeyHeader { header: AUTHORIZATION, source: KeySource::Given(token) }.authorize(request).await
    }

    async fn renew(&self) -> bool {
        matches!(&self.account, Account::Other(command) if command.renew().await)
    }
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth").field("account", &self.account).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_single_region_is_a_prefix_of_the_host() {
        assert_eq!(host("global"), "aiplatform.googleapis.com");
        assert_eq!(host("europe-west1"), "europe-west1-aiplatform.googleapis.com");
    }
}
