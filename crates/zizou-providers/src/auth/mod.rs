//! How a request is authorised: with a key in a header, or a cloud's own credentials.

#[cfg(feature = "clouds")]
mod aws;
mod command;
#[cfg(feature = "clouds")]
mod google;

use std::fmt::Debug;
use std::sync::Arc;

use async_trait::async_trait;
use reqwest::Request;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use serde::Deserialize;

pub(crate) use command::KeyCommand;

use crate::environment::Environment;
use crate::{ErrorKind, Key, ModelError, SetupError};

#[async_trait]
pub(crate) trait Credentials: Debug + Send + Sync {
    /// Adds the credentials to `request`.
    async fn authorize(&self, request: &mut Request) -> Result<(), ModelError>;

    /// Called when the server has refused the credentials. Says whether fresh ones can be had.
    async fn renew(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Access {
    pub(crate) credentials: Option<Arc<dyn Credentials>>,
    /// Values for the placeholders in the address, such as the region.
    pub(crate) settings: Vec<(String, String)>,
}

#[derive(Debug)]
pub(crate) struct KeyHeader {
    pub(crate) header: HeaderName,
    pub(crate) source: KeySource,
}

#[derive(Debug)]
pub(crate) enum KeySource {
    Given(Key),
    Command(Arc<KeyCommand>, Environment),
}

impl KeySource {
    async fn key(&self) -> Result<Key, ModelError> {
        match self {
            Self::Given(key) => Ok(key.clone()),
            Self::Command(command, environment) => command.key(environment).await,
        }
    }
}

#[async_trait]
impl Credentials for KeyHeader {
    async fn authorize(&self, request: &mut Request) -> Result<(), ModelError> {
        let key = self.source.key().await?;
        let scheme = if self.header == AUTHORIZATION { "Bearer " } else { "" };
        let mut value = HeaderValue::try_from(format!("{scheme}{}", key.expose()))
            .map_err(|_| ModelError::new(ErrorKind::BadKey, "the key holds characters that no key has"))?;
        value.set_sensitive(true);
        request.headers_mut().insert(&self.header, value);
        Ok(())
    }

    async fn renew(&self) -> bool {
        match &self.source {
            KeySource::Given(_) => false,
            KeySource::Command(command, environment) => command.renew(environment).await,
        }
    }
}

/// A cloud whose own credentials stand in for a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Cloud {
    Aws,
    Google,
}

impl Cloud {
    /// The environment variables that this cloud's usual set-ups read.
    pub(crate) fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Aws => &[
                "AWS_ACCESS_KEY_ID",
                "AWS_SECRET_ACCESS_KEY",
                "AWS_SESSION_TOKEN",
                "AWS_PROFILE",
                "AWS_REGION",
                "AWS_DEFAULT_REGION",
                "AWS_EC2_METADATA_DISABLED",
            ],
            Self::Google => {
                &["GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "NO_GCE_CHECK"]
            }
        }
    }

    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::Aws => "Run `aws sso login`, or set AWS_PROFILE, AWS_ACCESS_KEY_ID or AWS_BEARER_TOKEN_BEDROCK.",
            Self::Google => "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.",
        }
    }

    #[cfg(feature = "clouds")]
    pub(crate) fn access(self, provider: &str, service: &str, environment: &Environment) -> Result<Access, SetupError> {
        let access = match self {
            Self::Aws => aws::access(service, environment),
            Self::Google => google::access(environment),
        };
        access.map_err(|setting| SetupError::NoSetting { provider: provider.to_owned(), setting: setting.to_owned() })
    }

    #[cfg(not(feature = "clouds"))]
    pub(crate) fn access(self, provider: &str, _: &str, _: &Environment) -> Result<Access, SetupError> {
        Err(ModelError::new(ErrorKind::Rejected, format!("{provider} needs a build with the feature `clouds`")).into())
    }
}

#[cfg(feature = "clouds")]
fn read_small_file(path: &str) -> std::io::Result<String> {
    const MAX_BYTES: u64 = 1 << 20;
    let found = std::fs::metadata(path)?;
    if !found.is_file() || found.len() > MAX_BYTES {
        return Err(std::io::Error::other("it is not a regular file of at most 1 MiB"));
    }
    Ok(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}').to_owned())
}
