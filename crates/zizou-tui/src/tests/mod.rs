//! The state, the keys and the views together, with a real session behind them and a scripted model.

mod keys;
mod questions;
mod screens;
mod turns;

use std::time::{Duration, Instant};

use crossterm::event::{Event as Input, KeyCode, KeyEvent, KeyModifiers};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use zizou_agent::providers::{Reasoning, Reply, Tier};
use zizou_agent::{Agent, Approval, Approver, Mode, Permission, ScriptedModel, async_trait};
use zizou_testkit::Folder;

use crate::message::{ModelFacts, Question, Update};
use crate::state::{App, Effect};
use crate::view::View;

struct Bench {
    app: App,
    view: View,
}

fn model(id: &str, tier: Tier) -> ModelFacts {
    ModelFacts { id: id.to_owned(), tier, context: 128_000, reasoning: Reasoning::Medium }
}

impl Bench {
    fn new() -> Self {
        let mut app = App::new("/project".as_ref(), Mode::Build, vec!["an old prompt".into()], Instant::now());
        app.apply(Update::Ladder(vec![model("groq:model", Tier::Hosted)]));
        Self { app, view: View::new(true) }
    }

    fn event(&mut self, event: Value) {
        self.app.apply(Update::Event(serde_json::from_value(event).unwrap()));
    }

    fn say(&mut self, text: &str) {
        self.event(json!({"type": "message", "text": text}));
    }

    fn press(&mut self, code: KeyCode) {
        crate::input::handle(&mut self.app, Input::Key(code.into()));
    }

    fn control(&mut self, letter: char) {
        crate::input::handle(&mut self.app, Input::Key(KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL)));
    }

    fn write(&mut self, text: &str) {
        text.chars().for_each(|c| self.press(if c == '\n' { KeyCode::Enter } else { KeyCode::Char(c) }));
    }

    fn wait(&mut self, milliseconds: u64) {
        self.app.tick(self.app.now + Duration::from_millis(milliseconds));
        self.app.pause();
    }

    /// Types as a person does, with `gap` milliseconds after each key.
    fn type_slowly(&mut self, text: &str, gap: u64) {
        for key in text.split_inclusive(|_| true) {
            self.write(key);
            self.wait(gap);
        }
    }

    fn paste(&mut self, text: &str) {
        crate::input::handle(&mut self.app, Input::Paste(text.to_owned()));
    }

    /// What was asked of the worker and the terminal since the last look, apart from keeping history.
    fn effects(&mut self) -> String {
        let effects = self.app.take_effects().into_iter().filter(|effect| !matches!(effect, Effect::Remember(_)));
        effects.map(|effect| format!("{effect:?}")).collect::<Vec<_>>().join("\n")
    }

    fn screen(&mut self, columns: u16, rows: u16) -> String {
        let mut terminal = Terminal::new(TestBackend::new(columns, rows)).unwrap();
        let frame = terminal.draw(|frame| self.view.draw(frame, &mut self.app)).unwrap();
        let row = |cells: &[ratatui::buffer::Cell]| cells.iter().map(|cell| cell.symbol()).collect::<String>();
        frame.buffer.content.chunks(columns.into()).map(|cells| row(cells).trim_end().to_owned() + "\n").collect()
    }

    fn ask<T>(&mut self, question: impl FnOnce(oneshot::Sender<T>) -> Question) -> oneshot::Receiver<T> {
        let (reply, answer) = oneshot::channel();
        self.app.apply(Update::Question(question(reply)));
        answer
    }

    async fn ask_about(&mut self, tool: &str, arguments: Value) -> oneshot::Receiver<Approval> {
        let permission = self.permission_for(tool, arguments).await;
        self.ask(|reply| Question::Approve(Box::new(permission), reply))
    }

    /// Shows a real session's turn up to this call, and returns what the session asks about it.
    async fn permission_for(&mut self, tool: &str, arguments: Value) -> Permission {
        struct Recorder(mpsc::UnboundedSender<Permission>);
        #[async_trait]
        impl Approver for Recorder {
            async fn approve(&self, permission: &Permission) -> Approval {
                self.0.send(permission.clone()).unwrap();
                Approval::Refuse(None)
            }
        }
        let (folder, (sender, mut asked)) =
            (Folder::with(&[("tax.py", "def tax(x):\n    return x * 0.2\n")]), mpsc::unbounded_channel());
        let model = ScriptedModel::new().then(zizou_agent::ledger::Stage::Build, Reply::call(tool, arguments));
        let mut session = Agent::builder(folder.path()).model(model).approver(Recorder(sender)).build().unwrap();
        let mut turn = session.prompt("Raise the tax");
        while let Some(event) = turn.next().await.filter(|_| asked.is_empty()) {
            self.app.apply(Update::Event(event));
        }
        asked.try_recv().unwrap()
    }
}
