//! What the user has allowed.

use crate::{Network, Rule};

#[derive(Clone, Debug, Default)]
pub(super) struct Grants {
    pub(super) rules: Vec<Rule>,
    pub(super) unattended: bool,
    pub(super) network: Network,
}
