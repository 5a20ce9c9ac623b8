//! An amount of money that says how well it is known.

use std::fmt;

use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};

/// A cost in US dollars.
///
/// It serialises as `{"kind": "exact" | "floor" | "unknown", "usd": "0.0016" | null}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub enum Cost {
    /// Every call was priced.
    Exact(Decimal),
    /// Some spend could not be priced, so the bill is at least this.
    Floor(Decimal),
    /// Nothing could be priced.
    Unknown,
}

impl Cost {
    /// Exactly nothing.
    pub const FREE: Self = Self::Exact(Decimal::ZERO);

    /// The known part of the cost.
    pub fn usd(self) -> Option<Decimal> {
        match self {
            Self::Exact(usd) | Self::Floor(usd) => Some(usd),
            Self::Unknown => None,
        }
    }

    /// The sum of two costs, exact only if both are.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Exact(a), Self::Exact(b)) => Self::Exact(a.saturating_add(b)),
            (Self::Unknown, Self::Unknown) => Self::Unknown,
            (a, b) => Self::Floor(a.usd().unwrap_or_default().saturating_add(b.usd().unwrap_or_default())),
        }
    }

    /// An even share of the cost, or `None` if there is nothing to share it among.
    pub fn per(self, count: usize) -> Option<Self> {
        let share = |usd: Decimal| (usd / Decimal::from(count)).round_dp(10);
        (count > 0).then(|| match self {
            Self::Exact(usd) => Self::Exact(share(usd)),
            Self::Floor(usd) => Self::Floor(share(usd)),
            Self::Unknown => Self::Unknown,
        })
    }
}

impl Default for Cost {
    fn default() -> Self {
        Self::FREE
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A floor rounds down, so that it stays a floor.
        f.pad(&match *self {
            Self::Exact(usd) => dollars(usd, RoundingStrategy::MidpointAwayFromZero),
            Self::Floor(usd) => format!(">{}", dollars(usd, RoundingStrategy::ToZero)),
            Self::Unknown => "unknown".to_owned(),
        })
    }
}

fn dollars(usd: Decimal, rounding: RoundingStrategy) -> String {
    let places = match usd {
        _ if usd.is_zero() => 0,
        _ if usd < Decimal::new(1, 4) => 6,
        _ if usd < Decimal::TEN => 4,
        _ => 2,
    };
    format!("${:.*}", places as usize, usd.round_dp_with_strategy(places, rounding))
}

#[derive(Serialize, Deserialize)]
struct Stored {
    kind: Kind,
    usd: Option<Decimal>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Exact,
    Floor,
    Unknown,
}

impl From<Cost> for Stored {
    fn from(cost: Cost) -> Self {
        let kind = match cost {
            Cost::Exact(_) => Kind::Exact,
            Cost::Floor(_) => Kind::Floor,
            Cost::Unknown => Kind::Unknown,
        };
        Self { kind, usd: cost.usd().map(|usd| usd.normalize()) }
    }
}

impl TryFrom<Stored> for Cost {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        match (stored.kind, stored.usd) {
            (Kind::Exact, Some(usd)) => Ok(Self::Exact(usd)),
            (Kind::Floor, Some(usd)) => Ok(Self::Floor(usd)),
            (Kind::Unknown, _) => Ok(Self::Unknown),
            (_, None) => Err("a known cost needs `usd`"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usd(text: &str) -> Decimal {
        text.parse().unwrap()
    }

    #[test]
    fn free_unknown_and_partly_priced_are_different() {
        assert_eq!(Cost::FREE.to_string(), "$0");
        assert_eq!(Cost::Unknown.plus(Cost::Unknown).to_string(), "unknown");
        assert_eq!(Cost::Unknown.plus(Cost::Exact(usd("0.04129"))).to_string(), ">$0.0412");
    }

    #[test]
    fn a_tiny_cost_is_not_shown_as_zero() {
        assert_eq!(Cost::Exact(usd("0.00002")).to_string(), "$0.000020");
    }

    #[test]
    fn json_keeps_every_digit() {
        let cost = Cost::Exact(usd("0.000123456700"));
        let json = serde_json::to_string(&cost).unwrap();
        assert_eq!(json, r#"{"kind":"exact","usd":"0.0001234567"}"#);
        assert_eq!(serde_json::from_str::<Cost>(&json).unwrap(), cost);
        assert_eq!(serde_json::to_string(&Cost::Unknown).unwrap(), r#"{"kind":"unknown","usd":null}"#);
    }

    #[test]
    fn nothing_is_shared_among_none() {
        assert_eq!(Cost::Floor(usd("0.3")).per(3), Some(Cost::Floor(usd("0.1"))));
        assert_eq!(Cost::FREE.per(0), None);
    }
}
