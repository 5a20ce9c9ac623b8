//! Telling a repository's tests from its code, and putting the tests back for grading.

mod change;
pub(crate) mod inline_tests;
mod restore;

pub(crate) use change::{Edit, SplitChange};
pub(crate) use restore::restore_tests;
pub(crate) use zizou_agent::tools::file_role::{FileRole, RUNNER_FOLDERS, TEST_SETTINGS, is_code, is_named_as_test};
