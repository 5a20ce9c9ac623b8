//! Pass rate against cost, as an SVG picture that stands alone or in the page.

use maud::{Markup, PreEscaped, html};
use zizou_agent::journal::printable;
use zizou_agent::ledger::{Cost, Decimal};

use super::text::percent;
use super::{Report, Tuning};

const WIDTH: f64 = 720.0;
const LEFT: f64 = 46.0;
const TOP: f64 = 14.0;
const BOTTOM: f64 = 274.0;
/// Points with no known cost stand in a lane of their own, beyond the axis.
const RIGHT: f64 = WIDTH - 130.0;
const LANE: f64 = WIDTH - 80.0;
const LEGEND: f64 = BOTTOM + 70.0;
const LEGEND_LINE: f64 = 24.0;
const RADIUS: f64 = 9.0;
const SERIES: usize = 6;
/// Costs that differ by this factor get a logarithmic axis.
const WIDE_RANGE: f64 = 10.0;

struct Point {
    name: String,
    cost: Option<Decimal>,
    rate: f64,
    interval: [f64; 2],
    style: Style,
    on_frontier: bool,
    is_recommended: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Run,
    Replayed,
    /// A ladder that the table leaves out. It has no number.
    Minor,
}

/// Where dollars and rates lie in the picture.
enum Axes {
    /// From nothing up to this cost.
    Linear(Decimal),
    /// From the first of these costs to the second. A linear axis would heap all the cheap options in one spot.
    Logarithmic([f64; 2]),
}

impl Axes {
    fn around(points: &[Point]) -> Self {
        let costs = || points.iter().filter_map(|point| point.cost);
        let [cheapest, dearest] = [costs().min(), costs().max()].map(Option::unwrap_or_default);
        let ends = [cheapest, dearest].map(as_float);
        if ends[0] > 0.0 && ends[1] >= WIDE_RANGE * ends[0] { Self::Logarithmic(ends) } else { Self::Linear(dearest) }
    }

    fn x(&self, cost: Option<Decimal>) -> f64 {
        let Some(usd) = cost else { return LANE };
        let share = match self {
            Self::Linear(dearest) => usd.checked_div(*dearest).map_or(0.0, as_float),
            Self::Logarithmic([cheapest, dearest]) => (as_float(usd) / cheapest).log(dearest / cheapest),
        };
        (LEFT + 2.0 * RADIUS + share * (RIGHT - LEFT - 3.0 * RADIUS)).round()
    }

    fn ticks(&self) -> Vec<Decimal> {
        match self {
            Self::Linear(dearest) if dearest.is_zero() => vec![Decimal::ZERO],
            Self::Linear(dearest) => (0..=4).map(|quarter| dearest * Decimal::new(25 * quarter, 2)).collect(),
            Self::Logarithmic([cheapest, dearest]) => {
                let leading_digits = if dearest / cheapest > 300.0 { &[1][..] } else { &[1, 2, 5] };
                let decade = |power| leading_digits.iter().map(move |digit| Decimal::new(digit * 10_i64.pow(power), 6));
                (0..12).flat_map(decade).filter(|usd| (*cheapest..=*dearest).contains(&as_float(*usd))).collect()
            }
        }
    }

    fn y(rate: f64) -> f64 {
        (BOTTOM - rate * (BOTTOM - TOP)).round()
    }

    fn draw(&self, has_lane: bool) -> Markup {
        html! {
            @for rate in [0.0, 0.2, 0.4, 0.6, 0.8, 1.0] {
                line.rule x1=(LEFT) x2=(WIDTH) y1=(Self::y(rate)) y2=(Self::y(rate)) {}
                text x=(LEFT - 8.0) y=(Self::y(rate) + 4.0) text-anchor="end" { (percent(rate)) }
            }
            @for usd in self.ticks() { text x=(self.x(Some(usd))) y=(BOTTOM + 22.0) text-anchor="middle" { (Cost::Exact(usd)) } }
            @if has_lane { text x=(LANE) y=(BOTTOM + 22.0) text-anchor="middle" { "unknown" } }
        }
    }
}

fn as_float(amount: Decimal) -> f64 {
    f64::try_from(amount).unwrap_or(0.0)
}

impl Report {
    /// Pass rate against cost, with intervals. After tuning, it has every option and the frontier.
    pub fn to_svg(&self) -> String {
        printable(&self.plot().into_string()).into_owned()
    }

    pub(super) fn plot(&self) -> Markup {
        let caption = "bars are 95% intervals";
        if let Some(tuning) = &self.tuning {
            return draw(
                &options(tuning),
                &format!("{caption}, hollow points are replayed, and the steps are the frontier"),
            );
        }
        let points = self.models.iter().filter_map(|row| {
            Some(Point {
                name: row.model.clone(),
                cost: row.cost_per_task.and_then(Cost::usd),
                rate: row.pass_rate?,
                interval: row.interval?,
                style: Style::Run,
                on_frontier: false,
                is_recommended: false,
            })
        });
        draw(&points.collect::<Vec<_>>(), caption)
    }
}

fn options(tuning: &Tuning) -> Vec<Point> {
    let points = tuning.options.iter().map(|option| Point {
        name: option.name(),
        cost: option.cost_per_task.usd(),
        rate: option.pass_rate,
        interval: option.interval,
        style: match option {
            _ if !option.is_replayed() => Style::Run,
            _ if tuning.is_shown(option) => Style::Replayed,
            _ => Style::Minor,
        },
        on_frontier: option.on_frontier,
        is_recommended: option.models == tuning.recommended,
    });
    points.collect()
}

fn draw(points: &[Point], caption: &str) -> Markup {
    let axes = Axes::around(points);
    let scale = if matches!(axes, Axes::Logarithmic(_)) { " (log scale)" } else { "" };
    let (minor, numbered): (Vec<_>, Vec<_>) = points.iter().partition(|point| point.style == Style::Minor);
    let height = LEGEND + LEGEND_LINE * numbered.len() as f64;
    html! {
        svg.plot xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (WIDTH) " " (height) } role="img"
            aria-label="Pass rate against cost per task" {
            style { (PreEscaped(include_str!("plot.css"))) }
            rect.paper width=(WIDTH) height=(height) {}
            (axes.draw(points.iter().any(|point| point.cost.is_none())))
            text x=(WIDTH / 2.0) y=(BOTTOM + 42.0) text-anchor="middle" { "cost per task" (scale) "; " (caption) }
            path.frontier d=(frontier(points, &axes)) {}
            @for point in minor {
                g.minor {
                    (bar(point, axes.x(point.cost)))
                    circle cx=(axes.x(point.cost)) cy=(Axes::y(point.rate)) r="3" { title { (point.name) } }
                }
            }
            @for (position, (point, x)) in numbered.iter().zip(spread(&numbered, &axes)).enumerate() {
                @let line = LEGEND + LEGEND_LINE * position as f64;
                g class={ "series-" (position % SERIES) @if point.style == Style::Replayed { " replayed" } } {
                    (bar(point, x))
                    (marker(point, position, x, Axes::y(point.rate)))
                    (marker(point, position, LEFT, line))
                    text x=(LEFT + 2.0 * RADIUS) y=(line + 4.0) { (point.name) @if point.is_recommended { " (recommended)" } }
                }
            }
        }
    }
}

/// Where each point stands along the axis. Two in one spot would hide each other, so the later one moves aside.
fn spread(points: &[&Point], axes: &Axes) -> Vec<f64> {
    let mut placed: Vec<(f64, f64)> = Vec::new();
    for point in points {
        let mut x = axes.x(point.cost);
        let y = Axes::y(point.rate);
        while placed.iter().any(|(other_x, other_y)| (other_x - x).hypot(other_y - y) < 1.6 * RADIUS) {
            x += RADIUS / 2.0;
        }
        placed.push((x, y));
    }
    placed.into_iter().map(|(x, _)| x).collect()
}

/// The best pass rate that each cost buys. The points come cheapest first.
fn frontier(points: &[Point], axes: &Axes) -> String {
    let mut path = String::new();
    for point in points.iter().filter(|point| point.on_frontier) {
        let x = axes.x(point.cost);
        let y = Axes::y(point.rate);
        path += &if path.is_empty() { format!("M{x} {y}") } else { format!("H{x}V{y}") };
    }
    path
}

fn bar(point: &Point, x: f64) -> Markup {
    let [low, high] = point.interval.map(Axes::y);
    html! { line.bar x1=(x) x2=(x) y1=(low) y2=(high) {} }
}

fn marker(point: &Point, position: usize, x: f64, y: f64) -> Markup {
    html! {
        @if point.is_recommended { circle.ring cx=(x) cy=(y) r=(RADIUS + 3.0) {} }
        circle.dot cx=(x) cy=(y) r=(RADIUS) { title { (point.name) } }
        text.number x=(x) y=(y + 4.0) text-anchor="middle" { (position + 1) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axes(cents: &[i64]) -> Axes {
        let point = |cents: &i64| Point {
            name: String::new(),
            cost: Some(Decimal::new(*cents, 2)),
            rate: 1.0,
            interval: [0.0, 1.0],
            style: Style::Run,
            on_frontier: false,
            is_recommended: false,
        };
        Axes::around(&cents.iter().map(point).collect::<Vec<_>>())
    }

    #[test]
    fn costs_far_apart_get_a_logarithmic_axis_unless_one_is_nothing() {
        let is_in_middle = |axes: &Axes, cents| {
            let ends = [LEFT + 2.0 * RADIUS, RIGHT - RADIUS];
            (axes.x(Some(Decimal::new(cents, 2))) - f64::midpoint(ends[0], ends[1])).abs() <= 1.0
        };
        assert!(is_in_middle(&axes(&[1, 100]), 10));
        assert!(is_in_middle(&axes(&[0, 100]), 50) && is_in_middle(&axes(&[20, 100]), 50));
        assert_eq!(axes(&[3, 60]).ticks(), [5, 10, 20, 50].map(|cents| Decimal::new(cents, 2)));
        assert_eq!(axes(&[0]).ticks(), [Decimal::ZERO]);
    }
}
