//! `zizou models`, `zizou doctor --live` and `/model`.

use zizou_testkit::{Answer, Terminal};

use crate::*;

#[test]
fn the_whole_catalog_is_listed_only_on_request_and_can_be_refreshed() {
    let desk = Desk::new([]);
    assert!(!desk.run(&["models"]).stdout.contains("deepseek:"));
    assert!(desk.run(&["models", "--all"]).stdout.contains("deepseek:deepseek-v4-pro"));

    let facts = json!({"tool_call": true, "modalities": {"output": ["text"]}});
    let listed =
        json!({"npm": "@ai-sdk/openai-compatible", "api": "https://a.test", "env": ["A"], "models": {"v99": facts}});
    let mirror = Server::scripted([Answer::new(200, json!({"deepseek": listed})), Answer::new(500, "")]);
    let refresh = || Ran::of(desk.command(&["models", "--refresh"]).env("ZIZOU_CATALOG_URL", mirror.url()));
    assert_eq!([refresh().code, refresh().code], [0, 2]);
    assert!(desk.run(&["models", "--all"]).stdout.contains("deepseek:v99"));
}

#[test]
fn a_live_check_is_billed_and_fails_with_the_model() {
    let desk = Desk::new([Said::call("getCode", json!({"door": 97})), Said::text("It is 7351.")]);
    let works = desk.run(&["doctor", "--live", "groq:fast"]);
    assert!(works.code == 0 && works.stdout.contains("ok       caching"), "{}", works.stdout);
    assert!(desk.run(&["usage"]).stdout.contains("groq:openai/gpt-oss-20b"));

    let fails = desk.run(&["doctor", "--live"]);
    assert!(fails.code == 1 && fails.stdout.contains("problem  tool call"), "{}", fails.stdout);
}

#[test]
fn a_model_is_found_in_the_catalog_given_its_key_and_saved() {
    let desk = Desk::new([]);
    desk.configure("# Mine\n");
    let mut chat = Terminal::start(desk.command(&[]).env("DEEPSEEK_BASE_URL", desk.server.url()), 120, 30);
    chat.wait_for("groq:m");
    chat.send("/model --save v4-pro DeepSeek\r");
    chat.wait_for("Choose a model");
    chat.wait_until(|chat| !chat.screen().contains("Working"));
    chat.send("deepseek:deepseek");
    chat.wait_for("needs DEEPSEEK_API_KEY");
    chat.send("\r");
    chat.wait_for("Paste your deepseek API key");
    chat.send(&format!("\x1b[200~{KEY}\x1b[201~"));
    chat.wait_for("•••");
    chat.send("\r");
    chat.wait_for("is saved in");
    assert_eq!(desk.home.read(".config/zizou/config.toml").unwrap(), "model = \"deepseek:deepseek-v4-pro\"\n# Mine\n");
}
