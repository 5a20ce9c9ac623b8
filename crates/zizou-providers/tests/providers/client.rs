//! The metered client: retries, the output window and the cap.

use std::time::Duration;

use zizou_ledger::{Cost, Ledger, Price, Stage, Tariff, Tokens};
use zizou_providers::{CallError, Client, ErrorKind, ModelError, Progress, Reply, Request, ScriptedModel, Tier};
use zizou_testkit::{Format, Said, Server};

use crate::{ask, hello, model};

fn scripted(answers: impl IntoIterator<Item = Result<Reply, ModelError>>) -> ScriptedModel {
    let model = ScriptedModel::new();
    answers.into_iter().for_each(|answer| model.push(Stage::Build, answer));
    model
}

fn failure(kind: ErrorKind, hint: Option<u64>) -> Result<Reply, ModelError> {
    let mut error = ModelError::new(kind, "No.");
    error.retry_after = hint.map(Duration::from_secs);
    Err(error)
}

fn truncated() -> Result<Reply, ModelError> {
    let mut reply = Reply::text("Hal");
    reply.truncated = true;
    Ok(reply)
}

async fn call(client: &Client, model: &ScriptedModel) -> (Result<Reply, CallError>, Vec<Duration>) {
    let (messages, mut waits) = (hello(), Vec::new());
    let mut observe = |progress: Progress<'_>| {
        if let Progress::Retrying { wait, .. } = progress {
            waits.push(wait);
        }
    };
    (client.call(model, Request::new(Stage::Build, "", &messages), &mut observe).await, waits)
}

fn windows(model: &ScriptedModel) -> Vec<u64> {
    model.requests().iter().map(|request| request.window).collect()
}

#[tokio::test(start_paused = true)]
async fn the_servers_hint_is_waited_out_visibly() {
    let model = scripted([failure(ErrorKind::RateLimit, Some(7)), Ok(Reply::text("Hi."))]);
    let began = tokio::time::Instant::now();
    let (reply, waits) = call(&Client::new(Ledger::new()), &model).await;
    assert!(reply.is_ok());
    assert_eq!((waits, began.elapsed().as_secs()), (vec![Duration::from_secs(7)], 7));
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_failure_gets_its_number_of_tries() {
    let cases = [
        (ErrorKind::Overloaded, None, 8),
        (ErrorKind::BrokenStream, None, 6),
        (ErrorKind::Unreachable, None, 3),
        (ErrorKind::NoCredit, None, 1),
        (ErrorKind::RateLimit, Some(3_600), 1),
    ];
    for (kind, hint, tries) in cases {
        let model = scripted(vec![failure(kind, hint); 9]);
        assert!(ask(&model, &hello()).await.0.is_err());
        assert_eq!(model.requests().len(), tries, "{kind:?}");
    }
}

#[tokio::test]
async fn a_wider_window_stays_and_a_refused_one_recovers() {
    let whole = || Ok(Reply::text("Whole."));
    let refused = || failure(ErrorKind::WindowRefused, None);
    let model =
        scripted([truncated(), whole(), refused(), whole(), whole(), refused(), whole(), whole(), whole(), whole()]);
    let client = Client::new(Ledger::new());
    for _ in 0..7 {
        call(&client, &model).await.0.unwrap();
    }
    assert_eq!(windows(&model), [2_048, 16_384, 16_384, 8_192, 8_192, 16_384, 8_192, 8_192, 8_192, 16_384]);
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_with_no_hint_is_waited_out_for_a_minute() {
    let (_, waits) = call(&Client::new(Ledger::new()), &scripted(vec![failure(ErrorKind::RateLimit, None); 9])).await;
    assert!((60..75).contains(&waits.iter().sum::<Duration>().as_secs()), "{waits:?}");
}

#[tokio::test]
async fn a_window_that_cut_the_reply_is_not_paid_for_again() {
    let refused = || failure(ErrorKind::WindowRefused, None);
    let model = scripted([truncated(), refused(), refused(), refused(), truncated()]);
    assert!(ask(&model, &hello()).await.0.is_err());
    assert_eq!(windows(&model), [2_048, 16_384, 8_192, 4_096]);
}

#[tokio::test]
async fn a_hosted_reply_that_fits_no_window_is_asked_to_be_shorter_once() {
    let model = scripted(vec![truncated(); 9]).with_info(|info| {
        info.tier = Tier::Hosted;
        info.max_output = 2_000;
    });
    assert!(ask(&model, &hello()).await.0.is_err());
    let told: Vec<_> = model.requests().iter().map(|request| request.last().contains("too long")).collect();
    assert_eq!(told, [false, true]);
}

#[tokio::test]
async fn a_reply_too_long_for_any_window_is_an_error() {
    let model = scripted(vec![truncated(); 9]);
    let error = ask(&model, &hello()).await.0.unwrap_err();
    assert!(matches!(error, CallError::Model(error) if error.kind == ErrorKind::Truncated));
    assert_eq!(windows(&model), [2_048, 16_384, 32_000]);
}

#[tokio::test]
async fn the_cap_stops_the_next_call_and_refuses_an_unpriced_model() {
    let costly = Reply::text("Hi.").using(Tokens::new(1_000_000, 0));
    let model =
        scripted([Ok(costly)]).with_info(|info| info.tariff = Some(Tariff::flat(Price::new(2.into(), 2.into()))));
    let client = Client::new(Ledger::new().with_cap(Some(1.into())));
    assert!(call(&client, &model).await.0.is_ok());
    assert!(matches!(call(&client, &model).await.0, Err(CallError::Cap(_))));
    assert!(matches!(
        call(&client, &model.with_info(|info| info.tariff = None)).await.0,
        Err(CallError::Uncappable(_))
    ));
}

#[tokio::test]
async fn a_cancelled_call_is_billed_as_a_floor() {
    let server = Server::scripted([Said::text("Hi").cut(Format::Anthropic).then_stall()]);
    let (model, ledger, messages) = (model(&server, "anthropic").await, Ledger::new(), hello());
    let (client, began) = (Client::new(ledger.clone()), tokio::sync::Notify::new());
    let mut observe = |progress: Progress<'_>| {
        if matches!(progress, Progress::Delta(_)) {
            began.notify_one();
        }
    };
    tokio::select! {
        _ = client.call(&model, Request::new(Stage::Build, "", &messages), &mut observe) => unreachable!(),
        () = began.notified() => {}
    }
    assert_eq!(ledger.usage().cost, Cost::Floor("0.00192".parse().unwrap()));
}
