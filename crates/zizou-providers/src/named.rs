//! Enums that people choose from by name, in flags, files and commands.

/// A word that names none of the choices.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{given}` is not one of: {}", .choices.join(", "))]
pub struct UnknownName {
    given: String,
    choices: Vec<&'static str>,
}

impl UnknownName {
    /// The error for `given`, where one of `choices` was wanted.
    #[doc(hidden)]
    pub fn new(given: &str, choices: impl IntoIterator<Item = &'static str>) -> Self {
        Self { given: given.to_owned(), choices: choices.into_iter().collect() }
    }
}

/// Gives a plain enum `ALL`, `name`, `Display`, serde, and parsing that ignores letter case.
///
/// The enum derives strum's `IntoStaticStr` and `VariantArray`, and `#[strum(serialize_all = "lowercase")]` spells
/// its names.
#[doc(hidden)]
#[macro_export]
macro_rules! named {
    // For an enum that does not derive from strum.
    ($type:ident { $($variant:ident => $name:literal),+ $(,)? }) => {
        $crate::named!($type, &[$(Self::$variant),+], |value| match value { $(Self::$variant => $name),+ });
    };
    ($type:ident) => {
        $crate::named!($type, <Self as ::strum::VariantArray>::VARIANTS, <&str>::from);
    };
    ($type:ident, $all:expr, $name:expr) => {
        impl $type {
            /// Every value, in order.
            pub const ALL: &'static [Self] = $all;

            /// The name used in flags, files and JSON.
            pub fn name(self) -> &'static str {
                $name(self)
            }
        }

        impl ::std::fmt::Display for $type {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl ::std::str::FromStr for $type {
            type Err = $crate::UnknownName;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let mut all = Self::ALL.iter().copied();
                all.find(|value| value.name().eq_ignore_ascii_case(text.trim()))
                    .ok_or_else(|| $crate::UnknownName::new(text, Self::ALL.iter().map(|value| value.name())))
            }
        }

        impl ::serde::Serialize for $type {
            fn serialize<S: ::serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name())
            }
        }

        impl<'de> ::serde::Deserialize<'de> for $type {
            fn deserialize<D: ::serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as ::serde::Deserialize>::deserialize(deserializer)?.parse().map_err(::serde::de::Error::custom)
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::Effort;

    #[test]
    fn names_are_lower_case_and_read_in_any_case() {
        assert_eq!(json!(Effort::ALL), json!(["fast", "balanced", "max"]));
        assert_eq!(format!("{:<5}|", Effort::Max), "max  |");
        assert_eq!(" Balanced ".parse::<Effort>().unwrap(), Effort::Balanced);
        assert_eq!(serde_json::from_value::<Effort>(json!("FAST")).unwrap(), Effort::Fast);
        assert_eq!("slow".parse::<Effort>().unwrap_err().to_string(), "`slow` is not one of: fast, balanced, max");
    }
}
