//! People's and agents' Markdown. Any HTML in it is shown as text, and no remote image is loaded.

use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// What is deeper shows as plain text, since the sanitiser's work grows with the square of the depth.
const DEPTH_MAX: usize = 32;

/// Renders Markdown as HTML that is safe to put in a page.
pub fn markdown(text: &str) -> Markup {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut depth = 0;
    let mut open_images = Vec::new();
    let events = Parser::new_ext(text, options)
        .into_offset_iter()
        .map(|(event, range)| keep_names_whole(event, text, range))
        .filter(|event| is_shallow(event, &mut depth))
        .map(|event| link_remote_images(event, &mut open_images))
        .map(as_plain_text);
    let mut unsafe_html = String::new();
    pulldown_cmark::html::push_html(&mut unsafe_html, events);
    html! { .prose { (PreEscaped(ammonia::clean(&unsafe_html))) } }
}

/// Whether an event is text, or a tag that is not too deep. `depth` counts the tags that are open.
fn is_shallow(event: &Event, depth: &mut usize) -> bool {
    match event {
        Event::Start(_) => {
            *depth += 1;
            *depth <= DEPTH_MAX
        }
        Event::End(_) => {
            *depth -= 1;
            *depth < DEPTH_MAX
        }
        _ => true,
    }
}

/// Turns each image that is not an attachment into a link.
///
/// `open_images` has the tag that will close each image that has begun.
fn link_remote_images<'a>(event: Event<'a>, open_images: &mut Vec<TagEnd>) -> Event<'a> {
    match event {
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            let attachment_id = dest_url.strip_prefix("/api/attachments/");
            let tag = if attachment_id.is_some_and(|id| id.parse::<u64>().is_ok()) {
                Tag::Image { link_type, dest_url, title, id }
            } else {
                Tag::Link { link_type, dest_url, title, id }
            };
            open_images.push(tag.to_end());
            Event::Start(tag)
        }
        Event::End(TagEnd::Image) => Event::End(open_images.pop().unwrap_or(TagEnd::Image)),
        other => other,
    }
}

/// Shows HTML, line breaks and tick boxes as they were typed.
fn as_plain_text(event: Event) -> Event {
    match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::SoftBreak => Event::HardBreak,
        Event::TaskListMarker(true) => Event::Text("☑ ".into()),
        Event::TaskListMarker(false) => Event::Text("☐ ".into()),
        other => other,
    }
}

/// Puts back the marks of an emphasis that is really part of a name or a path, such as `__init__` or
/// `src/*.rs and tests/*.rs`. `range` is where the whole emphasis stands in `source`.
fn keep_names_whole<'a>(event: Event<'a>, source: &'a str, range: Range<usize>) -> Event<'a> {
    let mark_length = match event {
        Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => 1,
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => 2,
        _ => return event,
    };
    let marked = &source[range.clone()];
    let mark = marked.get(..mark_length).unwrap_or_default();
    let follows_a_slash = source[..range.start].ends_with('/');
    let is_an_identifier = marked.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_in_a_name = match mark {
        "__" => follows_a_slash || is_an_identifier,
        "_" | "*" => follows_a_slash,
        _ => false,
    };
    if is_in_a_name { Event::Text(mark.into()) } else { event }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_and_paths_keep_their_underscores_and_stars() {
        let shown = |text: &str| super::markdown(text).into_string();
        for text in [
            "pkg/__init__.py:6: in the module",
            "Call __init__ and then __repr__.",
            "See a/_private.py and b/trailing_.py",
            "Change src/*.rs and tests/*.rs",
        ] {
            assert!(shown(text).contains(&format!("<p>{text}</p>")), "{}", shown(text));
        }
        let emphasis = shown("_one_ *two* **three**/**four** __five six__");
        let expected = "<em>one</em> <em>two</em> <strong>three</strong>/<strong>four</strong> \
                        <strong>five six</strong>";
        assert!(emphasis.contains(expected), "{emphasis}");
    }

    #[test]
    fn deep_nesting_keeps_its_words_and_loses_its_tags() {
        let html =
            super::markdown(&format!("{} *deep*\n\nafter", ">".repeat(100_000))).into_string();
        assert_eq!(html.matches("<blockquote>").count(), super::DEPTH_MAX);
        assert!(html.contains("deep") && html.contains("</blockquote>\n<p>after</p>"), "{html}");
    }
}
