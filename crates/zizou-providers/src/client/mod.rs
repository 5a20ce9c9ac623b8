//! Every model call goes through here, for the spend cap, retries, the output window and the ledger.

mod meter;
mod retry;
mod window;

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use zizou_ledger::{Cost, Ledger};

use meter::Meter;
use window::{Sizing, WindowHistory};

use crate::progress::{Observer, Progress};
use crate::{
    CallError, Delta, ErrorKind, Message, Model, ModelError, ModelInfo, Reply, Request, Sender, Tier, Uncappable,
    Window,
};

const BE_BRIEF: &str = "Do a smaller part of the work in each reply.";
const FIT_THE_SCHEMAS: &str = "Call only the tools on offer, with arguments that match their schemas.";

/// Calls models, and counts every call.
#[derive(Debug)]
pub struct Client {
    ledger: Ledger,
    models: Mutex<HashMap<String, Learned>>,
}

/// What a session has found out about one model.
#[derive(Clone, Copy, Debug, Default)]
struct Learned {
    window: WindowHistory,
    /// Its server answered without saying what that used or cost.
    is_unmetered: bool,
}

/// A whole reply, which may be cut off.
struct Attempt {
    reply: Reply,
    reasoned: bool,
}

impl Client {
    /// A client that records in `ledger` and honours its cap.
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, models: Mutex::default() }
    }

    /// Refuses a model whose spend the ledger's cap could not see.
    pub fn check_priced(&self, info: &ModelInfo) -> Result<(), Uncappable> {
        match (self.ledger.cap(), &info.tariff) {
            (Some(_), None) if !info.reports_cost => Err(Uncappable::Unpriced(info.id.clone())),
            (Some(_), _) if self.learn(info, |_| {}).is_unmetered => Err(Uncappable::Unmetered(info.id.clone())),
            _ => Ok(()),
        }
    }

    /// Gets a whole reply. Dropping the future cancels the call, and still records what it used.
    pub async fn call(
        &self,
        model: &dyn Model,
        request: Request<'_>,
        observe: &mut Observer<'_>,
    ) -> Result<Reply, CallError> {
        match model.protocol() {
            Some(protocol) => protocol.converse(request, &mut Metered { client: self, observe }).await,
            None => self.send(model, request, observe).await,
        }
    }

    /// Sends one request until it is answered or its retries run out.
    async fn send(
        &self,
        model: &dyn Model,
        request: Request<'_>,
        observe: &mut Observer<'_>,
    ) -> Result<Reply, CallError> {
        let info = model.info();
        self.check_priced(info)?;
        let mut sizing = Sizing::new(info, &request, self.learn(info, |_| {}).window);
        let mut messages = Cow::Borrowed(request.messages);
        let mut retries = 0;
        let mut was_told_to_be_brief = false;
        let mut reply = loop {
            self.ledger.check_cap()?;
            let window = sizing.tokens();
            let sized = Request { window: Window::Fixed(window), messages: &messages, ..request };
            let (reason, wait) = match self.attempt(model, &sized, observe).await {
                Ok(Attempt { reply, reasoned }) if reply.truncated && sizing.widen(reasoned) => {
                    let wider = sizing.tokens();
                    (format!("the reply was cut off at {window} tokens; asking again with {wider}"), Duration::ZERO)
                }
                Ok(Attempt { reply, .. }) if reply.truncated && matches!(request.window, Window::Growing(_)) => {
                    let error = sizing.too_long();
                    // A local model would only spend minutes on another reply that never ends.
                    if error.kind != ErrorKind::Truncated || info.tier == Tier::Local || was_told_to_be_brief {
                        return Err(error.into());
                    }
                    was_told_to_be_brief = true;
                    messages = with_correction(request.messages, "it was too long", BE_BRIEF).into();
                    (format!("the reply did not fit {window} tokens; asking for a shorter one"), Duration::ZERO)
                }
                Ok(Attempt { reply, .. }) => break reply,
                Err(error) if sizing.shrink(&error) => {
                    let smaller = sizing.tokens();
                    (format!("a window of {window} tokens was refused; asking again with {smaller}"), Duration::ZERO)
                }
                Err(error) => {
                    let Some(wait) = retry::wait(&error, retries) else {
                        return Err(retry::given_up(sizing.refused(error)).into());
                    };
                    retries += 1;
                    if error.kind == ErrorKind::MalformedCall {
                        messages = with_correction(request.messages, &error.message, FIT_THE_SCHEMAS).into();
                    }
                    (error.message, wait)
                }
            };
            observe(Progress::Retrying { reason: &reason, wait });
            tokio::time::sleep(wait).await;
        };
        self.learn(info, |learned| learned.window = sizing.into_history());
        // The reasoning's signature covers the correction, which the caller's history lacks.
        if matches!(messages, Cow::Owned(_)) {
            reply.message.forget_reasoning();
        }
        Ok(reply)
    }

    async fn attempt(
        &self,
        model: &dyn Model,
        request: &Request<'_>,
        observe: &mut Observer<'_>,
    ) -> Result<Attempt, ModelError> {
        observe(Progress::Sending(request));
        let mut meter = Meter::new(&self.ledger, model.info(), request.stage, observe);
        let mut reasoned = false;
        let mut sink = |delta: Delta<'_>| {
            reasoned |= matches!(delta, Delta::Reasoning(_));
            meter.see(delta);
        };
        let answer = model.respond(request, &mut sink).await;
        let reply = answer.inspect_err(|error| meter.fail(error))?;
        meter.complete(&reply);
        let is_unmetered = meter.cost() == Cost::Unknown;
        self.learn(model.info(), |learned| learned.is_unmetered = is_unmetered);
        Ok(Attempt { reply, reasoned })
    }

    fn learn(&self, info: &ModelInfo, update: impl FnOnce(&mut Learned)) -> Learned {
        let mut models = self.models.lock();
        let learned = models.entry(info.id.clone()).or_default();
        update(learned);
        *learned
    }
}

/// The same request would draw the same mistake, so the model is told of it.
fn with_correction(messages: &[Message], fault: &str, advice: &str) -> Vec<Message> {
    let correction = format!("Your last reply was discarded, and nothing ran: {fault}\nReply again. {advice}");
    messages.iter().cloned().chain([Message::user(correction)]).collect()
}

/// Passes each request of a protocol through the client.
struct Metered<'a, 'o> {
    client: &'a Client,
    observe: &'a mut Observer<'o>,
}

#[async_trait]
impl Sender for Metered<'_, '_> {
    async fn send(&mut self, model: &dyn Model, request: Request<'_>) -> Result<Reply, CallError> {
        self.client.send(model, request, self.observe).await
    }

    fn show(&mut self, delta: Delta<'_>) {
        (self.observe)(Progress::Delta(delta));
    }
}
