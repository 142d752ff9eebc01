//! What the summaries of turns and sessions say, and what they leave out.

use crate::support::*;

const ASK: &str = "Why is the checkout page so slow for large carts?";
const CAUSE: &str = "The cart runs one query for each item, so a cart of two hundred items waits \
    for two hundred round trips to the database. The items are now loaded in one batch.";

#[test]
fn a_session_ends_on_its_conclusion_and_commit_and_not_on_its_last_chore() {
    let home = Home::new();
    let mut session = home.session("s");
    session.user(ASK).edit("src/cart.rs").assistant(CAUSE);
    session
        .user("commit and push")
        .assistant("I'm on main — need to switch to the docs branch.")
        .passes(
            "git commit -am x",
            "[docs abc1234] Batch the cart's queries",
        );
    home.fire("Stop", &session);
    assert_eq!(
        home.texts(&["--type", "session"]),
        [format!(
            "Asked: {ASK}\nResult: Committed: Batch the cart's queries. {CAUSE}"
        )]
    );
    assert!(!home.texts(&["--type", "turn"]).concat().contains("on main"));
}

#[test]
fn a_turn_that_was_cut_off_says_so() {
    let home = Home::new();
    let mut session = home.session("s");
    session
        .user(ASK)
        .assistant("Jetzt ändere ich die Abfrage im Warenkorb.")
        .edit("src/cart.rs")
        .user("[Request interrupted by user]");
    home.fire("SessionEnd", &session);
    assert_eq!(
        home.texts(&["--type", "turn"]),
        [format!(
            "Asked: {ASK}\nResult: Changed src/cart.rs.\nCut off before it finished."
        )]
    );
}

#[test]
fn chinese_is_measured_by_what_it_says() {
    let home = Home::new();
    let ask = "为什么大购物车的结账页面这么慢？";
    let cause = "购物车为每件商品各执行一次查询，所以两百件商品就要等待两百次数据库往返，\
        连接池也会因此被耗尽，其他请求只能排队等待空闲的连接。";
    home.fire("Stop", home.session("s").user(ask).assistant(cause));
    assert_eq!(
        home.texts(&["--type", "turn"]),
        [format!("Asked: {ask}\nResult: {cause}")]
    );
}

#[test]
fn a_session_of_chores_gets_no_summary() {
    let home = Home::new();
    let reply = "The local branch is level with the remote one again. ".repeat(5);
    let mut session = home.session("s");
    home.fire("Stop", session.user("pull main").assistant(&reply));
    assert!(home.texts(&["--type", "session"]).is_empty());
}

#[test]
fn a_late_side_question_does_not_stand_for_the_session() {
    let home = Home::new();
    let mut session = home.session("s");
    session.user(ASK).edit("src/cart.rs").assistant(CAUSE);
    session
        .user("Should the upcoming release be a patch or a minor version?")
        .assistant(&"A minor version fits, since the batch loader is a new feature. ".repeat(4))
        .passes("git commit -am x", "[main abc1234] Release 1.3");
    home.fire("Stop", &session);
    assert_eq!(
        home.texts(&["--type", "session"]),
        [format!(
            "Asked: {ASK}\nResult: {CAUSE} Committed: Release 1.3."
        )]
    );
}

#[test]
fn touching_up_a_document_gets_no_session_summary() {
    let home = Home::new();
    let mut session = home.session("s");
    session
        .user("Reword the preview section of the README")
        .edit("README.md")
        .assistant("The section opens with the preview's status, and the example follows it.");
    home.fire("Stop", &session);
    assert_eq!(home.texts(&["--type", "turn"]).len(), 1);
    assert!(home.texts(&["--type", "session"]).is_empty());
}
