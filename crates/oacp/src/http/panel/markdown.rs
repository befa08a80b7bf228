//! An agent's Markdown as HTML that can run nothing and load nothing.

use std::sync::LazyLock;

use ammonia::UrlRelative;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// The sanitizer's work grows with the square of the nesting.
const MAX_DEPTH: usize = 32;
/// A link's target can be defined once and used many times, so the HTML has a limit of its own.
const MAX_HTML_BYTES: usize = 2 << 20;
/// A browser lays a table out in one go, and stops answering meanwhile.
const MAX_ELEMENTS: usize = 10_000;

static SANITIZER: LazyLock<ammonia::Builder> = LazyLock::new(|| {
    let mut sanitizer = ammonia::Builder::default();
    sanitizer
        .rm_tags(["img"])
        .url_schemes(["http", "https", "mailto"].into())
        .url_relative(UrlRelative::Deny)
        .link_rel(Some("noopener noreferrer nofollow"))
        .set_tag_attribute_value("a", "target", "_blank");
    sanitizer
});

/// Gives nothing for text that is too tangled to be prose.
pub fn render(text: &str) -> Option<String> {
    let (mut depth, mut deepest, mut elements, mut html) = (0usize, 0, 0, String::new());
    let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).map(|event| {
        depth = depth.saturating_add_signed(
            isize::from(matches!(event, Event::Start(_))) - isize::from(matches!(event, Event::End(_))),
        );
        deepest = depth.max(deepest);
        elements += usize::from(!matches!(event, Event::End(_) | Event::Text(_)));
        tamed(event)
    });
    pulldown_cmark::html::push_html(&mut html, events);
    let is_prose = deepest <= MAX_DEPTH && elements <= MAX_ELEMENTS && html.len() <= MAX_HTML_BYTES;
    is_prose.then(|| SANITIZER.clean(&html).to_string())
}

/// HTML stays text, an image becomes a link, and a line break is kept, as in a chat.
fn tamed(event: Event) -> Event {
    match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(pulldown_cmark::CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            Event::Start(Tag::Link { link_type, dest_url, title, id })
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        Event::SoftBreak => Event::HardBreak,
        event => event,
    }
}
