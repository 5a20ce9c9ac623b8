//! Which session to open, and on which model.

use std::path::Path;

use zizou_providers::{Effort, ModelName, SetupError};

use crate::agent::BuildError;
use crate::log::{ArchiveError, SavedSession, saved_sessions};
use crate::settings::Settings;

/// What a front end asks of [`Host::open`](super::Host::open). The default is a new session.
#[derive(Clone, Debug, Default)]
pub struct Opening {
    /// The session to go on with.
    pub resume: Option<Resume>,
    /// Whether it goes on in a copy of that session, which is left as it is.
    pub forks: bool,
    /// The model that the user has named for this very session.
    pub model: ModelChoice,
    /// Whether plans, edits and sandboxed commands are approved without asking.
    pub unattended: bool,
}

/// A saved session of the workspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resume {
    /// The one that was used last.
    Latest,
    /// The one with this id.
    Id(String),
}

/// A change of model. What it leaves out stays as it was.
#[derive(Clone, Debug, Default)]
pub struct ModelChoice {
    /// The model.
    pub name: Option<ModelName>,
    /// The ladder, unless this is empty.
    pub ladder: Vec<ModelName>,
    /// The provider.
    pub provider: Option<String>,
    /// Which of the provider's models to pick.
    pub effort: Option<Effort>,
}

/// A session could not be opened.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum OpenError {
    #[error("this folder has no session to continue; leave out --continue to start one")]
    NoSession,
    #[error(transparent)]
    Model(#[from] SetupError),
    #[error(transparent)]
    Session(#[from] BuildError),
}

impl Opening {
    /// Sets the model in `settings`, and returns the session to go on with.
    ///
    /// A conversation stays with its model unless the user names another for it, so that one held with a local
    /// model is never sent to a hosted one unasked.
    pub async fn choose_model(
        &self,
        workspace: &Path,
        settings: &mut Settings,
    ) -> Result<Option<SavedSession>, OpenError> {
        let saved = self.resume.as_ref().map(|resume| resume.find(workspace, settings)).transpose()?;
        if let Some(ladder) = saved.as_ref().map(SavedSession::ladder).filter(|ladder| !ladder.is_empty()) {
            settings.set_ladder(ladder);
        }
        self.model.apply(settings).await?;
        Ok(saved)
    }
}

impl Resume {
    pub(super) fn find(&self, workspace: &Path, settings: &Settings) -> Result<SavedSession, OpenError> {
        let mut sessions = saved_sessions(workspace, &settings.state_folder).into_iter();
        match self {
            Self::Latest => sessions.next().ok_or(OpenError::NoSession),
            Self::Id(id) => {
                let unknown = || BuildError::from(ArchiveError::Unknown(id.clone())).into();
                sessions.find(|saved| saved.id == *id).ok_or_else(unknown)
            }
        }
    }
}

impl ModelChoice {
    /// Makes the change in `settings`.
    pub async fn apply(&self, settings: &mut Settings) -> Result<(), SetupError> {
        if let Some(name) = &self.name {
            settings.set_ladder(vec![name.clone()]);
        }
        if !self.ladder.is_empty() {
            settings.set_ladder(self.ladder.clone());
        }
        if self.provider.is_some() || self.effort.is_some() {
            settings.choose(self.provider.as_deref(), self.effort).await?;
            settings.ladder.clear();
        }
        Ok(())
    }
}
