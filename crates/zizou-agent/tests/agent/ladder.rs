//! Ladders, and several tries.

use std::collections::VecDeque;
use std::sync::Mutex;

use tokio::sync::Barrier;
use zizou_agent::journal::Direction;
use zizou_agent::providers::{Message, ModelInfo, Request, Sink, Tier};
use zizou_agent::{Answer, Evidence, Hook, HookContext, Lineup, Model, async_trait};

use crate::*;

const CHECK: &str = "! grep -qs wrong out";

fn named(id: &str, model: ScriptedModel) -> ScriptedModel {
    model.with_info(|info| id.clone_into(&mut info.id))
}

/// A model that makes these calls, and then repairs nothing.
fn failing(calls: impl IntoIterator<Item = Reply>) -> ScriptedModel {
    named("a:cheap", building(calls.into_iter().chain([done(), done()])))
}

fn dear() -> ScriptedModel {
    named("b:dear", passing([run("echo right > out"), done()]))
}

fn ladder(folder: &Folder, cheap: &ScriptedModel, dear: &ScriptedModel) -> Builder {
    unattended(folder, cheap).ladder([cheap, dear].map(|model| Lineup::new(model.clone()))).check(CHECK)
}

fn attempts(outcome: &Outcome) -> Vec<(&str, Status)> {
    outcome.attempts.iter().map(|attempt| (attempt.model.as_str(), attempt.status)).collect()
}

fn handover(events: &[Event]) -> (&str, bool) {
    let found = events.iter().find_map(|event| match event {
        Event::HandedOn { reason, rolled_back, .. } => Some((reason.as_str(), *rolled_back)),
        _ => None,
    });
    found.unwrap()
}

#[tokio::test]
async fn a_failed_rung_leaves_only_its_cost_and_the_next_prompt_starts_at_the_bottom() {
    let folder = Folder::with(&[("mine", "kept\n")]);
    let (cheap, dear) = (failing([run("echo wrong > out; touch litter; rm mine")]), dear());
    let mut session = ladder(&folder, &cheap, &dear).build().unwrap();
    let (outcome, _) = turn(&mut session, "Go").await;
    assert_eq!(attempts(&outcome), [("a:cheap", Status::Failed), ("b:dear", Status::Done)]);
    assert_eq!(outcome.attempts.iter().map(|attempt| attempt.usage.calls).collect::<Vec<_>>(), [3, 3]);
    assert_eq!((outcome.files.len(), folder.read("litter"), folder.read("mine")), (1, None, Some("kept\n".into())));
    let opening = dear.requests()[0].text();
    assert!(opening.contains("An attempt at this failed") && !opening.contains("touch litter"));

    cheap.push(Stage::Build, Ok(done()));
    assert_eq!(attempts(&turn(&mut session, "Thanks").await.0), [("a:cheap", Status::Done)]);
    session.revert(Direction::Undo, false).unwrap();
    assert_eq!((folder.read("out"), folder.read("mine")), (None, Some("kept\n".into())));
}

/// Stands for a user who edits a file while the model works.
struct Edits(&'static str);

#[async_trait]
impl Hook for Edits {
    async fn on_answer(&self, _answer: &Answer<'_>, context: &mut HookContext<'_>) -> zizou_agent::Advice {
        std::fs::write(context.root().join(self.0), "mine\n").unwrap();
        zizou_agent::Advice::default()
    }
}

#[tokio::test]
async fn a_rollback_spares_the_user_s_edit_or_does_not_happen() {
    let folder = Folder::empty();
    let outcome =
        one_turn(ladder(&folder, &failing([write("out", "wrong")]), &dear()).hook(Edits("notes")), "Go").await;
    assert_eq!((outcome.status, folder.read("notes")), (Status::Done, Some("mine\n".into())));

    let (folder, cheap) = (Folder::empty(), failing([write("out", "wrong"), write("notes", "theirs")]));
    let outcome = one_turn(ladder(&folder, &cheap, &ScriptedModel::strict()).hook(Edits("notes")), "Go").await;
    assert!(outcome.problem.unwrap().contains("could not be taken back: notes changed meanwhile"));
    assert_eq!(folder.read("notes").unwrap(), "mine\n");
}

#[tokio::test]
async fn work_that_undo_cannot_cover_is_handed_on_as_it_stands() {
    let (folder, dear) = (Folder::empty(), dear());
    let cheap = failing([run("echo wrong > out; touch litter; git init -q")]);
    let (outcome, events) = turn(&mut ladder(&folder, &cheap, &dear).build().unwrap(), "Go").await;
    assert!(outcome.status == Status::Done && !handover(&events).1 && folder.read("litter").is_some());
    assert!(dear.requests()[0].text().contains("cannot be taken back"));
}

#[tokio::test]
async fn when_a_provider_is_out_the_next_rung_carries_on() {
    let (folder, cheap) = (Folder::empty(), building([write("begun", "x\n")]));
    cheap.push(Stage::Build, failure(ErrorKind::NoCredit));
    let outcome = one_turn(ladder(&folder, &cheap, &dear()), "Go").await;
    assert_eq!((outcome.status, outcome.files.len()), (Status::Done, 2));
}

#[tokio::test]
async fn a_lower_rung_gets_no_benefit_of_the_doubt() {
    let tests = ("test_a.sh", "assert_one=1\ntest -f a.sh\n");
    for (calls, doubt) in [
        (vec![edit("test_a.sh", "assert_one=1\n", "")], "removed 1 assertion"),
        (vec![run("rm a.sh"), run("sh test_a.sh")], "`sh test_a.sh` fails"),
    ] {
        let folder = Folder::with(&[tests, ("a.sh", "")]);
        let (_, events) = turn(&mut ladder(&folder, &failing(calls), &dear()).build().unwrap(), "Go").await;
        assert!(handover(&events).0.contains(doubt), "{doubt}");
    }
}

#[tokio::test]
async fn words_alone_do_not_pass_a_lower_rung_while_the_check_fails() {
    let folder = Folder::with(&[("out", "wrong")]);
    let outcome = one_turn(ladder(&folder, &named("a:cheap", building([done()])), &dear()), "Go").await;
    assert_eq!(attempts(&outcome), [("a:cheap", Status::Failed), ("b:dear", Status::Done)]);
}

#[tokio::test]
async fn on_a_lower_rung_a_new_test_must_fail_without_the_change() {
    let folder = || Folder::with(&[("a.sh", "old\n"), ("test_a.sh", "true\n")]);
    let work =
        |word: &str| run(&format!("echo new code > a.sh; printf 'test() {{ :; }}\\ngrep -q {word} a.sh' > test_a.sh"));

    let (sound, cheap) = (folder(), passing([work("new"), done()]));
    let outcome = one_turn(ladder(&sound, &cheap, &ScriptedModel::strict()).check("sh test_a.sh"), "Go").await;
    assert_eq!((outcome.evidence, sound.read("a.sh")), (Some(Evidence::TestsPassed), Some("new code\n".into())));

    let (idle, cheap) = (folder(), failing([work("o")]));
    let (_, events) = turn(&mut ladder(&idle, &cheap, &dear()).check("sh test_a.sh").build().unwrap(), "Go").await;
    assert!(handover(&events).0.contains("also pass without the change"));
    assert_eq!(idle.read("a.sh").unwrap(), "old\n");
}

#[tokio::test]
async fn the_top_rung_plans_and_each_step_starts_at_the_bottom() {
    let steps = json!({"steps": [{"id": "a", "title": "One"}, {"id": "b", "title": "Two"}]});
    let dear = dear().then(Stage::Plan, Reply::call("submitPlan", steps));
    let cheap = named("a:cheap", passing([write("first", "x\n"), done(), write("out", "wrong"), done(), done()]));
    let folder = Folder::empty();
    let outcome = one_turn(ladder(&folder, &cheap, &dear).mode(Mode::Plan), "Go").await;
    assert_eq!(attempts(&outcome), [("a:cheap", Status::Done), ("a:cheap", Status::Failed), ("b:dear", Status::Done)]);
    assert!(folder.read("first").is_some());
}

#[tokio::test]
async fn the_last_prompt_can_be_sent_up_by_hand() {
    let (folder, cheap, dear) = (Folder::empty(), named("a:cheap", passing([write("meh", "x\n"), done()])), dear());
    let mut session = ladder(&folder, &cheap, &dear).build().unwrap();
    turn(&mut session, "Go").await;
    let outcome = session.climb().unwrap().unwrap().outcome().await.unwrap();
    assert_eq!((attempts(&outcome), folder.read("meh")), (vec![("b:dear", Status::Done)], None));
    assert!(session.climb().unwrap().is_none());
}

#[tokio::test]
async fn a_prompt_that_began_no_turn_is_not_sent_up_at_the_cost_of_the_one_before() {
    let (folder, cheap) = (Folder::empty(), named("a:cheap", passing([write("kept", "x\n"), done()])));
    let mut session = ladder(&folder, &cheap, &ScriptedModel::strict()).build().unwrap();
    turn(&mut session, "Go").await;
    turn(&mut session, " ").await;
    assert!(session.climb().unwrap().is_none());
    assert_eq!(folder.read("kept").unwrap(), "x\n");
}

#[tokio::test]
async fn a_local_model_s_tries_go_one_after_another_from_the_same_tree() {
    let replies = [write("out", "wrong"), write("litter", ""), done(), done(), write("out", "right"), done()];
    let model = named("a:local", passing(replies)).with_info(|info| info.tier = Tier::Local);
    let folder = Folder::empty();
    let outcome = one_turn(unattended(&folder, &model).check(CHECK).tries(3), "Go").await;
    assert_eq!(attempts(&outcome), [("a:local", Status::Failed), ("a:local", Status::Done)]);
    assert_eq!(folder.read("litter"), None);
}

/// Gives each try one of its commands, once all of the first tries are asking together.
struct Racers {
    info: ModelInfo,
    commands: Mutex<VecDeque<&'static str>>,
    together: Barrier,
    alone: usize,
}

impl Racers {
    fn new(together: &[&'static str], alone: &[&'static str]) -> Self {
        let mut info = ModelInfo::new("a:hosted");
        info.tier = Tier::Hosted;
        let commands = Mutex::new([together, alone].concat().into());
        Self { info, commands, together: Barrier::new(together.len()), alone: alone.len() }
    }
}

#[async_trait]
impl Model for Racers {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn respond(&self, request: &Request<'_>, _sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        if request.stage == Stage::Verify {
            return Ok(verdict(true, "Fine."));
        }
        if request.messages.iter().any(|message| matches!(message, Message::Results(_))) {
            return Ok(done());
        }
        let (command, left) = {
            let mut commands = self.commands.lock().unwrap();
            (commands.pop_front().unwrap(), commands.len())
        };
        if left >= self.alone {
            self.together.wait().await;
        }
        Ok(run(command))
    }
}

#[tokio::test]
async fn of_tries_side_by_side_only_the_one_that_passes_lands() {
    let folder = Folder::with(&[("old", "x\n"), ("kept", "x\n")]);
    let model = Racers::new(&["echo wrong > out; rm kept", "echo right > out; chmod +x out; rm old"], &[]);
    let mut session =
        Agent::builder(folder.path()).model(model).unattended(true).check(CHECK).tries(2).build().unwrap();
    let (outcome, _) = turn(&mut session, "Go").await;
    assert_eq!((outcome.status, outcome.evidence), (Status::Done, Some(Evidence::TestsPassed)));
    assert_eq!((outcome.attempts.len(), outcome.text.as_str()), (2, "Done."));
    assert_eq!(
        ["out", "old", "kept"].map(|name| folder.read(name)),
        [Some("right\n".into()), None, Some("x\n".into())]
    );
    assert_eq!(session.run_command("test -x out").outcome().await.unwrap().status, Status::Done);
    session.revert(Direction::Undo, false).unwrap();
    assert_eq!((folder.read("out"), folder.read("old")), (None, Some("x\n".into())));
}

#[tokio::test]
async fn a_try_that_would_commit_is_made_in_the_workspace_itself() {
    let folder = Folder::empty();
    let model = Racers::new(&["git init -q; touch out"; 2], &["git init -q; touch out"]);
    let outcome = one_turn(Agent::builder(folder.path()).model(model).unattended(true).tries(2), "Go").await;
    assert!(outcome.status == Status::Done && folder.join(".git").is_dir());
    assert_eq!(outcome.attempts.last().map(|attempt| attempt.status), Some(Status::Done));
}
