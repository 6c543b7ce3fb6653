//! A sweep as an SVG chart: time per element against size, on logarithmic axes.
#![forbid(unsafe_code)]

use std::io::{self, Write};

use super::Comparison;
use crate::text::{count, plural, printable};

const WIDTH: f64 = 820.0;
const HEIGHT: f64 = 480.0;
const LEFT: f64 = 76.0;
const RIGHT: f64 = WIDTH - 140.0;
const TOP: f64 = 72.0;
const BOTTOM: f64 = HEIGHT - 58.0;
const LINE_HEIGHT: f64 = 17.0;
const TITLE_LETTERS: usize = 76;

/// Told apart with any kind of colour vision.
const COLOURS: [&str; 5] = ["#666666", "#cc79a7", "#e69f00", "#0072b2", "#009e73"];

/// Maps the logarithm of a value to a coordinate.
struct Axis {
    low: f64,
    high: f64,
    from: f64,
    to: f64,
}

impl Axis {
    /// Spans whole steps that hold all the logarithms.
    fn around(logarithms: impl Iterator<Item = f64> + Clone, from: f64, to: f64) -> Self {
        let low = logarithms.clone().fold(f64::INFINITY, f64::min).floor();
        Self { low, high: logarithms.fold(low + 1.0, f64::max).ceil(), from, to }
    }

    fn place(&self, logarithm: f64) -> f64 {
        self.from + (self.to - self.from) * (logarithm - self.low) / (self.high - self.low)
    }

    fn ticks(&self) -> impl Iterator<Item = (i32, f64)> {
        (self.low as i32..=self.high as i32).map(|step| (step, self.place(step.into())))
    }
}

/// `sweep` has at least one size.
pub fn write(svg: &mut impl Write, program: &str, sweep: &[Comparison]) -> io::Result<()> {
    let size = |point: &Comparison| (point.elements as f64).log2() / 2.0;
    let time = |point: &Comparison, row: usize| point.per_element(&point.rows[row]).log10();
    let rows = 0..sweep[0].rows.len();
    let x = Axis::around(sweep.iter().map(size), LEFT, RIGHT);
    let y = Axis::around(sweep.iter().flat_map(|point| rows.clone().map(|row| time(point, row))), BOTTOM, TOP);

    let title = title(program);
    let threads = plural(sweep[0].threads, "thread");
    let (centre, middle) = ((LEFT + RIGHT) / 2.0, (TOP + BOTTOM) / 2.0);
    writeln!(
        svg,
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}"
 font-family="sans-serif" font-size="13" fill="#222">
<title>{title}</title>
<rect width="100%" height="100%" fill="white"/>
<text x="{LEFT}" y="30" font-family="monospace" font-size="15" font-weight="bold">{title}</text>
<text x="{LEFT}" y="51" fill="#555">Steady time of one call, on {threads}. Lower is faster.</text>
<text x="{centre}" y="{}" text-anchor="middle">elements</text>
<text transform="translate(20 {middle}) rotate(-90)" text-anchor="middle">ns per element</text>"##,
        HEIGHT - 14.0
    )?;
    for (step, x) in x.ticks() {
        writeln!(svg, r##"<path d="M{x:.1} {TOP}V{BOTTOM}" stroke="#e4e4e4"/>"##)?;
        let label = count(4usize.saturating_pow(step as u32));
        writeln!(svg, r#"<text x="{x:.1}" y="{}" text-anchor="middle" font-size="12">{label}</text>"#, BOTTOM + 20.0)?;
    }
    for (step, y) in y.ticks() {
        writeln!(svg, r##"<path d="M{LEFT} {y:.1}H{RIGHT}" stroke="#e4e4e4"/>"##)?;
        let label = format!("{:.*}", -step.min(0) as usize, 10f64.powi(step));
        writeln!(
            svg,
            r#"<text x="{}" y="{:.1}" text-anchor="end" font-size="12">{label}</text>"#,
            LEFT - 8.0,
            y + 4.0
        )?;
    }

    // Each line is named at its end. From the top down, a name moves clear of the one above.
    let end = |row: usize| y.place(time(&sweep[sweep.len() - 1], row));
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by(|&a, &b| end(a).total_cmp(&end(b)));
    let mut label_y = 0.0;
    for row in rows {
        let colour = COLOURS[row % COLOURS.len()];
        let points: Vec<_> = sweep.iter().map(|point| (x.place(size(point)), y.place(time(point, row)))).collect();
        let line: String = points.iter().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
        writeln!(svg, r#"<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>"#)?;
        for (x, y) in points {
            writeln!(svg, r#"<circle cx="{x:.1}" cy="{y:.1}" r="3" fill="{colour}"/>"#)?;
        }
        label_y = f64::max(end(row) + 4.0, label_y + LINE_HEIGHT);
        let name = &sweep[0].rows[row].name;
        writeln!(
            svg,
            r#"<text x="{}" y="{label_y:.1}" fill="{colour}" font-weight="bold">{name}</text>"#,
            RIGHT + 10.0
        )?;
    }
    writeln!(svg, "</svg>")
}

/// The program on one line, as XML text.
fn title(program: &str) -> String {
    let lines = program.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut title = printable(&lines.collect::<Vec<_>>().join("; "));
    if let Some((cut, _)) = title.char_indices().nth(TITLE_LETTERS) {
        title.replace_range(cut.., "…");
    }
    title.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
