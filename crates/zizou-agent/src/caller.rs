//! Every model call goes through here: the metered client, with its progress turned into events.

use std::sync::Arc;

use zizou_ledger::Ledger;
use zizou_providers::{CallError, Client, Delta, Model, ModelInfo, Progress, Reply, Request, Uncappable};

use crate::event::Event;
use crate::log::Log;

/// Whether the user sees a reply's text as it streams.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Streaming<'a> {
    Shown,
    /// The text is shown as the draft of this file.
    Draft(&'a str),
    Hidden,
}

#[derive(Clone)]
pub(crate) struct Caller {
    client: Arc<Client>,
    pub(crate) log: Log,
}

/// About how many bytes of text fill one `share`th of the model's context window.
pub(crate) fn bytes_in(model: &ModelInfo, share: u64) -> usize {
    usize::try_from(model.context.saturating_mul(3) / share).unwrap_or(usize::MAX)
}

impl Caller {
    pub(crate) fn new(ledger: Ledger, log: Log) -> Self {
        Self { client: Arc::new(Client::new(ledger)), log }
    }

    pub(crate) fn check_priced(&self, model: &ModelInfo) -> Result<(), Uncappable> {
        self.client.check_priced(model)
    }

    pub(crate) async fn call(
        &self,
        model: &dyn Model,
        request: Request<'_>,
        streaming: Streaming<'_>,
    ) -> Result<Reply, CallError> {
        let mut observe = |progress: Progress<'_>| {
            if let Progress::Sending(request) = progress {
                self.log.journal_request(&model.info().id, request);
            }
            if let Some(event) = event_of(progress, streaming) {
                self.log.emit(event);
            }
        };
        let reply = self.client.call(model, request, &mut observe).await?;
        if streaming != Streaming::Shown {
            self.log.journal_response(&reply.message.text);
        }
        Ok(reply)
    }
}

fn event_of(progress: Progress<'_>, streaming: Streaming<'_>) -> Option<Event> {
    Some(match progress {
        Progress::Sending(request) => Event::Calling { stage: request.stage },
        Progress::Delta(Delta::Text(text)) => match streaming {
            Streaming::Shown => Event::Text { text: text.to_owned() },
            Streaming::Draft(path) => Event::Drafting { path: path.to_owned(), text: text.to_owned() },
            Streaming::Hidden => return None,
        },
        Progress::Delta(Delta::Draft { path, text, .. }) => {
            Event::Drafting { path: path.to_owned(), text: text.to_owned() }
        }
        Progress::Delta(Delta::Reasoning(text)) => Event::Reasoning { text: text.to_owned() },
        Progress::Delta(Delta::Warning(text)) => Event::Notice { text: text.to_owned() },
        Progress::Retrying { reason, wait, .. } => {
            Event::Retrying { reason: reason.to_owned(), wait_ms: wait.as_millis() as u64 }
        }
        Progress::Recorded(call) => Event::Usage { call: call.clone(), task: None },
        _ => return None,
    })
}
