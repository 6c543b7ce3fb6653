//! Curves and histograms, drawn with characters.
#![forbid(unsafe_code)]

use crate::{
    failure::{Failure, Outcome},
    text::plural,
};

const COLUMNS: usize = 64;
const ROWS: usize = 12;

/// The bit of each dot of a Braille pattern, by row and column.
const DOTS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
const BLANK_BRAILLE: u32 = 0x2800;

const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

#[derive(Clone, Copy)]
struct Range {
    low: f64,
    high: f64,
}

impl Range {
    fn of(values: impl Iterator<Item = f64>) -> Outcome<Self> {
        let ends = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = ends.ok_or_else(|| Failure::new("there is no finite value to plot"))?;
        Ok(Self { low, high })
    }

    /// Which of `count` equal parts holds a value. Halving first keeps the widest range finite.
    fn part(self, value: f64, count: usize) -> usize {
        let share = (value / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0);
        if share.is_nan() { count / 2 } else { ((share * count as f64) as usize).min(count - 1) }
    }
}

/// Joins neighbouring points with lines. A point that is not finite leaves a gap.
pub fn curve(xs: impl Iterator<Item = f64> + Clone, ys: &[f64]) -> Outcome<String> {
    let points = || xs.clone().zip(ys).map(|(x, &y)| (x.is_finite() && y.is_finite()).then_some((x, y)));
    let across = Range::of(points().flatten().map(|(x, _)| x))?;
    let up = Range::of(points().flatten().map(|(_, y)| y))?;

    let mut cells = [[0; COLUMNS]; ROWS];
    let mut previous = None;
    for point in points() {
        let dot = point.map(|(x, y)| (across.part(x, 2 * COLUMNS), 4 * ROWS - 1 - up.part(y, 4 * ROWS)));
        if let Some((x1, y1)) = dot {
            let (x0, y0) = previous.unwrap_or((x1, y1));
            let steps = x0.abs_diff(x1).max(y0.abs_diff(y1)).max(1);
            for step in 0..=steps {
                let between = |from, to| (from * (steps - step) + to * step + steps / 2) / steps;
                let (x, y) = (between(x0, x1), between(y0, y1));
                cells[y / 4][x / 2] |= DOTS[y % 4][x % 2];
            }
        }
        previous = dot;
    }
    let letter = |dots| char::from_u32(BLANK_BRAILLE + dots).filter(|_| dots != 0).unwrap_or(' ');
    Ok(frame(cells.map(|row| row.map(letter)), across, up, points().filter(Option::is_none).count()))
}

pub fn histogram(values: &[f64]) -> Outcome<String> {
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let across = Range::of(finite())?;
    let mut counts = [0usize; COLUMNS];
    finite().for_each(|value| counts[across.part(value, COLUMNS)] += 1);

    let most = counts.into_iter().fold(1, usize::max);
    let heights = counts.map(|count| (count * ROWS * 8).div_ceil(most));
    let cells =
        std::array::from_fn(|row| heights.map(|height| EIGHTHS[height.saturating_sub((ROWS - 1 - row) * 8).min(8)]));
    Ok(frame(cells, across, Range { low: 0.0, high: most as f64 }, values.len() - finite().count()))
}

fn frame(cells: [[char; COLUMNS]; ROWS], across: Range, up: Range, left_out: usize) -> String {
    let (top, bottom, left) = (label(up.high), label(up.low), label(across.low));
    let margin = top.len().max(bottom.len());
    let mut lines = Vec::new();
    for (row, cells) in cells.iter().enumerate() {
        let (label, edge) = match row {
            0 => (&*top, '┤'),
            _ if row == ROWS - 1 => (&*bottom, '┤'),
            _ => ("", '│'),
        };
        lines.push(format!("{label:>margin$} {edge}{}", String::from_iter(cells).trim_end()));
    }
    lines.push(format!("{:margin$} └{}", "", "─".repeat(COLUMNS)));
    lines.push(format!("{:margin$}  {left}{:>rest$}", "", label(across.high), rest = COLUMNS - left.len()));
    lines.extend((left_out > 0).then(|| format!("Left out as NaN or infinite: {}.", plural(left_out, "value"))));
    lines.join("\n")
}

fn label(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        0.01..1e7 => format!("{value:.3}").trim_end_matches('0').trim_end_matches('.').into(),
        _ => format!("{value:.2e}"),
    }
}
