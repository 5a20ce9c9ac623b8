//! Tells from a command's output that its confinement stood in its way, and what to say of that.

use crate::Confinement;

const FILE_ERRORS: &[&str] =
    &["Device or resource busy", "Operation not permitted", "Permission denied", "Read-only file system"];
const NETWORK_ERRORS: &[&str] =
    &["Could not resolve", "EAI_AGAIN", "Network is unreachable", "failure in name resolution", "tunnel failed"];

/// What the model should know, if `output` shows a refusal. In a pipe, the status would not.
///
/// A refusal that names one of the `masked` files is left out: a search runs into those, and needs no more rights.
pub(super) fn explanation(output: &str, confinement: Confinement, masked: &[String]) -> Option<&'static str> {
    let names_no_masked_file =
        |line: &str| !line.split(['/', ' ', ':', '\'', '"']).any(|word| masked.iter().any(|name| name == word));
    let shows = |errors: &[&str]| {
        output.lines().any(|line| errors.iter().any(|error| line.contains(error)) && names_no_masked_file(line))
    };
    match confinement {
        Confinement::ReadOnly => output.lines().any(|line| is_file_error(line) && names_no_masked_file(line)).then_some(
            "it ran read-only, in the repository and with no network. If it needs more, and the mode allows changes, \
             run the same command again to have it approved",
        ),
        Confinement::Offline if shows(NETWORK_ERRORS) => Some("it ran in a sandbox with no network"),
        Confinement::Registries if shows(NETWORK_ERRORS) => {
            Some("it ran in a sandbox that reaches only the hosts that the user allows")
        }
        Confinement::Unconfined => None,
        _ => shows(FILE_ERRORS).then_some(
            "it ran in a sandbox, which can write only to the project and $TMPDIR, and not to git's hooks or configuration",
        ),
    }
}

/// A search may well print such words from a file, but hardly as an error message ends.
fn is_file_error(line: &str) -> bool {
    let message = line.split(" (os error").next().unwrap_or(line).trim_end_matches(')');
    FILE_ERRORS.iter().any(|error| message.strip_suffix(error).is_some_and(|start| start.ends_with([' ', '('])))
}
