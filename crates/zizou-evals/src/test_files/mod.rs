//! Telling a repository's tests from its code, and putting the tests back for grading.

pub(crate) mod inline_tests;
mod restore;
mod roles;

pub(crate) use restore::restore_tests;
pub(crate) use roles::{FileRole, RUNNER_FOLDERS, TEST_SETTINGS};
