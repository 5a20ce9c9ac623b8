//! A tuning in words, as the terminal, Markdown and HTML all show it.

use std::fmt;

use zizou_agent::journal::printable;
use zizou_agent::ledger::{Cost, Decimal};

use super::{Choice, Tuning};
use crate::report::text::{NONE, aligned, counted, percent, percent_range, points, points_range};
use crate::statistics::Paired;

/// With more options than three models make, the table leaves out the ladders that others beat.
const SHORT_TABLE: usize = 7;

fn name(models: &[String]) -> String {
    models.join(" → ")
}

impl Choice {
    pub(in crate::report) fn name(&self) -> String {
        name(&self.models)
    }

    pub(in crate::report) fn is_replayed(&self) -> bool {
        self.models.len() > 1
    }

    /// A replayed figure is an estimate, and is marked as one.
    fn marked(&self, figure: impl fmt::Display) -> String {
        format!("{}{figure}", if self.is_replayed() { "~" } else { "" })
    }

    fn doubt_about_cost(&self) -> Option<String> {
        let name = self.name();
        match self.cost_per_task {
            Cost::Exact(_) => None,
            Cost::Floor(_) => Some(format!(
                "The cost of {name} is a floor, since some of its calls were cut off or could not be priced."
            )),
            Cost::Unknown => Some(format!("The cost of {name} is not known; give it a price in models.toml.")),
        }
    }

    fn cost_text(&self) -> String {
        if self.price() < Decimal::MAX { self.marked(self.cost_per_task) } else { self.cost_per_task.to_string() }
    }
}

impl Tuning {
    fn is_best_single(&self, option: &Choice) -> bool {
        option.models == std::slice::from_ref(&self.best_single)
    }

    pub(in crate::report) fn is_shown(&self, option: &Choice) -> bool {
        let matters = option.on_frontier || option.models == self.recommended;
        matters || !option.is_replayed() || self.options.len() <= SHORT_TABLE
    }

    fn shown(&self) -> impl Iterator<Item = &Choice> {
        self.options.iter().filter(|option| self.is_shown(option))
    }

    /// The heading, and a row for each option that is shown.
    pub(in crate::report) fn table(&self) -> Vec<Vec<String>> {
        let heading = ["option", "pass", "95% interval", "$/task", "catch", "points vs best", "note"];
        let cells = |option: &Choice| {
            let against = format!("{} ({})", points(option.difference), points_range(option.difference_interval));
            let note = match option {
                _ if option.models == self.recommended => "recommended",
                _ if self.perhaps_lucky.contains(&option.models) => "may be luck",
                Choice { on_frontier: true, .. } => "frontier",
                _ => "",
            };
            vec![
                option.name(),
                option.marked(percent(option.pass_rate)),
                percent_range(option.interval),
                option.cost_text(),
                option.catch_rate.map_or(NONE.to_owned(), percent),
                if self.is_best_single(option) { "best".to_owned() } else { against },
                note.to_owned(),
            ]
        };
        [heading.map(str::to_owned).to_vec()].into_iter().chain(self.shown().map(cells)).collect()
    }

    /// The conclusion, and what a reader of the table must also know.
    pub(in crate::report) fn remarks(&self) -> Vec<String> {
        let tasks = counted(self.tasks, "task");
        let mut remarks = vec![format!("Single models were run on {tasks}. Ladders (~) are replayed from those runs.")];
        let left_out = self.options.len() - self.shown().count();
        if left_out > 0 {
            remarks.push(format!("The table leaves out {} off the frontier.", counted(left_out, "ladder")));
        }
        let best = self.options.iter().find(|option| self.is_best_single(option));
        match self.option(&self.recommended).zip(best) {
            None => remarks.push("No model passed a task, so nothing is recommended.".to_owned()),
            Some((chosen, best)) if chosen.models == best.models => remarks.extend(self.declined(best)),
            Some((chosen, best)) => remarks.extend([saving(chosen, best), self.certainty(chosen)]),
        }
        remarks.extend(best.and_then(|best| self.doubt_about(best)));
        if let Some(lucky) = self.perhaps_lucky.first() {
            remarks.push(format!(
                "{} is cheaper and was within {}, but among so many options that may be luck.",
                name(lucky),
                self.margin()
            ));
        }
        let singles = || self.options.iter().filter(|option| !option.is_replayed());
        remarks.extend(singles().filter_map(Choice::doubt_about_cost));
        if singles().all(|option| option.price().is_zero()) {
            remarks
                .push("These models cost nothing, so there is nothing to save. models.toml can price them.".to_owned());
        }
        remarks
    }

    fn margin(&self) -> String {
        let points = (self.max_loss * 1e4).round() / 1e2;
        format!("{points} point{}", if points == 1.0 { "" } else { "s" })
    }

    fn declined(&self, best: &Choice) -> Vec<String> {
        let margin = self.margin();
        let cheaper: Vec<_> = self.options.iter().filter(|option| option.is_cheaper_than(best)).collect();
        let reason = if cheaper.is_empty() {
            "No model passed more, and nothing is known to cost less.".to_owned()
        } else {
            format!("Nothing cheaper holds up within {margin}.")
        };
        let mut remarks = vec![format!("Recommended: {} alone. {reason}", best.name())];
        if cheaper.iter().any(|option| option.difference_interval[1] > -self.max_loss) {
            let needed = Paired::of(&[0.0]).tasks_to_prove(self.max_loss, cheaper.len());
            let needed = needed.filter(|needed| *needed as usize > self.tasks);
            let needed =
                needed.map(|tasks| format!(" Even one that matched it on every task would take {tasks} to prove."));
            remarks
                .push(format!("There are too few tasks to rule a cheaper option out.{}", needed.unwrap_or_default()));
        }
        remarks
    }

    /// Everything is measured against the best model, which may itself have won by luck.
    fn doubt_about(&self, best: &Choice) -> Option<String> {
        let dearer = self.options.iter().filter(|option| !option.is_replayed() && best.is_cheaper_than(option));
        let rival = dearer.max_by(|a, b| a.difference_interval[1].total_cmp(&b.difference_interval[1]))?;
        let lead = rival.difference_interval[1];
        (lead > self.max_loss).then(|| {
            format!(
                "There are too few tasks to know that {} is the best model: {} could be {:.0} points better.",
                best.name(),
                rival.name(),
                lead * 100.0
            )
        })
    }

    fn certainty(&self, chosen: &Choice) -> String {
        let margin = self.margin();
        if self.proven {
            return format!("These tasks show that it gives up less than {margin}.");
        }
        let worst = -chosen.difference_interval[0] * 100.0;
        let needed = match self.tasks_to_prove {
            Some(tasks) => format!("About {tasks} tasks that went like these would prove it within {margin}."),
            None => format!("It is so near the limit of {margin} that no number of tasks like these would prove it."),
        };
        format!("There are too few tasks to know: it could be {worst:.0} points worse. {needed}")
    }
}

fn saving(chosen: &Choice, best: &Choice) -> String {
    let share = f64::try_from(chosen.price() / best.cost_per_task.usd().unwrap_or(Decimal::MAX)).unwrap_or(1.0);
    format!(
        "Recommended: {}. It passes {} at {} a task, which is {} of the cost of {} ({} at {}).",
        chosen.name(),
        chosen.marked(percent(chosen.pass_rate)),
        chosen.cost_text(),
        percent(share),
        best.name(),
        percent(best.pass_rate),
        best.cost_text(),
    )
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&format!("{}\n{}", aligned(&self.table()), self.remarks().join("\n"))))
    }
}
