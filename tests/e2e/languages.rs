//! Search and recall by words in other languages than English.

use serde_json::json;

use crate::support::*;

const THAI: &str = "ระบบชำระเงินของลูกค้าใช้Redisเป็นแคชทุกคืน";
const RUSSIAN: &str = "Миграцию запустили на серверах, и всё прошло без ошибок";
const GERMAN: &str = "Die Größe der offenen Verbindungen wurde geprüft";
const FRENCH: &str = "Nous avons corrigé les journaux des paiements";
const WIDE: &str = "Ticket ＡＢＣ１２３ was reopened";
const TURKISH: &str = "IŞIK sensörü kapalı";
const OTHERS: [&str; 2] = ["ฐานข้อมูลสำรองอยู่ที่เครื่องอื่น", "The servers verified it"];

const CASES: [(&str, &str); 17] = [
    ("ลูกค้า", THAI),
    ("ชำระเงิน", THAI),
    ("\"ชำระเงิน\"", THAI),
    ("redis", THAI),
    ("миграция", RUSSIAN),
    ("СЕРВЕР", RUSSIAN),
    ("все", RUSSIAN),
    ("grösse", GERMAN),
    ("\"GRÖSSE\"", GERMAN),
    ("Verbindung", GERMAN),
    ("offene", GERMAN),
    ("corriger", FRENCH),
    ("journal", FRENCH),
    ("abc123", WIDE),
    ("ａｂｃ１２３", WIDE),
    ("ışık", TURKISH),
    ("KAPALI", TURKISH),
];

fn texts() -> impl Iterator<Item = &'static str> {
    [THAI, RUSSIAN, GERMAN, FRENCH, WIDE, TURKISH]
        .into_iter()
        .chain(OTHERS)
}

fn assert_each_finds_only_its_text(home: &Home) {
    for (query, text) in CASES {
        assert_eq!(home.texts(&["--mode", "text", query]), [text], "{query}");
    }
}

#[test]
fn words_are_found_in_any_inflection_and_spelling() {
    let home = Home::new();
    for text in texts() {
        home.note(&[text]);
    }
    assert_each_finds_only_its_text(&home);
}

#[test]
#[ignore = "needs the released binary in AFTERWORD_TEST_RELEASED"]
fn so_are_those_that_the_released_binary_stored() {
    let home = Home::new();
    for text in texts() {
        let mut released = home.program(given("AFTERWORD_TEST_RELEASED"));
        Ran::of(released.args(["capture", text]), "").ok();
    }
    assert_each_finds_only_its_text(&home);
    home.assert_sound();
}

#[test]
fn the_snippet_shows_the_other_form() {
    let home = Home::new();
    let filler = "Это просто длинное вступление без всякого смысла. ".repeat(20);
    let mut session = home.session("s");
    session.user("Что нового?");
    home.fire("Stop", session.assistant(&format!("{filler}{RUSSIAN}")));
    let shown = home.run(&["search", "--kind", "message", "миграция"]);
    assert_has(&shown, "Миграцию запустили");
}

#[test]
fn a_prompt_recalls_a_note_in_another_inflection() {
    let home = Home::new();
    let note = "Миграции платёжной базы запускаем только после резервного копирования реплики";
    home.note(&[note]);
    let prompt =
        json!({"prompt": "запусти миграцию платежных баз с резервным копированием реплик"});
    let context = home.injected("UserPromptSubmit", &home.session("s"), prompt);
    assert_has(&context, note);
}
