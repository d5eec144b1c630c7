//! What stands in front of `tiny_http`, as a raw connection meets it.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use super::{check_in, new_card};
use crate::support::team::{ADMIN_KEY, Team};
use crate::support::{assert_has, eventually, wait_until};

fn send(team: &Team, request: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(team.address()).unwrap();
    stream.write_all(request.as_ref()).unwrap();
    stream
}

fn read_to_end(mut stream: TcpStream) -> String {
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

fn claim(name: &str) -> String {
    let body = check_in(name).to_string();
    format!(
        "POST /api/node-jobs/claim HTTP/1.1\r\n\
         Authorization: Bearer {ADMIN_KEY}\r\n\
         Connection: close\r\n\
         Content-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

#[test]
fn a_request_past_a_limit_is_told_which() {
    let team = Team::simple();
    let long_header = format!("GET /healthz HTTP/1.1\r\nX: {}", "a".repeat(100_000));
    for (request, status, words) in [
        (long_header.as_str(), "431", "16 KiB"),
        (
            "POST /api/cards HTTP/1.1\r\nContent-Length: 99999999999999999999999\r\n\r\n",
            "413",
            "4 MiB",
        ),
        ("POST /api/cards HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", "411", "Content-Length"),
        (
            "POST /api/cards HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
            "400",
            "one Content-Length",
        ),
        ("GET /healthz HTTP/2.0\r\n\r\n", "400", "not HTTP/1.1"),
    ] {
        let reply = read_to_end(send(&team, request));
        assert!(reply.starts_with(&format!("HTTP/1.1 {status}")), "{reply}");
        assert_has(&reply, words);
    }
}

#[test]
fn one_connection_serves_requests_in_turn_whatever_their_cookies() {
    let team = Team::simple();
    let requests = concat!(
        "GET /healthz HTTP/1.1\r\nCookie: other=é\r\n\r\n",
        "GET /é HTTP/1.1\r\n\r\n",
        "HEAD /assets/relay.css HTTP/1.1\r\n\r\n",
        "GET /assets/relay.css HTTP/1.1\r\n\r\n",
        "POST /api/cards HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n{}",
        "GET /healthz HTTP/1.0\r\n\r\n",
    );
    let replies = read_to_end(send(&team, requests));
    let statuses: Vec<_> = replies.split("HTTP/1.1 ").skip(1).map(|reply| &reply[..3]).collect();
    assert_eq!(statuses, ["200", "404", "200", "200", "100", "401", "200"]);
}

#[test]
fn silent_slow_and_waiting_clients_hold_no_worker() {
    let team = Team::simple();
    let stalls = ["", "GET /heal", "POST /api/cards HTTP/1.1\r\nContent-Length: 9999\r\n\r\n{"];
    let _stalled: Vec<_> = stalls.iter().cycle().take(60).map(|start| send(&team, start)).collect();
    let waiting: Vec<_> =
        (0..40).map(|number| send(&team, claim(&format!("runner-{number}")))).collect();
    eventually("every claim has arrived", || team.api().get("/api/runners").get(39).cloned());
    for stream in &waiting {
        stream.set_nonblocking(true).unwrap();
        assert_eq!(stream.peek(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    }
    new_card(&team.api(), "Next up");
    let answered = || waiting.iter().filter(|stream| stream.peek(&mut [0]).is_ok()).count();
    wait_until("a claim has the job", || answered() > 0);
    assert_eq!(answered(), 1);
}

#[test]
fn nothing_is_claimed_for_a_client_that_has_hung_up() {
    let team = Team::simple();
    let gone = send(&team, claim("gone"));
    eventually("the claim has arrived", || team.api().get("/api/runners").get(0).cloned());
    gone.shutdown(std::net::Shutdown::Write).unwrap();
    assert!(read_to_end(gone).starts_with("HTTP/1.1 204"));
    new_card(&team.api(), "Next up");
    assert_eq!(team.api().post("/api/node-jobs/claim", check_in("here")).data()["ref"], "RLY-1");
}
