//! People's and agents' Markdown. Any HTML in it is shown as text, and no remote image is loaded.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// What is deeper shows as plain text, since the sanitiser's work grows with the square of the depth.
const DEPTH_MAX: usize = 32;

pub fn markdown(text: &str) -> Markup {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut images_shown = Vec::new();
    let mut depth = 0;
    let is_shallow = |event: &Event| {
        let (opens, closes) = (matches!(event, Event::Start(_)), matches!(event, Event::End(_)));
        depth = depth + usize::from(opens) - usize::from(closes);
        !(opens || closes) || depth + usize::from(closes) <= DEPTH_MAX
    };
    let events = Parser::new_ext(text, options).filter(is_shallow).map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::SoftBreak => Event::HardBreak,
        Event::TaskListMarker(is_done) => Event::Text(if is_done { "☑ " } else { "☐ " }.into()),
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            let is_an_attachment = dest_url
                .strip_prefix("/api/attachments/")
                .is_some_and(|id| id.parse::<u64>().is_ok());
            images_shown.push(is_an_attachment);
            Event::Start(if is_an_attachment {
                Tag::Image { link_type, dest_url, title, id }
            } else {
                Tag::Link { link_type, dest_url, title, id }
            })
        }
        Event::End(TagEnd::Image) if images_shown.pop() == Some(false) => Event::End(TagEnd::Link),
        other => other,
    });
    let mut unsafe_html = String::new();
    pulldown_cmark::html::push_html(&mut unsafe_html, events);
    html! { .prose { (PreEscaped(ammonia::clean(&unsafe_html))) } }
}

#[cfg(test)]
mod tests {
    #[test]
    fn deep_nesting_keeps_its_words_and_loses_its_tags() {
        let html =
            super::markdown(&format!("{} *deep*\n\nafter", ">".repeat(100_000))).into_string();
        assert_eq!(html.matches("<blockquote>").count(), super::DEPTH_MAX);
        assert!(html.contains("deep") && html.contains("</blockquote>\n<p>after</p>"), "{html}");
    }
}
