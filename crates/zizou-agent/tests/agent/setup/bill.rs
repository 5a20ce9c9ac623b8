use zizou_agent::host::SetupBill;
use zizou_agent::ledger::{Decimal, Price, Tariff, Tokens};

use super::*;

#[tokio::test]
async fn each_part_pays_for_its_tokens_at_the_rate_of_each_request() {
    let desk = Desk::with(&[
        ("AGENTS.md", &"Some words here. ".repeat(100)),
        (".claude/skills/ship/SKILL.md", "Ships"),
        (".claude/skills/idle/SKILL.md", "Idles"),
    ]);
    // A dollar for a fresh token, and a tenth of that for one from the cache.
    let mut price = Price::new(Decimal::from(1_000_000), Decimal::ZERO);
    price.cache_read = Some(Decimal::from(100_000));
    let with_tokens = |mut reply: Reply, tokens| {
        reply.tokens = Some(tokens);
        reply
    };
    let replies =
        [with_tokens(skill("ship"), Tokens::new(900, 1)), with_tokens(done(), Tokens::new(9, 1).with_cache_read(900))];
    let model = building(replies).with_info(|info| info.tariff = Some(Tariff::flat(price)));
    one_turn(desk.builder(&model), "Go").await;

    let mut settings = desk.settings();
    settings.model = Some("groq:keyless".parse().unwrap());
    let bill = SetupBill::of(&desk.workspace, &settings).await.unwrap();
    let json = json!(bill);
    let part = |id: &str| json["parts"].as_array().unwrap().iter().find(|part| part["id"] == id).unwrap().clone();
    let instructions = part("instructions:AGENTS.md");
    let tokens = instructions["tokens"].as_i64().unwrap();
    assert!((400..600).contains(&tokens), "{tokens}");
    assert_eq!(instructions["cost"]["usd"].as_str().unwrap().parse(), Ok(Decimal::new(tokens * 11, 1)));
    assert_eq!([&part("skill:ship")["uses"], &part("skill:idle")["uses"]], [1, 0]);
    assert!(bill.notes().iter().any(|note| note.starts_with("Never used here: 1 of")));
}
