//! Relay's client of GitHub, with the real `gh`: conditional requests, and each way of failing.

use std::time::Duration;

use relay::client::github::{Error, GitHub, RateLimit};
use relay::model::forge::Permission;

use crate::support::github::{Fault, GitHubStandIn, VIEWER};
use crate::support::sandbox::{TestSandbox, loopback};
use crate::support::{assert_has, eventually};

fn start() -> (TestSandbox, GitHubStandIn, GitHub) {
    let mut sandbox = TestSandbox::empty_in(&std::env::temp_dir());
    let stand_in = GitHubStandIn::start_for(&mut sandbox);
    let github = stand_in.client(&sandbox);
    (sandbox, stand_in, github)
}

fn error_of(fault: Fault) -> Error {
    let (_sandbox, stand_in, github) = start();
    stand_in.state().fault = Some(fault);
    github.signed_in_as().unwrap_err()
}

#[test]
fn a_reply_that_has_not_changed_is_not_counted() {
    let (sandbox, stand_in, github) = start();
    assert_eq!(github.signed_in_as().unwrap(), VIEWER);
    assert_eq!(github.permission_of("kim").unwrap(), Permission::Read);
    assert_eq!(stand_in.client(&sandbox).permission_of("kim").unwrap(), Permission::Read);
    assert_eq!(stand_in.state().charged, 2);

    stand_in.state().roles.insert("kim".to_owned(), "maintain");
    assert_eq!(github.permission_of("kim").unwrap(), Permission::Write);
    assert_eq!(github.permission_of("dependabot[bot]").unwrap(), Permission::None);
    assert_eq!(stand_in.state().charged, 4);
    assert_eq!(github.counted_requests(), 4);
}

#[test]
fn each_refusal_is_told_apart_and_names_its_fix() {
    let expired = error_of(Fault::BadCredentials);
    assert!(matches!(expired, Error::SignInExpired { .. }), "{expired:?}");
    assert_has(&expired.to_string(), "`gh auth login --hostname github.localhost`");
    let forbidden = error_of(Fault::NeedsPermission("checks=read"));
    assert!(matches!(forbidden, Error::Forbidden { .. }), "{forbidden:?}");
    assert_has(&forbidden.to_string(), "the permission checks=read");
    assert!(!expired.is_transient() && !forbidden.is_transient());
    assert!(matches!(error_of(Fault::NotFound), Error::NotFound { .. }));
    assert!(matches!(error_of(Fault::ServerError(502)), Error::ServerError { status: 502 }));
}

#[test]
fn a_rate_limit_says_which_it_is_and_when_to_try_again() {
    let secondary = |status, retry_after| Fault::SecondaryLimit { status, retry_after };
    for (fault, expected, seconds) in [
        (Fault::PrimaryLimit { seconds: 900 }, RateLimit::Primary, 800..=900),
        (secondary(403, Some(30)), RateLimit::Secondary, 30..=30),
        (secondary(403, None), RateLimit::Secondary, 60..=60),
        (secondary(429, None), RateLimit::Secondary, 60..=60),
    ] {
        let Error::RateLimited { limit, retry_after } = error_of(fault) else {
            panic!("{fault:?}")
        };
        assert_eq!(limit, expected);
        assert!(seconds.contains(&retry_after.as_secs()), "{fault:?} gave {retry_after:?}");
    }
}

#[test]
fn after_a_rate_limit_the_whole_machine_sends_nothing() {
    let (sandbox, stand_in, github) = start();
    stand_in.state().fault = Some(Fault::PrimaryLimit { seconds: 900 });
    github.signed_in_as().unwrap_err();
    stand_in.state().fault = None;
    let Err(Error::RateLimited { retry_after, .. }) = stand_in.client(&sandbox).signed_in_as()
    else {
        panic!("another client was not held back");
    };
    assert!(retry_after <= Duration::from_secs(900));
    assert_eq!(stand_in.state().requests.len(), 1);
}

#[test]
fn a_secondary_limit_that_comes_straight_back_doubles_the_pause() {
    let (_sandbox, stand_in, github) = start();
    stand_in.state().fault = Some(Fault::SecondaryLimit { status: 429, retry_after: Some(1) });
    let pause = eventually("it has asked twice", || {
        let error = github.signed_in_as().unwrap_err();
        (stand_in.state().requests.len() == 2).then_some(error)
    });
    assert_has(&pause.to_string(), "asked again in 2s");
}

#[test]
fn a_request_that_gh_sent_without_a_token_asks_for_a_sign_in() {
    assert!(matches!(error_of(Fault::Anonymous), Error::SignedOut { .. }));
}

#[test]
fn no_network_no_sign_in_and_no_gh_are_told_apart() {
    let (mut sandbox, stand_in, _) = start();
    let closed = std::net::TcpListener::bind(loopback()).unwrap().local_addr().unwrap();
    sandbox.set("HTTP_PROXY", &format!("http://{closed}"));
    let error = stand_in.client(&sandbox).signed_in_as().unwrap_err();
    assert!(matches!(error, Error::Unreachable(_)), "{error:?}");

    sandbox.env.remove("GH_TOKEN");
    sandbox.env.remove("GH_HOST");
    let error = stand_in.client(&sandbox).signed_in_as().unwrap_err();
    assert!(matches!(error, Error::SignedOut { .. }), "{error:?}");

    std::fs::remove_file(sandbox.path("bin/gh")).unwrap();
    let error = stand_in.client(&sandbox).signed_in_as().unwrap_err();
    assert!(matches!(error, Error::GhMissing), "{error:?}");
}
