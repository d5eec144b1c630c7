//! People's and agents' Markdown. Any HTML in it is shown as text, and no remote image is loaded.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

pub fn markdown(text: &str) -> Markup {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut images_shown = Vec::new();
    let events = Parser::new_ext(text, options).map(|event| match event {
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
