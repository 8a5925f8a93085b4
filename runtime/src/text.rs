//! Small pieces of wording that many messages share.

/// "1 element", "2 elements".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A whole number of up to ten digits in full, and any other with three significant digits.
pub fn short(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 1e10 {
        return format!("{value}");
    }
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-3..1e6).contains(&rounded.abs()) {
        format!("{rounded}")
    } else {
        format!("{rounded:e}")
    }
}

/// Seconds in the unit that suits them, with three significant digits: `41.0 us`.
pub fn duration(seconds: f64) -> String {
    let (unit, value) = match seconds {
        0.9995.. => ("s", seconds),
        0.9995e-3.. => ("ms", seconds * 1e3),
        _ => ("us", seconds * 1e6),
    };
    let decimals = match value {
        99.95.. => 0,
        9.995.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$} {unit}")
}

/// Bounds as a test would spell them: `abs = 1e-6, rel = 0.01`.
pub fn bounds(bounds: &[(String, f64)]) -> String {
    let mut spelled = Vec::new();
    for (name, bound) in bounds {
        spelled.push(format!("{name} = {}", short(*bound)));
    }
    spelled.join(", ")
}

/// Sizes or coordinates: `7` for one axis, and `[2, 3]` for several.
pub fn coordinates(axes: &[usize]) -> String {
    match axes {
        [only] => only.to_string(),
        several => format!("{several:?}"),
    }
}
