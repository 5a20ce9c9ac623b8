//! The one door to the models: cap, retries, the output window and the ledger.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use zizou_ledger::{Cost, Ledger};

use crate::meter::Meter;
use crate::progress::{Observer, Progress};
use crate::{CallError, Delta, ErrorKind, Model, ModelError, ModelInfo, Reply, Request, Sender, Uncappable, Window};

const MAX_RETRIES: u32 = 5;
/// A server that is down, or a model that fumbles a call, rarely recovers on a third try.
const MAX_RETRIES_WITHOUT_HOPE: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_HINT: Duration = Duration::from_secs(120);
const WIDENING: u64 = 8;
const SMALLEST_WINDOW: u64 = 256;

/// Calls models, and counts every call.
#[derive(Debug)]
pub struct Client {
    ledger: Ledger,
    windows: Mutex<HashMap<String, Learned>>,
}

/// What a session has found out about one model's output window.
#[derive(Clone, Copy, Debug, Default)]
struct Learned {
    /// A reply needed at least this many tokens.
    needed: u64,
    /// The provider allows no more than this.
    allowed: Option<u64>,
    /// Its server answered without saying what that used.
    is_unmetered: bool,
}

impl Client {
    /// A client that records in `ledger` and honours its cap.
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, windows: Mutex::default() }
    }

    /// Refuses a model whose spend the ledger's cap could not see.
    pub fn check_priced(&self, info: &ModelInfo) -> Result<(), Uncappable> {
        match (self.ledger.cap(), &info.tariff) {
            (Some(_), None) => Err(Uncappable::Unpriced(info.id.clone())),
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

    /// Sends one request until it is answered, or there is no more hope.
    async fn send(
        &self,
        model: &dyn Model,
        request: Request<'_>,
        observe: &mut Observer<'_>,
    ) -> Result<Reply, CallError> {
        let info = model.info();
        self.check_priced(info)?;
        let ceiling = ceiling(info, &request);
        let allowed_before = self.learn(info, |_| {}).allowed;
        let mut retries = 0;
        loop {
            self.ledger.check_cap()?;
            let window = self.window(info, &request).min(ceiling);
            let sized = Request { window: Window::Fixed(window), ..request };
            let (reason, wait) = match self.attempt(model, &sized, observe).await {
                Ok(reply) if reply.truncated && matches!(request.window, Window::Growing(_)) => {
                    self.learn(info, |learned| learned.needed = window.saturating_mul(WIDENING));
                    let wider = self.window(info, &request).min(ceiling);
                    if wider <= window {
                        return Err(too_long(info, &request, window).into());
                    }
                    (format!("the reply was cut off at {window} tokens; asking again with {wider}"), Duration::ZERO)
                }
                Ok(reply) => return Ok(reply),
                Err(error) if error.kind == ErrorKind::WindowRefused && window / 2 >= SMALLEST_WINDOW * 2 => {
                    self.learn(info, |learned| learned.allowed = Some(window / 2));
                    (format!("an output window of {window} tokens was refused; halving it"), Duration::ZERO)
                }
                // Even a small window is refused, so it is the prompt that is too large.
                Err(error) if error.kind == ErrorKind::WindowRefused => {
                    self.learn(info, |learned| learned.allowed = allowed_before);
                    return Err(ModelError { kind: ErrorKind::ContextOverflow, ..error }.into());
                }
                Err(error) => {
                    let Some(wait) = wait_before_retry(&error, retries) else { return Err(with_hint(error).into()) };
                    retries += 1;
                    (error.message, wait)
                }
            };
            observe(Progress::Retrying { reason: &reason, wait });
            tokio::time::sleep(wait).await;
        }
    }

    async fn attempt(
        &self,
        model: &dyn Model,
        request: &Request<'_>,
        observe: &mut Observer<'_>,
    ) -> Result<Reply, ModelError> {
        observe(Progress::Sending(request));
        let mut meter = Meter::new(&self.ledger, model.info(), request.stage, observe);
        let reply = model.respond(request, &mut |delta| meter.see(delta)).await?;
        meter.complete(&reply);
        let is_unmetered = meter.cost() == Cost::Unknown;
        self.learn(model.info(), |learned| learned.is_unmetered = is_unmetered);
        Ok(reply)
    }

    fn window(&self, info: &ModelInfo, request: &Request<'_>) -> u64 {
        let learned = self.learn(info, |_| {});
        let thinking = if info.thinks { request.reasoning.room_to_think() } else { 0 };
        let wanted = match request.window {
            Window::Growing(tokens) => tokens.saturating_add(thinking).max(learned.needed),
            Window::Fixed(tokens) => tokens.saturating_add(thinking),
        };
        wanted.min(learned.allowed.unwrap_or(u64::MAX))
    }

    fn learn(&self, info: &ModelInfo, update: impl FnOnce(&mut Learned)) -> Learned {
        let mut windows = self.windows.lock();
        let learned = windows.entry(info.id.clone()).or_default();
        update(learned);
        *learned
    }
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

/// The largest window that the model has, and that fits beside the prompt.
fn ceiling(info: &ModelInfo, request: &Request<'_>) -> u64 {
    let free = info.context.saturating_sub(request.estimated_tokens());
    info.max_output.min(free.max(SMALLEST_WINDOW))
}

fn too_long(info: &ModelInfo, request: &Request<'_>, window: u64) -> ModelError {
    let prompt = request.estimated_tokens();
    if prompt > info.context / 2 && info.context.saturating_sub(prompt) < info.max_output {
        let message = format!("the conversation leaves {} only {window} tokens to reply in; start a new one", info.id);
        return ModelError::new(ErrorKind::ContextOverflow, message);
    }
    let message =
        format!("the reply of {} did not fit its largest window of {window} tokens; ask for a smaller change", info.id);
    ModelError::new(ErrorKind::Truncated, message)
}

fn wait_before_retry(error: &ModelError, retries: u32) -> Option<Duration> {
    let allowed = match error.kind {
        ErrorKind::Unreachable | ErrorKind::MalformedCall => MAX_RETRIES_WITHOUT_HOPE,
        kind if kind.is_transient() => MAX_RETRIES,
        _ => 0,
    };
    let backoff = || (FIRST_WAIT * 2u32.pow(retries)).mul_f64(0.75 + fastrand::f64() / 4.0);
    (retries < allowed).then(|| error.retry_after.unwrap_or_else(backoff)).filter(|wait| *wait <= LONGEST_HINT)
}

/// Says so, if the server asked for a wait that is too long to sit through.
fn with_hint(mut error: ModelError) -> ModelError {
    if let Some(wait) = error.retry_after.filter(|wait| *wait > LONGEST_HINT) {
        error.message += &format!(" (the server asks to wait {} minutes; try again then)", wait.as_secs().div_ceil(60));
    }
    error
}
