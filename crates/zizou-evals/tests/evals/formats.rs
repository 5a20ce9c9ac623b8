//! What a release stored must open, whole, in every later one. The files in the `format-` folders never change.

use zizou_agent::Value;

use crate::*;

const REPORT: &str = include_str!("format-1/report.json");
const FULL_TASK: &str = include_str!("format-1/task.toml");

/// Whether `now` has everything that `then` had.
fn keeps(now: &Value, then: &Value) -> bool {
    match then {
        Value::Object(fields) => fields.iter().all(|(name, field)| name == "format" || keeps(&now[name], field)),
        Value::Array(items) => items.iter().enumerate().all(|(position, item)| keeps(&now[position], item)),
        Value::Number(number) => now.as_f64().zip(number.as_f64()).is_some_and(|(now, then)| (now - then).abs() < 1e-9),
        other => now == other,
    }
}

#[test]
fn a_report_opens_whole_and_a_newer_one_is_refused() {
    let folder = Folder::with(&[("old.json", REPORT), ("new.json", &REPORT.replace("\"format\":1", "\"format\":2"))]);
    let again = Report::read(&folder.join("old.json")).unwrap().to_json();
    assert!(keeps(&again.parse().unwrap(), &REPORT.parse().unwrap()), "{again}");
    assert!(Report::read(&folder.join("new.json")).unwrap_err().to_string().contains("newer"));
}

#[tokio::test]
async fn a_task_opens_whole_and_a_newer_one_is_refused() {
    let lab =
        Lab::new(&[("tasks/t.toml", FULL_TASK), ("newer/t.toml", &FULL_TASK.replace("format = 1", "format = 3"))]);
    assert_eq!(lab.validities(&lab.suite()).await, [Validity::Valid]);
    assert!(Suite::in_folder(&lab.folder.join("newer")).unwrap_err().to_string().contains("newer Zizou"));
}

#[test]
fn reports_with_a_tuning_and_with_set_ups_open_whole() {
    for stored in [include_str!("format-2/tuned.json"), include_str!("format-2/set-ups.json")] {
        let folder = Folder::with(&[("report.json", stored)]);
        let again = Report::read(&folder.join("report.json")).unwrap().to_json();
        assert!(keeps(&again.parse().unwrap(), &stored.parse().unwrap()), "{again}");
    }
}

/// A key that is no longer known would be refused.
#[test]
fn a_task_of_format_2_opens() {
    let folder = Folder::with(&[("task.toml", include_str!("format-2/task.toml"))]);
    assert_eq!(zizou_evals::Task::read(&folder.join("task.toml")).unwrap().id(), "every-new-key");
}
