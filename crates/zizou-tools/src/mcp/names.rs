//! Names that every provider accepts: `[A-Za-z_][A-Za-z0-9_-]{0,63}`.
#![cfg_attr(not(feature = "mcp"), allow(dead_code, reason = "only the client names tools"))]

use std::collections::HashSet;

pub(super) const MAX_CHARS: usize = 64;
/// Leaves room for the tool's own name.
const MAX_PREFIX_CHARS: usize = 40;
const MARK_CHARS: usize = 6;

/// What stands for a server in the names of its tools.
pub(super) fn prefix(server: &str) -> String {
    let mut prefix = plain(server);
    if !prefix.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
        prefix.insert(0, '_');
    }
    prefix.truncate(MAX_PREFIX_CHARS);
    prefix
}

/// `name` in plain characters, and marked if that is too long or `taken`.
pub(super) fn claim(name: &str, taken: &mut HashSet<String>) -> String {
    let mut portable = plain(name);
    if portable.is_empty() || portable.len() > MAX_CHARS || taken.contains(&portable) {
        portable = marked(&portable, name);
    }
    taken.insert(portable.clone());
    portable
}

/// Adds a hash of the `original`. Unlike a number, that stays the same when other names come and go.
pub(super) fn marked(portable: &str, original: &str) -> String {
    let room = MAX_CHARS - MARK_CHARS - 1;
    format!("{portable:.room$}_{}", &blake3::hash(original.as_bytes()).to_hex()[..MARK_CHARS])
}

fn plain(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_is_changed_no_more_than_it_must_be() {
        assert_eq!(["git-hub", "1password", "my server"].map(prefix), ["git-hub", "_1password", "my_server"]);
        assert_eq!(claim("notes__take.note", &mut HashSet::new()), "notes__take_note");
    }

    proptest! {
        #[test]
        fn any_names_come_out_portable_and_distinct(
            server in "\\PC{0,80}",
            tools in prop::collection::hash_set("(x{70})?[a. é]{0,3}", 1..20),
        ) {
            let portable = regex::Regex::new("^[A-Za-z_][A-Za-z0-9_-]{0,63}$").unwrap();
            let mut taken = HashSet::new();
            for tool in &tools {
                let name = claim(&format!("{}__{tool}", prefix(&server)), &mut taken);
                prop_assert!(portable.is_match(&name), "{name}");
            }
            prop_assert_eq!(taken.len(), tools.len());
        }
    }
}
