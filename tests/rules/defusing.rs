//! What is changed in outside text before a forge reads it.

use relay::model::forge::defuse;

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(defuse(text), expected);
    assert_eq!(defuse(expected), expected, "a second pass");
}

#[test]
fn no_keyword_is_left_next_to_a_reference() {
    let keywords = "close closes closed fix fixes fixed resolve resolves resolved Fixes CLOSES";
    let references = [
        "#3",
        "GH-3",
        "gh-3",
        "acme#3",
        "acme/my.shop#3",
        "https://github.com/acme/shop/issues/3",
        "http://git.example:8443/acme/shop/pull/3",
    ];
    for keyword in keywords.split(' ') {
        for gap in [" ", ": ", " :  ", "\n"] {
            for reference in references {
                check(
                    &format!("Crash, {keyword}{gap}{reference}."),
                    &format!("Crash, {keyword}{gap}ticket {reference}."),
                );
            }
        }
    }
    check("Fixes:#3", "Fixes: ticket #3");
    check("fix(#3): the cart", "fix(ticket #3): the cart");
    check("fix fix#3, closes #4", "fix ticket fix ticket #3, closes ticket #4");
}

#[test]
fn nobody_is_mentioned() {
    check("@ada,@sam-@tim (@acme/everyone)", "@ ada,@ sam-@ tim (@ acme/everyone)");
}

#[test]
fn other_text_stays() {
    for text in [
        "Fix the cart, as in #3",
        "fix: the prefix #3 and fixtures#4",
        "Fixes https://example.com/notes",
        "Ada <ada@example.com>, Tool <1+tool[bot]@users.noreply.github.com>",
    ] {
        check(text, text);
    }
}
