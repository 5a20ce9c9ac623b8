//! Saving the choice of model in `config.toml`, with every other byte of the file as it was.

use std::io;
use std::path::{Path, PathBuf};

use zizou_journal::{private_folder, save_atomically};
use zizou_providers::{ModelName, TomlError, parse_toml};

use super::files::{self, UserFile};
use super::{Settings, SettingsError, real};

impl Settings {
    /// Makes `model` the one that later sessions start with. Returns the file that says so.
    pub fn save_model(&self, model: &ModelName) -> Result<PathBuf, SettingsError> {
        let path = self.config_folder.join("config.toml");
        // This refuses a file of a newer format.
        files::read::<UserFile>(&path)?;
        let text = with_model(&path, &files::text(&path)?.unwrap_or_default(), model)?;
        let save = || -> io::Result<()> {
            private_folder(&self.config_folder)?;
            // People link the file into a repository of their own.
            save_atomically(&real(&path), text.as_bytes())
        };
        save().map_err(|error| SettingsError::Io { path: path.clone(), error })?;
        Ok(path)
    }
}

fn with_model(path: &Path, whole: &str, model: &ModelName) -> Result<String, TomlError> {
    let text = whole.trim_start_matches('\u{feff}');
    let mark = &whole[..whole.len() - text.len()];
    let value = toml::Value::from(model.to_string());
    let file: UserFile = parse_toml(path, text)?;
    Ok(match file.model.map(|old| old.span()) {
        Some(old) => format!("{mark}{}{value}{}", &text[..old.start], &text[old.end..]),
        None => format!("{mark}model = {value}{}{text}", if text.contains("\r\n") { "\r\n" } else { "\n" }),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_model_changes() {
        let cases = [
            ("", "model = \"a:b\"\n"),
            ("# Mine\nmodel='x:y'  # cheap\nmode = \"ask\"", "# Mine\nmodel=\"a:b\"  # cheap\nmode = \"ask\""),
            ("\u{feff}model = \"x:y\"\r\n", "\u{feff}model = \"a:b\"\r\n"),
            ("\u{feff}[timeouts]\r\nidle = 9\r\n", "\u{feff}model = \"a:b\"\r\n[timeouts]\r\nidle = 9\r\n"),
        ];
        for (before, after) in cases {
            assert_eq!(with_model("config.toml".as_ref(), before, &ModelName::new("a", "b")).unwrap(), after);
        }
    }
}
