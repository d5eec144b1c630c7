//! `relay import`, on other trackers' exports. The files in `fixtures/imports` have the trackers'
//! layouts, with made-up work.

use relay::ops::import::{self, ParsedCards, ReadOptions};
use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::served_board::ServedBoard;
use crate::support::terminal::assert_transcript;

const JIRA: &str = include_str!("../../fixtures/imports/jira-all-fields.csv");
const JIRA_CURRENT: &str = include_str!("../../fixtures/imports/jira-current-fields.csv");
const LINEAR: &str = include_str!("../../fixtures/imports/linear.csv");
const TRELLO_CSV: &str = include_str!("../../fixtures/imports/trello.csv");
const TRELLO_JSON: &str = include_str!("../../fixtures/imports/trello.json");

fn try_to_read(name: &str, bytes: impl AsRef<[u8]>) -> anyhow::Result<ParsedCards> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    import::read(path.to_str().unwrap(), &ReadOptions::default())
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> ParsedCards {
    try_to_read(name, bytes).unwrap()
}

/// Each card's key, title, description, acceptance criteria and tag.
fn cards(parsed: &ParsedCards) -> Value {
    let cards = parsed.cards.iter();
    cards
        .map(|card| {
            let key = card.item.as_ref().map(|item| &item.key);
            json!([key, card.title, card.description, card.acceptance_criteria, card.tag])
        })
        .collect()
}

fn titles(parsed: &ParsedCards) -> Vec<&str> {
    parsed.cards.iter().map(|card| card.title.as_str()).collect()
}

#[test]
fn jiras_export_of_all_fields() {
    let parsed = read("Jira.csv", JIRA);
    let steps = "## Steps\n\n1. Search for `café`\n1. Open the **first** result\n   \
                 - See [the log](https://logs.example/7)\n\n(attached in Jira: blank.png)";
    let criteria = "- Accents are kept\n- A test covers it";
    let expected = json!([
        ["SHOP-1", "Café names lose their accents", steps, criteria, "search"],
        ["SHOP-2", "Update the dependencies", "For the web app; not the API.", "", "chore"],
        ["SHOP-3", "Update the dependencies", "", "", null],
        ["SHOP-7", "Totals round the wrong way", "- Add 0.10 three times", "", null],
    ]);
    assert_eq!(cards(&parsed), expected);
    assert_eq!(parsed.notes[0], "Left out 3 finished rows: Done (1), Won't Do (1), Live (1).");
    let link = parsed.cards[1].item.as_ref().unwrap().url.as_deref();
    assert_eq!(link, Some("https://shop.atlassian.example/browse/SHOP-2"));
}

#[test]
fn jiras_export_in_other_languages() {
    for export in [
        "Resumen,Clave de incidencia,Estado,Resolución\nA,P-1,Por hacer,\nB,P-2,Otro,Listo\n",
        "Résumé,Clé de ticket,État,Catégorie d'état\nA,P-1,À faire,A faire\nB,P-2,Livré,Terminé\n",
        "Zusammenfassung;Vorgangsschlüssel;Status;Lösung\nA;P-1;Offen;Nicht erledigt\nB;P-2;Fertig;\n",
    ] {
        assert_eq!(cards(&read("Jira.csv", export)), json!([["P-1", "A", null, null, null]]));
    }
}

#[test]
fn linears_export() {
    let parsed = read("linear.csv", LINEAR);
    let steps = "## Steps\n\n| Name | Shown |\n| --- | --- |\n| Café | Caf |";
    let expected = json!([
        ["ENG-1", "Café names lose their accents", steps, null, "Bug"],
        ["ENG-2", "--verbose prints nothing", "- Run it, with the flag", null, null],
    ]);
    assert_eq!(cards(&parsed), expected);
    let left_out = "Left out 3 finished rows: Completed (1), Cancelled (1), Archived (1).";
    assert_eq!(parsed.notes[0], left_out);
}

#[test]
fn trellos_two_exports_name_the_same_items() {
    let parsed = read("board.json", TRELLO_JSON);
    let steps = "Search for `café`.\n\n### Steps\n\n- [x] Find the cause\n- [ ] Mend the index";
    let criteria = "- [ ] Accents are kept";
    let expected = json!([
        ["Short001", "Café names lose their accents", steps, criteria, "Bug, urgent"],
        ["Short000", "Update the dependencies", "", "", null],
    ]);
    assert_eq!(cards(&parsed), expected);
    let left_out =
        "Left out 4 cards: Archived (1), Completed (1), Done 🎉 (1), In an archived list (1).";
    assert_eq!(parsed.notes[0], left_out);

    let from_csv = read("board.csv", TRELLO_CSV);
    assert_eq!(from_csv.cards.len(), 2);
    for (row, card) in from_csv.cards.iter().rev().zip(&parsed.cards) {
        let [row_item, card_item] = [row, card].map(|card| card.item.as_ref().unwrap());
        assert_eq!((&row_item.identity, &row_item.key), (&card_item.identity, &card_item.key));
        assert_eq!(row.tag, card.tag);
    }
    let board: Value = serde_json::from_str(TRELLO_JSON).unwrap();
    let one_card = read("card.json", board["cards"][0].to_string());
    assert_eq!(titles(&one_card), ["Update the dependencies"]);
}

/// An export as a spreadsheet saves it again, in a language with decimal commas.
fn saved_again(export: &str, separator: u8) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    for row in csv::ReaderBuilder::new().has_headers(false).from_reader(export.as_bytes()).records()
    {
        let row = row.unwrap();
        let cells = row.iter().map(|cell| match cell {
            "true" => "WAHR",
            "false" => "FALSCH",
            other => other,
        });
        writer.write_record(cells).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap().replace('\n', "\r\n")
}

#[test]
fn an_export_reads_the_same_however_it_was_saved() {
    for export in [JIRA, JIRA_CURRENT, LINEAR, TRELLO_CSV] {
        let tabs = format!("\u{feff}{}", saved_again(export, b'\t'));
        let forms: [Vec<u8>; 4] = [
            format!("\u{feff}{}", saved_again(export, b';')).into(),
            tabs.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            format!("Backlog\n\n{export}\n,,\n").into(),
            export.replace('\n', "\r").into(),
        ];
        for (index, bytes) in forms.iter().enumerate() {
            assert_eq!(read("saved.txt", bytes), read("clean.csv", export), "form {index}");
        }
    }
}

#[test]
fn a_key_counts_once_and_a_row_number_is_no_key() {
    let joined = read("joined.csv", format!("{LINEAR}{LINEAR}"));
    assert_eq!(joined.cards, read("linear.csv", LINEAR).cards);
    assert_eq!(joined.notes.last().unwrap(), "Left out all but the first of ENG-1, ENG-2.");
    let numbered = read("own.csv", "ID,Team,Title\n1,Web,One\n");
    assert_eq!(cards(&numbered), json!([[null, "One", null, null, null]]));
}

#[test]
fn a_total_under_an_export_is_no_card() {
    let parsed = read("Jira.csv", format!("{JIRA_CURRENT},,,Total\n"));
    assert_eq!(parsed.cards, read("Jira.csv", JIRA_CURRENT).cards);
    assert_eq!(parsed.notes[0], "Left out line 7, which has no key.");
}

#[test]
fn a_row_whose_cells_are_also_names_of_columns_is_no_header() {
    let parsed = read("own.csv", "Summary,Type,Result\nOne,Bug,\nTwo,Task,Done\nThree,Bug,\n");
    assert_eq!(titles(&parsed), ["One", "Two", "Three"]);
}

#[test]
fn a_person_can_name_more_to_leave_out() {
    let leave_out = vec!["to-do".to_owned(), "REOPENED".to_owned()];
    let options = ReadOptions { leave_out, ..ReadOptions::default() };
    for name in ["jira-all-fields.csv", "trello.csv", "trello.json"] {
        let path = format!("{}/fixtures/imports/{name}", env!("CARGO_MANIFEST_DIR"));
        assert_eq!(titles(&import::read(&path, &options).unwrap()), ["Update the dependencies"]);
    }
}

#[test]
fn a_markdown_table_is_a_table() {
    let table = "| Title | Notes | Labels | Status |\n|:--|---|---|---|\n\
                 | One | `a \\| b`<br>Next | ui, web | |\n| Two | | | Done |\n| Three |\n";
    let expected =
        json!([[null, "One", "`a | b`\nNext", null, "ui"], [null, "Three", null, null, null]]);
    for name in ["plan.md", "plan.txt", "plan.csv"] {
        assert_eq!(cards(&read(name, format!("# Plan\n\n{table}"))), expected, "{name}");
    }
    let with_a_legend = read("plan.md", format!("{table}\n- ui: what people see\n"));
    assert_eq!(cards(&with_a_legend), expected);
    assert_eq!(with_a_legend.notes.last().unwrap(), "Read the table, and left out 1 list item.");
    let in_an_item = "- One\n\n  | Name | Size |\n  |---|---|\n  | a | 1 |\n  | b | 2 |\n";
    assert_eq!(titles(&read("plan.txt", in_an_item)), ["One"]);
    let error = try_to_read("plan.md", table.replace("\\|", "|").replace("| |\n", "| To do |\n"));
    assert_has(&error.unwrap_err().to_string(), "line 3 has more cells");
}

#[test]
fn json_may_have_a_description_and_a_tag() {
    let json = json!([
        {"title": "One", "description": "First", "tag": "ui", "labels": ["web"]},
        {"title": "One", "description": "Second", "labels": ["web"]},
        {"title": "Old", "state": "CLOSED"},
    ]);
    let parsed = read("cards.json", json.to_string());
    let expected =
        json!([[null, "One", "First", null, "ui"], [null, "One", "Second", null, "web"]]);
    assert_eq!(cards(&parsed), expected);
    assert_ne!(parsed.cards[0].source, parsed.cards[1].source);
    assert_eq!(parsed.notes, ["Left out 1 finished issue: closed (1)."]);
}

#[test]
fn a_list_that_stops_at_the_default_limit_of_gh_is_pointed_out() {
    let notes_on = |count: u32| {
        let issue =
            |n| json!({"title": "One", "url": format!("https://github.com/a/b/issues/{n}")});
        read("issues.json", (0..count).map(issue).collect::<Value>().to_string()).notes.concat()
    };
    assert_has(&notes_on(30), "--limit");
    assert_eq!(notes_on(31), "");
}

#[test]
fn jiras_markup_becomes_markdown() {
    let cases = [
        (
            "*Bold*, _slanted_, -struck- and +underlined+",
            "**Bold**, _slanted_, ~~struck~~ and underlined",
        ),
        ("{color:#ff5630}*Red*{color} a{*}b{*}", "**Red** a**b**"),
        ("{{{}a*b*c{}}} and {{f({x})}}", "`a*b*c` and `f({x})`"),
        ("[https://a.example|https://a.example|smart-link] [~ada]", "<https://a.example> @ada"),
        ("Run {code:java}\n# a *b*\n{code} again", "Run\n\n```java\n# a *b*\n```\n\nagain"),
        ("{noformat}```{noformat}", "````\n```\n````"),
        ("{quote}One\n* Two{quote}\nThree", "> One\n> - Two\n\nThree"),
        ("{panel:title=Note|bgColor=#fff}\nOne\n{panel}\nTwo", "**Note**\nOne\n\nTwo"),
        ("* a\n** b\n*# c\n*#* d\n* e", "- a\n  - b\n  1. c\n     - d\n- e"),
        (
            "Sizes\n||A||B||\n|[x|https://a.example]|{{a|b}}|\nEnd",
            "Sizes\n\n| A | B |\n| --- | --- |\n| [x](https://a.example) | `a\\|b` |\n\nEnd",
        ),
        ("h2. \nh3. One", "### One"),
        ("|a|b|", "|  |  |\n| --- | --- |\n| a | b |"),
        ("One\n----\nA <div> shows", "One\n\n---\nA \\<div> shows"),
    ];
    let unchanged = [
        "2 * 3 * 4, ls -a -l, C++ and a_b_c, or *.rs and *.md",
        "## Pasted\n\n**Bold** and `a *b*` [link](https://a.example/-x-)",
        "An {code} that never ends! It [is] C:\\Users\\me!",
    ];
    for (markup, markdown) in cases.into_iter().chain(unchanged.map(|text| (text, text))) {
        let parsed = read("Jira.csv", format!("Summary,Issue key,Description\nA,P-1,\"{markup}\""));
        assert_eq!(parsed.cards[0].description.as_deref(), Some(markdown));
    }
}

#[test]
fn importing_an_export_again() {
    let board = ServedBoard::simple();
    // With no key, a row is known by its words, as release 0.1.0 knew every row.
    let by_words = "Title,Description\nTotals round the wrong way,'- Add 0.10 three times\n";
    let edited = JIRA.replace("Update the", "Upgrade the");
    let files = [
        ("old.csv", by_words),
        ("all.csv", JIRA),
        ("edited.csv", &edited),
        ("few.csv", JIRA_CURRENT),
    ];
    for (name, text) in files {
        board.sandbox.write(&format!("repo/{name}"), text);
    }
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay import old.csv
        relay import all.csv
        relay import few.csv
        relay tag RLY-4 mine
        relay import edited.csv --site https://shop.atlassian.example/
        relay card RLY-3
        "#,
    );
    assert_transcript!(terminal);
}
