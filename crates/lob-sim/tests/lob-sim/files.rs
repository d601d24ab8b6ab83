//! Files as they really come.

use proptest::prelude::*;
use retrograde_lob_sim::{CalibrationSettings, FlowKind};

use crate::{asymmetric, fitted, written};

fn clean() -> [String; 2] {
    written(&asymmetric(), 2000)
}

fn model(texts: &[String; 2]) -> String {
    fitted(texts, &CalibrationSettings::default()).unwrap().model
}

fn each_line(text: &str, change: impl Fn(usize, &str) -> String) -> String {
    text.lines().enumerate().map(|(row, line)| change(row, line) + "\n").collect()
}

#[test]
fn a_file_saved_again_gives_the_same_model() {
    let ([messages, book], expected) = (clean(), model(&clean()));
    let changes: [fn(&str) -> String; 9] = [
        |text| text.replace('\n', "\r\n"),
        |text| text.replace(',', ";"),
        |text| text.replace(',', ";").replace('.', ","),
        |text| text.replace(',', "\t"),
        |text| format!("\u{feff}{}", text.replace(',', ", ").trim_end()),
        |text| format!("MSFT; 21 June 2012\n\n{}", text.replace('\n', "\n,,,\n\n")),
        |text| each_line(text, |_, line| format!("\"{}\",", line.replace(',', "\",\""))),
        |text| text.replace(",100,", ",100.0,"),
        |text| text.replace(",100,", ",1.000000e+02,"),
    ];
    for (index, change) in changes.iter().enumerate() {
        assert_eq!(model(&[change(&messages), change(&book)]), expected, "change {index}");
    }
    let seventh = each_line(&messages, |row, line| format!("{line},{}", if row % 2 == 0 { "null" } else { "UBSS" }));
    let dummies = each_line(&book, |_, line| format!("{line},9999999999,0,-9999999999,0"));
    assert_eq!(model(&[seventh, dummies]), expected);
    let reversed =
        |text: &str| each_line(text, |row, line| format!("{row},{}", Vec::from_iter(line.rsplit(',')).join(",")));
    let names =
        (1..=3).map(|n| format!("Ask Price {n},Ask Size {n},Bid Price {n},Bid Size {n}")).collect::<Vec<_>>().join(",");
    let headed = [format!("Time,Type,Order ID,Size,Price,Direction\n{messages}"), format!("{names}\n{book}")];
    assert_eq!(model(&headed.map(|text| reversed(&text))), expected);
}

#[test]
fn hidden_trades_auctions_and_halts_are_counted_and_change_no_rate() {
    let ([messages, book], mut odd) = (clean(), [String::new(), String::new()]);
    for (row, (message, book)) in messages.lines().zip(book.lines()).enumerate() {
        let (time, rest) = message.split_once(',').unwrap();
        let time = time.parse::<f64>().unwrap() + if row > 1000 { 512.0 } else { 0.0 };
        let mut add =
            |time: f64, rest: &str| odd = [format!("{}{time:.9},{rest}\n", odd[0]), format!("{}{book}\n", odd[1])];
        add(time, rest);
        match row {
            10 | 20 => add(time, "5,0,37,10000050,1"),
            30 => add(time, "6,-1,90000,10000000,-1"),
            1000 => [(0.0, -1), (300.0, 0), (512.0, 1)]
                .into_iter()
                .for_each(|(later, price)| add(time + later, &format!("7,0,0,{price},-1"))),
            _ => {}
        }
    }
    let found = fitted(&odd, &CalibrationSettings::default()).unwrap();
    assert_eq!((&found.events[4..], found.model), (&[2, 1, 3][..], model(&clean())));
}

#[test]
fn trades_at_one_time_are_one_market_order() {
    let messages = "1,1,1,100,1100,-1\n2,4,1,100,1100,-1\n2,4,2,200,1100,-1\n2,4,3,100,1000,1\n5,1,4,100,1000,1\n";
    let book = "1100,900,1000,500\n1100,800,1000,500\n1100,600,1000,500\n1100,600,1000,400\n1100,600,1000,500\n";
    let found =
        fitted(&[messages, book].map(String::from), &CalibrationSettings { lot: Some(100.0), ..Default::default() })
            .unwrap();
    assert_eq!([0, 3].map(|flow| (found.flows[flow].orders, found.flows[flow].lots)), [(1, 3.0), (1, 1.0)]);
    assert_eq!(found.market.rates[0].as_scalar(), Some(0.75));
}

#[test]
fn a_faulty_file_is_refused_with_its_row() {
    let [messages, book] = clean();
    let with = |new: &str| each_line(&messages, |row, line| if row == 4 { new.into() } else { line.into() });
    for (files, says) in [
        (
            [with("34201,9,1,100,10000000,1"), book.clone()],
            "messages.csv`, row 5: the type of event is from 1 to 7, not 9",
        ),
        ([with("1,1,1,100,10000000,1"), book.clone()], "row 5: the time goes back"),
        ([with("34201,1,1,1.000,10000000,1"), book.clone()], "row 5: column 4 is the size"),
        ([with("34201,1,1,100,1E+07,1"), book.clone()], "row 5: column 5 is the price"),
        ([with("34201,1,1,100,10000000"), book.clone()], "row 5: column 6 is the direction"),
        (
            [messages.clone(), each_line(&book, |row, line| if row < 70 { line.into() } else { String::new() })],
            "ends after 70 rows",
        ),
        ([with("34201,1,1,\"100,10000000,1").repeat(3), book.clone()], "row 5: column 4 is the size"),
        ([with("34201,1,1,\"100,10000000,1") + &messages.repeat(3), book.clone()], "row 5: this row goes on for over"),
        ([book.clone(), messages.clone()], "the message file comes before"),
        ([String::new(), book.clone()], "no rows of numbers"),
        ([messages.replace('1', "1\0"), book.clone()], "not UTF-8 text"),
        ([messages.clone(), each_line(&book, |_, _| "9999999999,0,1000,100".into())], "no time passes"),
    ] {
        let message = fitted(&files, &CalibrationSettings::default()).unwrap_err().to_string();
        assert!(message.contains(says), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_well_formed_rows_give_a_model_or_say_that_they_hold_nothing(
        rows in prop::collection::vec((0..2u8, 1..8u8, 1..900i64, 8..14i64, any::<bool>(), 9..13i64, 0..900i64), 1..40),
        is_hawkes: bool,
    ) {
        let (mut texts, mut time) = ([String::new(), String::new()], 0);
        for (wait, kind, size, price, is_buy, ask, depth) in rows {
            time += wait;
            texts[0] += &format!("{time},{kind},1,{size},{price}00,{}\n", if is_buy { 1 } else { -1 });
            texts[1] += &format!("{ask}00,{depth},900,{size},1400,300,800,{depth}\n");
        }
        let flows = if is_hawkes { FlowKind::Hawkes } else { FlowKind::QueueReactive };
        match fitted(&texts, &CalibrationSettings { flows, ..Default::default() }) {
            Ok(found) => prop_assert!(retrograde_lob_sim::MarketMaking::new(&found.market, &found.maker).is_ok(), "{}", found.model),
            Err(error) => prop_assert!(["no time passes", "no order"].iter().any(|says| error.to_string().contains(says)), "{error}"),
        }
    }
}
