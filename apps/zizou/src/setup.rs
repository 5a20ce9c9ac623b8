//! `zizou setup` and `zizou trust`.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use zizou_agent::Settings;
use zizou_agent::host::{NOTHING_WAITS, SetupBill, waiting_list};

use crate::output::{say, say_json, say_table};

pub(crate) async fn bill(workspace: &Path, settings: &Settings, as_json: bool) -> Result<()> {
    let bill = SetupBill::of(workspace, settings).await?;
    if as_json {
        say_json(&bill);
    } else {
        say_table(bill.table().iter().map(|cells| cells.join("\t")));
        say(format_args!("\n{}", bill.notes().join("\n")));
    }
    Ok(())
}

pub(crate) fn trust(workspace: &Path, settings: &Settings, is_agreed: bool) -> Result<()> {
    let mut setup = settings.setup(workspace);
    let Some(list) = waiting_list(&setup) else {
        say(NOTHING_WAITS);
        return Ok(());
    };
    say(format_args!("{list}\n\nHooks and servers run with all of your rights."));
    if is_agreed || user_agrees_to_trust()? {
        setup.trust()?;
        say("These are now trusted, until they change.");
    } else {
        say("They stay off.");
    }
    Ok(())
}

pub(crate) fn revoke(workspace: &Path, settings: &Settings) -> Result<()> {
    settings.setup(workspace).distrust()?;
    say("Trust is taken back from this project, and from other agents' hooks and servers in your home folder.");
    Ok(())
}

fn user_agrees_to_trust() -> Result<bool> {
    ensure!(io::stdin().is_terminal(), "nobody is here to ask; to trust these, run `zizou trust --yes`");
    write!(io::stderr(), "Trust them? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
