//! What a long conversation costs, and how the bill is explained.

use zizou_agent::host::Response;
use zizou_agent::ledger::{Price, Tariff, Tokens};
use zizou_agent::{Budget, Lineup, Settings};

use crate::*;

fn priced(id: &str, input: i64, model: ScriptedModel) -> ScriptedModel {
    let mut price = Price::new((10 * input).into(), 0.into());
    price.cache_read = Some(input.into());
    model.with_info(|info| {
        id.clone_into(&mut info.id);
        info.context = 1_000_000;
        info.tariff = Some(Tariff::flat(price));
    })
}

/// Which of so many files that were read the last request still holds.
async fn files_left(count: usize, input_price: i64) -> Vec<usize> {
    let folder = Folder::empty();
    let line = |file| format!("a line of file {file} with some words\n");
    (0..count).for_each(|file| folder.write(format!("{file}.txt"), line(file).repeat(300)));
    let reads = (0..count).map(|file| read(&format!("{file}.txt")));
    let model = priced("a:b", input_price, building(reads.chain([done()])));
    one_turn(unattended(&folder, &model).budget(Budget::Light), "The request").await;
    let last = model.requests().pop().unwrap().text();
    assert!(last.contains("The request"));
    (0..count).filter(|file| last.contains(&line(*file))).collect()
}

#[tokio::test]
async fn old_output_goes_in_a_batch_and_only_where_that_pays() {
    let left = files_left(30, 1).await;
    assert!((9..20).contains(&left.len()) && left.ends_with(&[22, 23, 24, 25, 26, 27, 28, 29]), "{left:?}");
    assert_eq!(files_left(17, 1).await.len(), 17);
    assert_eq!(files_left(30, 0).await.len(), 30);
}

#[tokio::test]
async fn the_bill_names_each_attempt_and_miss_and_prices_the_top_model_alone() {
    let million = |reply: Reply| reply.using(Tokens::new(1_000_000, 0));
    let free = |reply: Reply| reply.using(Tokens::default());
    let cheap = building([million(write("out", "wrong")), free(done()), free(done()), million(done())]);
    let dear = building([million(write("out", "right")), million(done())]).then(Stage::Verify, free(verdict(true, "")));
    let rungs = [priced("a:cheap", 1, cheap), priced("b:dear", 3, dear)];
    let rungs = rungs.map(|model| Lineup::new(model.with_info(|info| info.context = 9_000_000)));
    let (folder, home) = (Folder::empty(), Folder::empty());
    let builder = Agent::builder(folder.path()).ladder(rungs).unattended(true).check("! grep -qs wrong out");
    let mut session = builder.build().unwrap();
    turn(&mut session, "Go").await;
    turn(&mut session, "Thanks").await;

    let mut settings = Settings::from_variables(folder.path(), [("HOME", home.path())]).unwrap();
    let Ok(Response::Markdown(bill)) = session.send("/cost", &mut settings) else { panic!("/cost is Markdown") };
    for expected in ["|1. `a:cheap` failed|3|", "|`b:dear`|3|", "did not use its cache", "the model changed", "~$90"] {
        assert!(bill.contains(expected), "{expected} is not in {bill}");
    }
}
