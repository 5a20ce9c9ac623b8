//! The ways in which one model's id is spelt.

/// `id` without the date or version that pins it, such as `-20251001`, `-2025-08-07` or `@20251001`.
pub(super) fn undated(id: &str) -> &str {
    let has_shape = |tail: &str, shape: &str| {
        tail.chars().zip(shape.chars()).all(|(c, wanted)| if wanted == '#' { c.is_ascii_digit() } else { c == wanted })
    };
    let cut = |shape: &str| {
        let (family, tail) = id.split_at_checked(id.len().checked_sub(shape.len())?)?;
        has_shape(tail, shape).then_some(family)
    };
    ["-20######", "@20######", "-20##-##-##", "@default"].into_iter().find_map(cut).unwrap_or(id)
}

/// `id` without what a gateway or Bedrock puts around a maker's own.
pub(super) fn makers_own_id(id: &str) -> &str {
    let id = id.rsplit('/').next().unwrap_or(id);
    let id = ["anthropic.", "openai."].iter().find_map(|maker| id.split_once(maker)).map_or(id, |(_, rest)| rest);
    ["-v1:0", "-v1"].iter().find_map(|version| id.strip_suffix(version)).unwrap_or(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_date_is_taken_off() {
        for id in ["m-4-5", "m-4-5-20251001", "m-4-5@20251001", "m-4-5-2025-08-07", "m-4-5@default"] {
            assert_eq!(undated(id), "m-4-5");
        }
        for id in ["m-2508", "m-20b", "世界世界世界", ""] {
            assert_eq!(undated(id), id);
        }
    }
}
