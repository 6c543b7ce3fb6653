//! Numbers and users' text, as people read them.
#![forbid(unsafe_code)]

/// Spells out control characters other than line ends, so that text from a file cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        let is_active = letter.is_control() && letter != '\n' || matches!(letter, '\u{fffe}' | '\u{ffff}');
        if is_active { shown.extend(letter.escape_debug()) } else { shown.push(letter) }
    }
    shown
}

/// Breaks lines to fit a terminal of 80 columns.
pub fn wrap(text: &str, indent: &str) -> String {
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let mut line = indent.to_owned();
        for word in paragraph.split_whitespace() {
            if line.chars().count() + word.chars().count() >= 80 {
                lines.push(std::mem::replace(&mut line, indent.to_owned()));
            }
            line.extend([word, " "]);
        }
        lines.push(line);
    }
    lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
}

/// Three significant digits, or more before the point.
pub fn figure(value: f64) -> String {
    let decimals = if value > 0.0 { (2.0 - (value * 1.0005).log10().floor()).clamp(0.0, 6.0) } else { 0.0 };
    format!("{value:.*}", decimals as usize)
}

pub fn duration(nanoseconds: f64) -> String {
    scaled(nanoseconds, &["ns", "µs", "ms", "s"])
}

pub fn bytes(count: usize) -> String {
    if count < 1000 { format!("{count} B") } else { scaled(count as f64, &["B", "kB", "MB", "GB", "TB"]) }
}

fn scaled(value: f64, units: &[&str]) -> String {
    let step = ((value * 1.0005).log(1000.0) as usize).min(units.len() - 1);
    format!("{} {}", figure(value / 1000f64.powi(step as i32)), units[step])
}

/// A count, with a binary prefix where that is exact.
pub fn count(value: usize) -> String {
    let exact = [(30, "Gi"), (20, "Mi"), (10, "Ki")].into_iter().find(|&(bits, _)| value.trailing_zeros() >= bits);
    exact.filter(|_| value > 0).map_or(value.to_string(), |(bits, prefix)| format!("{} {prefix}", value >> bits))
}

pub fn plural(value: usize, noun: &str) -> String {
    format!("{value} {noun}{}", if value == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits_when_they_round_up() {
        assert_eq!([0.09104, 9.9996, 12345.6, 0.0].map(figure), ["0.0910", "10.0", "12346", "0"]);
        assert_eq!([0.5, 999.7, 2.5e6, 4e12].map(duration), ["0.500 ns", "1.00 µs", "2.50 ms", "4000 s"]);
        assert_eq!([0, 1000, 4096, 3 << 20].map(count), ["0", "1000", "4 Ki", "3 Mi"]);
    }
}
