//! The user's own commands and skills, beside the built-in commands.

use std::path::Path;

use crate::clip;
use crate::setup::Setup;

/// The built-in commands that give way to one of the user's with the same name. Each is only a prompt, or a mode
/// that a key sets too. A cloned repository cannot take the place of any other.
const REPLACEABLE: [&str; 7] = ["ask", "auto", "build", "init", "plan", "review", "test"];

/// A command or a skill of the set-up, as help and completion list it. A session runs it as a prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnCommand {
    /// Its name, without the slash. If a built-in command has that, it is `command:NAME` or `skill:NAME`.
    pub name: String,
    /// What may follow the name.
    pub arguments: String,
    /// What it does.
    pub purpose: String,
    /// Its id and, for one of a plugin or a subfolder, its last name if that is free.
    aliases: Vec<String>,
}

impl OwnCommand {
    /// Those that the user can call, in a front end whose own commands have the names in `built_in`.
    pub fn all(setup: &Setup, built_in: &[&str]) -> Vec<Self> {
        let commands = setup.pages().filter(|(_, page)| page.is_for_user).map(|(part, page)| {
            let is_hidden = built_in.contains(&&*part.name) && !REPLACEABLE.contains(&&*part.name);
            let last_name = part.name.rsplit(':').next().filter(|last| !built_in.contains(last));
            Self {
                name: if is_hidden { part.id() } else { part.name.clone() },
                arguments: page.hint.clone(),
                purpose: clip::title(&page.description),
                aliases: last_name.map(str::to_owned).into_iter().chain([part.id()]).collect(),
            }
        });
        commands.collect()
    }

    /// Whether `line` calls it.
    pub fn is_called_by(&self, line: &str) -> bool {
        let typed = line.split_whitespace().next().and_then(|word| word.strip_prefix('/')).map(str::to_lowercase);
        typed.is_some_and(|typed| typed == self.name || self.aliases.contains(&typed))
    }
}

/// Refuses a likely typo of a command's name, so that it is not sent to a model and paid for.
pub(super) fn refuse_near_miss(typed: &str, own: &[OwnCommand], built_in: &[&str]) -> Result<(), String> {
    let own_names = own.iter().flat_map(|command| command.aliases.iter().chain([&command.name]));
    let names = own_names.map(String::as_str).chain(built_in.iter().copied());
    let slips = |known: &str| strsim::osa_distance(typed, known);
    let near = names.filter(|known| slips(known) <= (known.len() / 4).clamp(1, 3)).min_by_key(|known| slips(known));
    match near.filter(|_| !Path::new("/").join(typed).exists()) {
        Some(known) => Err(format!("there is no /{typed:.40}; did you mean /{known}?")),
        None => Ok(()),
    }
}
