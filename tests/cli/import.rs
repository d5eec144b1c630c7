//! `relay import`, on files as they are really saved.

use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::served_board::ServedBoard;
use crate::support::terminal::assert_transcript;

const CSV: &str =
    "Title,Description,Tag\nCafé menu,\"Crème, brûlée;\n\"\"hot\"\"\",food\nFix login,,\n";
const LIST: &str = "- Café menu\n  Crème, brûlée;\n  - hot\n- Fix login\n";
const ISSUES: &str = r#"[{
    "title": "Café menu",
    "body": "One\r\nTwo",
    "labels": [{"name": "food"}],
    "url": "https://github.example/1"}]"#;

fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> anyhow::Result<Value> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    let cards =
        relay::ops::import::read(folder.path().join(name).to_str().unwrap(), &Default::default())?
            .cards;
    Ok(cards.into_iter().map(|card| json!([card.title, card.description, card.tag])).collect())
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let expected =
        json!([["Café menu", "Crème, brûlée;\n\"hot\"", "food"], ["Fix login", null, null]]);
    let with =
        |separator: &str| CSV.replace(", ", "\0").replace(',', separator).replace('\0', ", ");
    let saved: [Vec<u8>; 11] = [
        CSV.into(),
        with(";").into(),
        with("\t").into(),
        utf16(&with("\t").replace('\n', "\r\n")),
        format!("\u{feff}{}", CSV.replace('\n', "\r\n")).into(),
        CSV.replace('\n', "\r").into(),
        CSV.replace("Title,Description,Tag", " TITLE ,description,Labels").into(),
        format!("sep=;\n{}", with(";")).into(),
        format!("Task,,\n\"Backlog, March\",,\n,,\n{CSV}").into(),
        format!("\n{}\n,,\n\n", CSV.replace("Fix login", ",,\n\nFix login")).into(),
        CSV.replace("Fix login", "Title,Description,Tag\nFix login").into(),
    ];
    for (index, bytes) in saved.iter().enumerate() {
        for name in ["cards.csv", "cards.txt"] {
            assert_eq!(read(name, bytes).unwrap(), expected, "form {index} as {name}");
        }
    }
    assert_eq!(
        read("one.csv", "Title\nRed, green\nBlue\n").unwrap(),
        json!([["Red, green", null, null], ["Blue", null, null]])
    );
}

#[test]
fn a_list_and_a_list_of_issues_do_too() {
    let expected = json!([["Café menu", "Crème, brûlée;\n- hot", null], ["Fix login", null, null]]);
    let saved: [Vec<u8>; 7] = [
        LIST.into(),
        utf16(&LIST.replace('\n', "\r\n")),
        format!("# Backlog\n\nFor March:\n\n{LIST}\n```\n- not a card\n```\n").into(),
        LIST.replace("- Café", "* [ ] Café").replace("- Fix", "\n* [x] Done\n*\n* [ ] Fix").into(),
        LIST.replace("\n  ", "\n   ")
            .replace("- Café", "1. Café")
            .replace("- Fix", "2) Fix")
            .into(),
        LIST.replace("- Café", "•\tCafé").replace("- Fix", "• Fix").into(),
        LIST.lines().map(|line| format!("    {line}  \n")).collect::<String>().into(),
    ];
    for (index, bytes) in saved.iter().enumerate() {
        assert_eq!(read("cards.md", bytes).unwrap(), expected, "form {index}");
    }
    let expected = json!([["Café menu", "One\nTwo\n\nFrom https://github.example/1", "food"]]);
    for bytes in [
        ISSUES.into(),
        utf16(ISSUES),
        format!("```json\n{ISSUES}\n```\n").into(),
        format!("\u{feff}{}", ISSUES.replace("}]", "},]")).into_bytes(),
    ] {
        assert_eq!(read("issues", bytes).unwrap(), expected);
    }
}

#[test]
fn what_cannot_be_read_names_its_cause() {
    let cases: [(&str, &[u8], &str); 11] = [
        ("a.csv", b"Issue key,Issue Type\nP-1,Task\nP-2,Bug\n", "no row names a Title column"),
        ("a.csv", b"T\0i\0t\0l\0e\0", "seems to be UTF-16"),
        ("a.json", b"\n", "is empty"),
        ("a.csv", b"Title,Body\nA,\"open\nB,b\n", "a quote on line 2 is never closed"),
        ("a.csv", b"Title\nCaf\xe9\n", "not UTF-8"),
        ("a.csv", b"Fix login,soon\n", "no row names a Title column"),
        ("a.csv", b"Title,Tag\nOne,a\nRed, green,b\n", "line 3 has more cells"),
        ("a.md", b"Only words.\n", "no list"),
        ("a.json", b"[{\"number\": 1}]", "missing field `title`"),
        ("a", b"12\tOPEN\tFix login\tbug\n", "gh issue list --limit 10000 --json"),
        ("a.xlsx", b"PK", "Save its sheet as CSV"),
    ];
    for (name, bytes, cause) in cases {
        assert_has(&read(name, bytes).unwrap_err().to_string(), cause);
    }
}

#[test]
fn importing_cards() {
    let board = ServedBoard::simple();
    let files: [(&str, &[u8]); 4] = [
        ("cards.csv", "Title;Owner;Stage\nCafé menu;ops;next up\nFix login;;\n;ops;\n".as_bytes()),
        ("cards.md", b"- Fix  login\n- Add a greeting\n  People like to be greeted.\n"),
        ("excel.csv", b"Title\r\nCaf\xe9 menu\r\n"),
        ("bad.csv", b"Title,Stage\nGood,\nBad,Nowhere\n"),
    ];
    for (name, bytes) in files {
        board.sandbox.write(&format!("repo/{name}"), bytes);
    }
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay import cards.csv --dry-run
        relay import cards.csv --tag march
        relay import cards.md
        relay import excel.csv
        relay import excel.csv --encoding windows-1252
        relay import bad.csv
        seq -f "- Card %g" 10001 | relay import -
        relay board
        "#,
    );
    assert_transcript!(terminal);
}
