//! Bar charts and tables of figures.

use maud::{Markup, html};

use crate::model::flow::metrics::{self, MetricsColumn};

/// One bar of a chart, in two parts.
pub struct Bar {
    name: String,
    parts: [f64; 2],
    /// Its total, as it is written beside it.
    total: String,
}

impl Bar {
    pub fn of_seconds(name: &str, first: f64, second: f64) -> Bar {
        let is_too_short_to_show = first + second < metrics::SECONDS_SHOWN_MIN;
        let parts = if is_too_short_to_show { [0.0, 0.0] } else { [first, second] };
        Bar { name: name.to_owned(), parts, total: metrics::seconds(Some(parts[0] + parts[1])) }
    }

    /// `unknown` counts the attempts whose cost is not in `dollars`.
    pub fn of_dollars(name: &str, dollars: Option<f64>, unknown: u32) -> Bar {
        let parts = [dollars.unwrap_or(0.0), 0.0];
        Bar { name: name.to_owned(), parts, total: metrics::cost(dollars, unknown) }
    }

    fn length(&self) -> f64 {
        self.parts[0] + self.parts[1]
    }
}

/// A chart whose longest bar fills it. `legend` names the two parts, if the bars have two.
pub fn chart(heading: &str, legend: Option<[&str; 2]>, bars: &[Bar]) -> Markup {
    let longest = bars.iter().map(Bar::length).fold(f64::MIN_POSITIVE, f64::max);
    let width = |part: f64| format!("{:.2}%", 100.0 * part / longest);
    html! {
        section.panel.stack {
            .row {
                h2.grow { (heading) }
                @if let Some([first, second]) = legend {
                    span.quiet.legend."series-1" { (first) }
                    span.quiet.legend."series-2" { (second) }
                }
            }
            .chart {
                @for Bar { name, parts: [first, second], total } in bars {
                    span { (name) }
                    svg height="14" aria-hidden="true" {
                        rect."series-1" width=(width(*first)) height="14" {}
                        rect."series-2" x=(width(*first)) width=(width(*second)) height="14" {}
                    }
                    span.quiet { (total) }
                }
            }
        }
    }
}

/// A table with a row for each name. `kind` says what the names are of, such as `Node`.
pub fn table<'a, T: 'a>(
    id: &str,
    kind: &str,
    columns: &[MetricsColumn<T>],
    rows: impl Iterator<Item = (impl maud::Render, &'a T)>,
) -> Markup {
    let label = format!("Figures by {}", kind.to_lowercase());
    html! {
        .panel.figures id=(id) tabindex="0" role="region" aria-label=(label) {
            table {
                tr {
                    th scope="col" { (kind) }
                    @for (heading, _) in columns { th scope="col" { (heading) } }
                }
                @for (name, figures) in rows {
                    tr {
                        th scope="row" { (name) }
                        @for (_, cell) in columns { td { (cell(figures)) } }
                    }
                }
            }
        }
    }
}
