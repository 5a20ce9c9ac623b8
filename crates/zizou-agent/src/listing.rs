//! Lists of names and descriptions in a tool's description, which every request pays for.

use zizou_providers::ModelInfo;

use crate::caller::bytes_in;

/// A list takes at most one part in so many of the context window.
const SHARE: u64 = 25;
const MAX_LIST_BYTES: usize = 32_000;
/// What a line takes besides its name and its description.
const PUNCTUATION_BYTES: usize = "\n: …".len();

/// One entry of a list.
pub(crate) struct Listing {
    pub(crate) name: String,
    /// Empty if not even the name fits.
    pub(crate) line: String,
    is_cut: bool,
}

impl Listing {
    /// A line for each name and description, the latter cut to `longest` bytes. Where the list is still too long for
    /// `model`, the longest descriptions are cut further.
    pub(crate) fn fit(entries: &[(&str, &str)], longest: usize, model: &ModelInfo) -> Vec<Self> {
        let mut room = bytes_in(model, SHARE).min(MAX_LIST_BYTES);
        let names: usize = entries.iter().map(|(name, _)| name.len() + PUNCTUATION_BYTES).sum();
        let lengths = entries.iter().map(|(_, description)| description.len()).collect();
        let longest = fair_share(lengths, room.saturating_sub(names)).min(longest);

        let listing = |&(name, description): &(&str, &str)| {
            let kept = &description[..description.floor_char_boundary(longest)];
            let is_cut = kept.len() < description.len();
            let line = match kept {
                "" => format!("\n{name}"),
                _ => format!("\n{name}: {kept}{}", if is_cut { "…" } else { "" }),
            };
            let line = if line.len() <= room { line } else { String::new() };
            room -= line.len();
            Self { name: name.to_owned(), line, is_cut }
        };
        entries.iter().map(listing).collect()
    }

    /// What the model is not told, if anything.
    pub(crate) fn shortfall(&self) -> Option<&'static str> {
        match self.line.is_empty() {
            true => Some("the list that the model sees is full, so it is used only if you name it"),
            false => self.is_cut.then_some("its description is cut to fit the list that the model sees"),
        }
    }
}

/// The greatest length that these can all be cut to, so that together they fit in `room`.
fn fair_share(mut lengths: Vec<usize>, mut room: usize) -> usize {
    lengths.sort_unstable();
    for (position, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - position);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_descriptions_leave_their_room_to_long_ones() {
        assert_eq!(fair_share(vec![500, 10, 300], 210), 100);
        assert_eq!(fair_share(vec![10, 20], 30), usize::MAX);
        assert_eq!(fair_share(vec![10, 20], 0), 0);
    }
}
