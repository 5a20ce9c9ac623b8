//! Stands in for the sandbox on systems without Landlock.

use std::io;
use std::path::Path;

use super::Surroundings;
use crate::Confinement;

/// Whether commands that no person approved can be confined on this system.
pub fn sandbox_is_available() -> bool {
    false
}

#[derive(Debug)]
pub(super) enum Sandbox {}

impl Sandbox {
    pub(super) fn new(
        _confinement: Confinement,
        _folder: &Path,
        _scratch: Option<&Path>,
        _around: &Surroundings,
    ) -> io::Result<Option<Self>> {
        Ok(None)
    }

    pub(super) fn try_clone(&self) -> io::Result<Self> {
        match *self {}
    }

    pub(super) fn enter(self) -> io::Result<()> {
        match self {}
    }
}
