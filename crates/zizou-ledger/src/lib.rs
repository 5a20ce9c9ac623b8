//! What model calls used, and what they cost.
//!
//! A call's [`Tokens`] fall in four buckets that never overlap, so each token is priced once.
//! A [`Price`] turns them into a [`Cost`] in exact decimals. A cost is exact, a floor or unknown,
//! and adding costs keeps that honest: one unpriced call turns a total into a floor.
//!
//! A [`Ledger`] totals [`Call`]s by [`Stage`], enforces a spend cap, and can copy every call to a
//! [`History`] on disk.
//!
//! ```
//! use zizou_ledger::{Call, Cost, Ledger, Price, Stage, Tokens};
//!
//! let price = Price::new("2".parse()?, "10".parse()?);
//! let tokens = Tokens { input: 1_000, output: 200, ..Tokens::default() };
//!
//! let ledger = Ledger::new();
//! ledger.record(&Call::new(Stage::Build, "a:priced", tokens, Cost::Exact(price.of(tokens))))?;
//! assert_eq!(ledger.usage().cost.to_string(), "$0.0040");
//!
//! ledger.record(&Call::new(Stage::Verify, "a:unpriced", tokens, Cost::Unknown))?;
//! assert_eq!(ledger.usage().cost.to_string(), ">$0.0040");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cost;
mod history;
mod ledger;
mod price;
mod usage;

pub use cost::Cost;
pub use history::{Grouping, History, HistoryError, Spend};
pub use ledger::{CapReached, Ledger};
pub use price::{Price, Tariff};
pub use rust_decimal::Decimal;
pub use usage::{Call, Stage, Tokens, Totals, Usage, compact_count};
