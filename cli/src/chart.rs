//! Small charts made of block characters.

/// One character for each value, on a scale from 0 to `top`. Zero is a dot, and a gap a space.
pub fn sparkline(values: impl IntoIterator<Item = Option<f64>>, top: f64) -> String {
    const LEVELS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    values.into_iter().map(|value| value.map_or(' ', |value| LEVELS[steps(value, top, 8)])).collect()
}

/// A bar that is `width` characters long at `top`.
pub fn bar(value: f64, top: f64, width: usize) -> String {
    const ENDS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = steps(value, top, width * 8);
    "█".repeat(eighths / 8) + ENDS[eighths % 8]
}

/// Rounded up, so that only nothing looks like nothing.
fn steps(value: f64, top: f64, most: usize) -> usize {
    ((value / top * most as f64).ceil() as usize).min(most)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_little_differs_from_nothing_and_nothing_from_a_gap() {
        assert_eq!(super::sparkline([Some(0.0), None, Some(0.1), Some(50.0), Some(120.0)], 100.0), "· ▁▄█");
        assert_eq!([0.0, 0.1, 7.5].map(|value| super::bar(value, 10.0, 2)), ["", "▏", "█▌"]);
        assert_eq!(super::bar(0.0, 0.0, 5), "");
    }
}
