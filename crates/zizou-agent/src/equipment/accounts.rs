//! What each part of a set-up has cost in this project, and how often it was used.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::mem;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use zizou_journal::{private_folder, project_id, save_atomically};
use zizou_ledger::{Cost, Decimal, Stage, Tokens};
use zizou_providers::ModelInfo;
use zizou_tools::{Access, Output};

use crate::cache::billing_date;
use crate::call::{Call, CallStatus};
use crate::dispatch::{Advice, Hook, HookContext, Moment};
use crate::event::Event;
use crate::setup::Kind;

const FORMAT: u32 = 1;

/// The tokens that each part adds to a request, by its id.
pub(crate) type Weights = BTreeMap<String, u64>;

pub(crate) struct Accounts {
    /// Without a file, nothing is kept.
    path: Option<PathBuf>,
    /// The uses that are not yet in it.
    uses: Mutex<BTreeMap<String, u64>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Account {
    /// How many requests have carried the part.
    pub(crate) requests: u64,
    /// What its tokens in those came to.
    pub(crate) cost: Cost,
    pub(crate) uses: u64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    format: u32,
    parts: BTreeMap<String, Account>,
}

impl Account {
    fn add(&mut self, requests: u64, cost: Cost) {
        self.cost = if self.requests == 0 { cost } else { self.cost.plus(cost) };
        self.requests += requests;
    }
}

impl Accounts {
    pub(crate) fn new(state: Option<&Path>, workspace: &Path) -> Self {
        let path = state.map(|state| state.join("setup").join(format!("{}.json", project_id(state, workspace))));
        Self { path, uses: Mutex::default() }
    }

    pub(crate) fn are_kept(&self) -> bool {
        self.path.is_some()
    }

    pub(super) fn count(&self, id: String) {
        *self.uses.lock().entry(id).or_default() += 1;
    }

    /// Every account, by its part's id.
    pub(crate) fn all(&self) -> io::Result<BTreeMap<String, Account>> {
        let Some(path) = &self.path else { return Ok(BTreeMap::new()) };
        let stored: Stored = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Stored::default(),
            bytes => {
                serde_json::from_slice(&bytes?).map_err(|error| unreadable(path, &format!("{error}; delete it")))?
            }
        };
        if stored.format > FORMAT {
            return Err(unreadable(path, "it was written by a newer Zizou; upgrade to read it"));
        }
        Ok(stored.parts)
    }

    /// Enters the uses so far, and charges each part for the requests among `events` that carried it.
    /// `models` are those whose prices are known.
    pub(crate) fn enter(&self, events: &[Event], weights: &Weights, models: &[&ModelInfo]) -> io::Result<()> {
        let uses = mem::take(&mut *self.uses.lock());
        let mut per_token = Account::default();
        for event in events {
            if let Event::Usage { call, task: None } = event
                && matches!(call.stage, Stage::Build | Stage::Plan)
            {
                per_token.add(1, cost_of_a_first_token(call, models));
            }
        }
        let Some(path) = self.path.as_ref().filter(|_| per_token.requests > 0 || !uses.is_empty()) else {
            return Ok(());
        };

        let folder = path.parent().unwrap_or(path);
        private_folder(folder)?;
        // Another Zizou may end a turn at the same moment. Some network file systems have no locks.
        let lock = File::open(folder)?;
        let _ = lock.lock();
        let mut parts = self.all()?;
        for (id, tokens) in weights.iter().filter(|(_, tokens)| **tokens > 0 && per_token.requests > 0) {
            parts.entry(id.clone()).or_default().add(per_token.requests, times(per_token.cost, *tokens));
        }
        for (id, count) in uses {
            parts.entry(id).or_default().uses += count;
        }
        save_atomically(path, &serde_json::to_vec(&Stored { format: FORMAT, parts })?)
    }
}

fn unreadable(path: &Path, problem: &str) -> io::Error {
    io::Error::other(format!("{}: {problem}", path.display()))
}

/// The price of one token of the set-up in `call`. The set-up is at the start of the prompt, so it is billed as a cache
/// read if the call had any, and else as a cache write if it had any.
fn cost_of_a_first_token(call: &zizou_ledger::Call, models: &[&ModelInfo]) -> Cost {
    let token = match call.tokens {
        _ if call.cost == Cost::FREE => return Cost::FREE,
        Tokens { cache_read: 1.., .. } => Tokens::default().with_cache_read(1),
        Tokens { cache_write: 1.., .. } => Tokens::default().with_cache_write(1),
        _ => Tokens::new(1, 0),
    };
    let tariff = models.iter().find(|model| model.id == call.model).and_then(|model| model.tariff.as_ref());
    let date = billing_date(call.at);
    tariff.map_or(Cost::Unknown, |tariff| Cost::Exact(tariff.price(date, call.tokens.prompt()).of(token)))
}

fn times(cost: Cost, count: u64) -> Cost {
    match cost {
        Cost::Exact(usd) => Cost::Exact(usd.saturating_mul(Decimal::from(count))),
        Cost::Floor(usd) => Cost::Floor(usd.saturating_mul(Decimal::from(count))),
        Cost::Unknown => Cost::Unknown,
    }
}

/// Counts the uses of subagents and servers. Skills, commands and scripts count their own.
#[async_trait]
impl Hook for Accounts {
    async fn on_moment(&self, moment: Moment, context: &mut HookContext<'_>) -> Advice {
        if let (Moment::SubagentStart, Some(name)) = (moment, context.subagent()) {
            self.count(Kind::Agent.id(name));
        }
        Advice::default()
    }

    async fn after_call(&self, call: &Call, status: CallStatus, _: &mut Output, _: &mut HookContext<'_>) -> Advice {
        if let ([Access::Server(name), ..], CallStatus::Worked | CallStatus::Failed) = (&call.accesses[..], status) {
            self.count(Kind::Mcp.id(name));
        }
        Advice::default()
    }
}
