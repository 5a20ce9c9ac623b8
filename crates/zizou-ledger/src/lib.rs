#![doc = include_str!("../README.md")]

mod cost;
mod history;
mod ledger;
mod price;
mod usage;

pub use cost::Cost;
pub use history::{Grouping, History, HistoryError, Spend};
pub use jiff;
pub use ledger::{CapReached, Ledger};
pub use price::{Price, Tariff};
pub use rust_decimal::Decimal;
#[doc(hidden)]
pub use usage::compact_count;
pub use usage::{Call, Stage, Tokens, Totals, Usage};
