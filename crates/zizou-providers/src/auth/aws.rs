//! Signature Version 4, with keys from the environment, from a profile, or from AWS's own program, which knows single
//! sign-on, roles and a machine's own credentials.

use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use aws_credential_types::Credentials as Keys;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use configparser::ini::Ini;
use jiff::{SignedDuration, Timestamp};
use reqwest::Request;
use reqwest::header::HeaderValue;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::{Access, Credentials, read_small_file};
use crate::environment::Environment;
use crate::failure::excerpt;
use crate::{ErrorKind, ModelError};

const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_mins(5);

/// The error names the setting that is missing.
pub(super) fn access(service: &str, environment: &Environment) -> Result<Access, &'static str> {
    let from_variable = environment.first(&["AWS_REGION", "AWS_DEFAULT_REGION"]).map(|(_, region)| region.to_owned());
    let region = from_variable.or_else(|| Profile::read(environment).get("region")).ok_or("AWS_REGION")?;
    let signer = SigV4 {
        service: service.to_owned(),
        region: region.clone(),
        environment: environment.clone(),
        exported: Mutex::default(),
    };
    Ok(Access { credentials: Some(Arc::new(signer)), settings: vec![("region".to_owned(), region)] })
}

#[derive(Debug)]
struct SigV4 {
    service: String,
    region: String,
    environment: Environment,
    /// What AWS's program last printed, and when that expires.
    exported: Mutex<Option<(Keys, Option<Timestamp>)>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Exported {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<Timestamp>,
}

impl SigV4 {
    /// The files are read each time, since other programs renew the keys in them.
    async fn keys(&self) -> Result<Keys, ModelError> {
        let from_variables = keys_from(|name| self.environment.get(&name.to_uppercase()).map(str::to_owned));
        let from_profile = || {
            let profile = Profile::read(&self.environment);
            // A profile that assumes a role uses its own keys only to get the role's, which AWS's program does.
            let assumes_a_role = profile.get("role_arn").is_some();
            keys_from(|name| profile.get(name)).filter(|_| !assumes_a_role)
        };
        if let Some(keys) = from_variables.or_else(from_profile) {
            return Ok(keys);
        }
        let mut exported = self.exported.lock().await;
        let is_fresh =
            |expiry: &Option<Timestamp>| expiry.is_none_or(|at| at.duration_since(Timestamp::now()) > RENEWAL_MARGIN);
        match &*exported {
            Some((keys, expiry)) if is_fresh(expiry) => Ok(keys.clone()),
            _ => Ok(exported.insert(self.export().await?).0.clone()),
        }
    }

    async fn export(&self) -> Result<(Keys, Option<Timestamp>), ModelError> {
        let failed = |why: String| {
            let problem = format!("no keys are set, and `aws configure export-credentials` gave none ({why})");
            ModelError::new(ErrorKind::BadKey, problem)
        };
        let output = self.environment.run("aws", &["configure", "export-credentials", "--format", "process"]).await;
        let output = output.map_err(|error| failed(error.to_string()))?;
        let printed: Exported = serde_json::from_slice(&output.stdout).map_err(|_| failed(excerpt(&output.stderr)))?;
        let keys = Keys::new(printed.access_key_id, printed.secret_access_key, printed.session_token, None, "aws");
        Ok((keys, printed.expiration))
    }

    fn add_signature(&self, keys: Keys, request: &mut Request) -> Result<(), Box<dyn std::error::Error>> {
        let identity = keys.into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(&self.service)
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let headers = request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let body = SignableBody::Bytes(request.body().and_then(|body| body.as_bytes()).unwrap_or_default());
        let signable = SignableRequest::new(request.method().as_str(), request.url().as_str(), headers, body)?;
        let (instructions, _) = sign(signable, &parameters.into())?.into_parts();
        for header in instructions.into_parts().0 {
            let mut value = HeaderValue::try_from(header.value())?;
            value.set_sensitive(true);
            request.headers_mut().insert(header.name(), value);
        }
        Ok(())
    }
}

#[async_trait]
impl Credentials for SigV4 {
    async fn authorize(&self, request: &mut Request) -> Result<(), ModelError> {
        let keys = self.keys().await?;
        self.add_signature(keys, request)
            .map_err(|error| ModelError::new(ErrorKind::BadKey, format!("cannot sign the request: {error}")))
    }

    async fn renew(&self) -> bool {
        self.exported.lock().await.take().is_some()
    }
}

fn keys_from(setting: impl Fn(&str) -> Option<String>) -> Option<Keys> {
    let id = setting("aws_access_key_id")?;
    Some(Keys::new(id, setting("aws_secret_access_key")?, setting("aws_session_token"), None, "settings"))
}

/// The chosen profile of `~/.aws/credentials` and `~/.aws/config`.
struct Profile {
    name: String,
    files: [Ini; 2],
}

impl Profile {
    fn read(environment: &Environment) -> Self {
        let read = |(variable, file): (&str, &str)| {
            let usual = || Some(format!("{}/.aws/{file}", environment.get("HOME")?));
            let path = environment.get(variable).map(str::to_owned).or_else(usual);
            let text = path.and_then(|path| read_small_file(&path).ok()).unwrap_or_default();
            let mut file = Ini::new_cs();
            // A file that cannot be parsed is left to AWS's program, which says what is wrong with it.
            let _ = file.read(text);
            file
        };
        let files = [("AWS_SHARED_CREDENTIALS_FILE", "credentials"), ("AWS_CONFIG_FILE", "config")].map(read);
        Self { name: environment.get("AWS_PROFILE").unwrap_or("default").to_owned(), files }
    }

    fn get(&self, key: &str) -> Option<String> {
        let sections = [self.name.clone(), format!("profile {}", self.name)];
        self.files.iter().find_map(|file| sections.iter().find_map(|section| file.get(section, key)))
    }
}
