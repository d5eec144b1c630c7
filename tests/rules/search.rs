//! What search finds, and how it says that there is more.

use relay::model::card::filter::CardFilter;
use relay::web::pages;
use serde_json::json;

use crate::support::served_board::ServedBoard;
use crate::support::world::{World, request};
use crate::support::{assert_has, words_of};

fn board_with(titles: Vec<String>) -> World {
    let world = World::new(&super::one_flow());
    world
        .as_person(move |tx| {
            for title in titles {
                tx.create_card(request(json!({"title": title})), None)?;
            }
            Ok(())
        })
        .unwrap();
    world
}

fn refs(world: &World, words: &str, after: Option<&str>) -> Vec<String> {
    let matches = world.read(|tx| tx.search(words, &CardFilter::default(), after));
    matches.cards.into_iter().map(|card| card.card_ref.to_string()).collect()
}

#[test]
fn words_are_found_inside_text_that_has_no_spaces() {
    let titles = [
        "修正登录页面",
        "ログイン画面のバグを直す",
        "แก้ไขหน้าเข้าสู่ระบบ",
        "更新API文档和𠮷野家",
        "Mend the login page, 로그인을",
        "ปา",
    ];
    let world = board_with(titles.map(str::to_owned).to_vec());
    world.as_person(|tx| tx.edit_card("6", request(json!({"spec": "用户无法注册"})))).unwrap();
    for (words, expected) in [
        ("登录", "RLY-1"),
        ("录", "RLY-1"),
        ("面", "RLY-2 RLY-1"),
        ("页面 修正", "RLY-1"),
        ("页面\u{3000}修正", "RLY-1"),
        ("“登录”。", "RLY-1"),
        ("录登", ""),
        ("修页", ""),
        ("バグ", "RLY-2"),
        ("ハグ", ""),
        ("を", "RLY-2"),
        ("ระบบ", "RLY-3"),
        ("เข้า", "RLY-3"),
        ("เขา", ""),
        ("ปา", "RLY-6"),
        ("ป่า", ""),
        ("api", "RLY-4"),
        ("更新ap", "RLY-4"),
        ("𠮷", "RLY-4"),
        ("注册", "RLY-6"),
        ("log pa", "RLY-5"),
        ("로그인", "RLY-5"),
        ("ogin", ""),
        ("・", ""),
    ] {
        assert_eq!(refs(&world, words, None).join(" "), expected, "{words}");
    }
}

#[test]
fn a_long_list_says_that_it_goes_on_and_its_pages_hold_each_card_once() {
    let world = board_with(vec!["Step 7".to_owned(); 205]);
    for id in 101..=205 {
        world.as_person(move |tx| tx.archive(&id.to_string())).unwrap();
    }
    let page = |after| world.read(|tx| pages::search::page(tx, "7", &CardFilter::default(), after));

    assert_has(&words_of(&page(None)), "Showing 100 cards, and there are more. Show the next");
    assert_has(&page(None), r#"name="q" value="7""#);
    assert_has(&page(None), r#"href="/search?q=7&amp;after=RLY-1""#);
    assert!(!page(Some("RLY-106")).contains("there are more"));
    let found = [None, Some("RLY-1"), Some("RLY-106")].map(|after| refs(&world, "7", after));
    let open = (1..=100).rev().filter(|id| *id != 7);
    let expected = [7].into_iter().chain(open).chain((101..=205).rev());
    assert_eq!(found.concat(), expected.map(|id| format!("RLY-{id}")).collect::<Vec<_>>());
}

#[test]
fn the_command_line_says_when_it_stops_at_its_limit() {
    let board = ServedBoard::serve(board_with(vec!["Step".to_owned(); 1002]));
    for (limit, count, note) in [
        ("2", 2, "Showing 2 cards, and there are more. Add a word, or raise --limit.\n"),
        ("1001", 1001, "Showing 1001 cards, and there are more. Add a word, or raise --limit.\n"),
        ("1002", 1002, ""),
    ] {
        let ran = board.sandbox.relay(&["search", "step", "--limit", limit]);
        assert_eq!(ran.stdout.lines().count(), count);
        assert_eq!(ran.stderr, note);
    }
}
