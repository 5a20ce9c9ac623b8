use fastrand::Rng;

use super::*;
use crate::report::Run;

fn cents(amount: i64) -> Cost {
    Cost::Exact(Decimal::new(amount, 2))
}

/// Each model has its cost in cents and a letter for each task: `r`ight, right but `d`oubted, wrong and `c`aught,
/// wrong and `m`issed, or `l`ost.
fn report(models: &[(&str, i64, &str)]) -> Report {
    let mut report = Report::new(models.iter().map(|(model, ..)| *model), 1);
    for (model, cost, results) in models {
        for (task, result) in results.chars().enumerate() {
            let accepted = "rm".contains(result);
            report.runs.push(Run {
                passed: "rd".contains(result),
                lost: result == 'l',
                accepted: (result != 'l').then_some(accepted),
                cost: cents(*cost),
                cost_to_handover: (!accepted).then(|| cents(*cost)),
                ..Run::new(&format!("t{task}"), model, 1)
            });
        }
    }
    report
}

fn tuning(models: &[(&str, i64, &str)]) -> Tuning {
    Tuning::of(&report(models), Tuning::DEFAULT_MAX_LOSS).unwrap()
}

fn option<'t>(tuning: &'t Tuning, name: &str) -> &'t Choice {
    tuning.options.iter().find(|option| option.name() == name).unwrap()
}

#[test]
fn a_ladder_takes_the_first_work_that_verification_accepts_and_pays_for_every_attempt() {
    let tuning = tuning(&[("dear", 100, "rrrcd"), ("cheap", 10, "rcmdc")]);
    let ladder = option(&tuning, "cheap → dear");
    assert_eq!((ladder.pass_rate, ladder.cost_per_task, ladder.catch_rate), (0.6, cents(70), Some(2.0 / 3.0)));
    assert_eq!(tuning.recommended, ["dear"]);
    assert!(tuning.to_string().contains("too few tasks to rule"), "{tuning}");
}

#[test]
fn a_lower_rung_is_charged_only_until_it_would_have_handed_over() {
    let mut report = report(&[("cheap", 10, "c"), ("dear", 100, "r")]);
    report.runs[0].cost_to_handover = Some(cents(6));
    let tuning = Tuning::of(&report, 0.0).unwrap();
    assert_eq!(
        [option(&tuning, "cheap").cost_per_task, option(&tuning, "cheap → dear").cost_per_task],
        [10, 106].map(cents)
    );
    assert!(!option(&tuning, "cheap → dear").on_frontier);
}

#[test]
fn twenty_tasks_recommend_a_ladder_and_only_hundreds_prove_it() {
    let tune = |times| tuning(&[("cheap", 10, &"rrrc".repeat(times)), ("dear", 100, &"rrrr".repeat(times))]);
    let few = tune(5);
    assert_eq!((few.recommended.join(","), few.proven), ("cheap,dear".to_owned(), false));
    let needed = few.tasks_to_prove.unwrap();
    assert!(few.to_string().contains(&format!("About {needed} tasks")), "{few}");
    assert!(tune(needed as usize / 4 + 1).proven && !tune(needed as usize / 4 - 1).proven);
}

#[test]
fn an_option_that_traded_tasks_with_the_best_model_may_be_luck() {
    let rest = "r".repeat(16);
    let cheap = format!("rrmmc{rest}");
    let tuning = tuning(&[("cheap", 10, &cheap), ("dear", 100, &format!("ccrrr{rest}"))]);
    assert_eq!(tuning.perhaps_lucky, [["cheap", "dear"]]);
    assert_eq!(tuning.recommended, ["dear"]);
}

#[test]
fn a_cheap_model_that_leads_on_few_tasks_may_not_be_the_best() {
    let doubt = "too few tasks to know that cheap is the best model: dear could be";
    let tune = |times| tuning(&[("cheap", 10, &"rrr".repeat(times)), ("dear", 100, &"rrc".repeat(times))]).to_string();
    assert!(tune(1).contains(doubt) && !tune(20).contains(doubt), "{}", tune(1));
}

#[test]
fn what_is_unknown_free_or_hopeless_is_said_and_never_sold_as_a_saving() {
    for (unknown_runs, remark) in [(1, "unpriced is a floor"), (3, "unpriced is not known")] {
        let mut unpriced = report(&[("unpriced", 1, "rrc"), ("dear", 100, "rrr")]);
        let runs = unpriced.runs.iter_mut().filter(|run| run.model == "unpriced");
        runs.take(unknown_runs).for_each(|run| run.cost = Cost::Unknown);
        let unpriced = Tuning::of(&unpriced, 0.02).unwrap();
        assert!(unpriced.recommended == ["dear"] && unpriced.to_string().contains(remark), "{unpriced}");
    }

    let free = tuning(&[("large", 0, "rr"), ("small", 0, "rc")]);
    assert!(free.recommended == ["large"] && free.to_string().contains("small → large"), "{free}");
    assert!(tuning(&[("a", 1, "cm"), ("b", 2, "mc")]).recommended.is_empty());
    assert!(Tuning::of(&report(&[("a", 1, "rl"), ("b", 2, "lr")]), 0.02).is_err());
}

/// A task has a difficulty. A model solves it if its skill is greater, give or take its luck on the day.
struct World {
    /// Each model's cost in cents, and skill.
    models: &'static [(i64, f64)],
    catch_rate: f64,
    luck: f64,
}

impl World {
    fn tune(&self, tasks: usize, random: &mut Rng) -> Tuning {
        let difficulties: Vec<_> = (0..tasks).map(|_| random.f64()).collect();
        let mut results = |skill: f64| -> String {
            let result = |difficulty: &f64| match skill + (random.f64() - 0.5) * self.luck > *difficulty {
                true => 'r',
                false if random.f64() < self.catch_rate => 'c',
                false => 'm',
            };
            difficulties.iter().map(result).collect()
        };
        let runs: Vec<_> =
            self.models.iter().map(|(cost, skill)| (format!("m{cost}"), *cost, results(*skill))).collect();
        tuning(&runs.iter().map(|(name, cost, results)| (name.as_str(), *cost, results.as_str())).collect::<Vec<_>>())
    }
}

/// How many of 200 tunings on 20 tasks named something cheaper than the strongest model.
#[derive(Debug, PartialEq)]
struct Savings {
    unguarded: usize,
    guarded: usize,
    proven: usize,
}

fn savings(catch_rate: f64) -> Savings {
    let world = World { models: &[(5, 0.45), (10, 0.5), (20, 0.55), (100, 0.75)], catch_rate, luck: 0.5 };
    let mut random = Rng::with_seed(3);
    let tunings: Vec<_> = (0..200).map(|_| world.tune(20, &mut random)).collect();
    let count = |holds: fn(&&Tuning) -> bool| tunings.iter().filter(holds).count();
    Savings {
        unguarded: count(|tuning| tuning.recommended != ["m100"] || !tuning.perhaps_lucky.is_empty()),
        guarded: count(|tuning| tuning.recommended != ["m100"]),
        proven: count(|tuning| tuning.proven),
    }
}

/// The manual quotes these figures.
#[test]
fn the_guard_turns_away_lucky_options_and_keeps_sound_ones() {
    // With the first check, every cheaper option is over 10 points worse, so each that is recommended is a mistake.
    // With the others, a ladder is within a point of the strongest model.
    let expected = [
        Savings { unguarded: 19, guarded: 9, proven: 0 },
        Savings { unguarded: 187, guarded: 174, proven: 0 },
        Savings { unguarded: 200, guarded: 200, proven: 0 },
    ];
    assert_eq!([0.3, 0.9, 1.0].map(savings), expected);
}
