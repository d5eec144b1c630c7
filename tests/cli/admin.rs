//! The verbs for an admin.

use crate::support::served_board::ServedBoard;
use crate::support::terminal::assert_transcript;
use crate::support::web::Receiver;

#[test]
fn people_and_keys() {
    let board = ServedBoard::simple();
    let mut terminal = board.terminal();
    terminal.replace(r"(?m)^[0-9a-f]{8,}  ", "[link]  ");
    terminal.run(
        r#"
        relay user links
        relay user add Ada --role admin
        relay user links
        relay user revoke-link $(relay user links --field 0.id)
        relay user revoke-link 0000
        relay key create Grace
        relay key create build-box --role runner
        RELAY_API_KEY=$(relay key create Alan --field key) relay key list
        relay user list
        relay user remove Grace
        relay user remove Nobody
        relay key revoke build-box
        relay key revoke build-box
        relay key create Alan --role admin > /dev/null && relay key revoke Alan
        relay key list
        relay open
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn stages() {
    let board = ServedBoard::simple();
    board.add_card("Add a greeting", "Backlog");
    let mut terminal = board.terminal();
    terminal.run(
        "relay stage list
        relay stage add Ideas --type queue --before Backlog
        relay stage edit Code --name Build --wip-limit 6
        relay stage rm Ideas
        relay stage rm Backlog
        relay stage rm Build
        relay stage edit Ship --type queue
        relay stage edit Ship --name build
        relay stage edit Backlog --sublanes review
        relay stage edit Done --before Build
        relay stage list
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn agents_and_harnesses() {
    let board = ServedBoard::simple();
    board.sandbox.write("repo/own.json", r#"{"key": "own", "command": "own [--model {model}]"}"#);
    board.sandbox.write("repo/typo.json", r#"{"key": "own", "comand": "own"}"#);
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay harness set typo.json
        relay harness set missing.json
        relay harness set own.json
        relay harness list
        relay harness show own
        relay harness show codx
        relay agent set Quick --harness codx
        relay agent set Quick --harness own --model small
        relay agent list
        relay settings default_agent Quick
        relay agent rm Quick
        relay harness rm own
        relay harness rm codex
        relay settings default_agent ""
        relay agent rm Quick
        relay harness rm own
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn triggers() {
    let board = ServedBoard::simple();
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay trigger list
        relay trigger set issues --preset github-issue
        relay trigger set nightly --cron "0 3 * * *" --time-zone Europe/Berlin --title "Upgrade {.date}"
        relay trigger set alerts --when '.status == "firing"' --title "{.name} is down" --stage "Next up"
        relay trigger set weekly --cron "on Mondays" --title "Tidy"
        relay trigger set other --preset gitlab
        relay trigger fire alerts --body '{"status": "resolved"}'
        relay trigger fire alerts --body '{"status": "firing", "name": "The shop"}'
        relay trigger fire alerts --body '{"status": "firing", "name": "The shop"}'
        relay trigger set backlog --poll github --cron "0 3 * * *"
        relay trigger set backlog --poll gitlab
        relay trigger set backlog --poll github --label agents
        relay trigger fire backlog
        relay trigger list
        relay trigger rm alerts
        relay trigger fire alerts
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn notifications() {
    let board = ServedBoard::simple();
    let receiver = Receiver::answering(&["404"]);
    let mut terminal = board.terminal();
    terminal.set("RECEIVER", &receiver.url);
    terminal.run(
        "relay notify list
        relay notify set team slack hooks.example/x
        relay notify set team slack $RECEIVER/secret-path --events in_review,failed
        relay notify test team
        relay notify test team
        relay notify set deploys webhook $RECEIVER/hook
        relay notify list
        relay notify rm team
        relay notify test team
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn settings_and_the_budget() {
    let board = ServedBoard::simple();
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay budget
        relay settings verify_command
        relay settings verify_command true
        relay settings daily_budget_usd '$20'
        relay settings card_budget_usd none
        relay settings harness_caps.codex 2
        relay settings time_zone Europe/Berlin
        relay settings
        relay budget
        relay settings verify_comand
        relay settings verify_comand "make check"
        relay settings lease_shared_s soon
        relay settings default_agent Nobody
        relay settings time_zone Mars/Olympus
        relay settings test_paths "checks/ *.{js,ts}"
        relay settings daily_budget_usd -- -1
        relay settings verify_command ""
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn backups_and_the_export() {
    let board = ServedBoard::simple();
    board.add_card("Add a greeting", "Backlog");
    let mut terminal = board.terminal();
    terminal.replace(r"\(\d+(\.\d)? [kKM]B\)", "([size])");
    terminal.run(
        "relay backup shared.txt
        relay backup backup.tar
        relay restore-backup shared.txt --data ../restored
        relay restore-backup backup.tar --data ../restored
        relay restore-backup backup.tar --data ../restored
        relay export
        relay export
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn repositories() {
    let board = ServedBoard::simple();
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay repo add --name app
        git init -qb main ../mono && mkdir -p ../mono/web ../mono/api ../mono/new
        echo '{"scripts": {"test": "node --test", "dev": "vite"}}' > ../mono/web/package.json
        cd ../mono && touch api/main.c && git add -A && git commit -qm Begin
        relay create "In a repository that is not on the board" --repo web
        relay repo add ../mono/web
        relay repo add ../mono/web
        relay repo add ../mono/new
        relay repo add ../mono/api --base release
        relay repo add ../mono/api
        relay repo add ../nowhere
        relay repo edit api --verify "make check" --name server
        relay repo edit server
        relay repo list
        cd ../mono/web && relay create "In a folder"
        cd ../mono && relay create "Between two folders"
        cd .. && relay create "In no clone"
        relay repo rm web
        relay repo move RLY-1 server
        relay repo rm web
        "#,
    );
    assert_transcript!(terminal);
}
