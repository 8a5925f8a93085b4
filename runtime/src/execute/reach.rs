//! How much of its declared sizes a test has reached, and the note if the budget held it back.

use crate::generate::SizeRange;

#[derive(Default)]
pub struct Reach {
    /// The sizes of each case that has passed.
    passed: Vec<Vec<u64>>,
    /// Whether the budget has kept a case at the top of a range from running.
    pub is_limited: bool,
}

impl Reach {
    pub fn note_pass(&mut self, sizes: Vec<u64>) {
        self.passed.push(sizes);
    }

    pub fn has_passed_at(&self, sizes: &[u64]) -> bool {
        self.passed.iter().any(|passed| passed == sizes)
    }

    /// What is left unreached, and how to reach it. `advice` names the flags that go further.
    pub fn note(&self, names: &[&str], ranges: &[SizeRange], advice: &str) -> Option<String> {
        let tops: Vec<u64> = ranges.iter().map(|range| range.high).collect();
        if !self.is_limited || self.has_passed_at(&tops) {
            return None;
        }
        let mut parts = Vec::new();
        for (axis, (name, top)) in names.iter().zip(&tops).enumerate() {
            let largest = self.passed.iter().map(|sizes| sizes[axis]).max()?;
            if largest < *top {
                parts.push(format!("{name} = {largest} of {top}"));
            }
        }
        if ranges.len() > 1 {
            // The case whose smallest size has come furthest along its range.
            let share = |sizes: &[u64]| {
                let shares = sizes
                    .iter()
                    .zip(&tops)
                    .map(|(&size, &top)| size as f64 / top.max(1) as f64);
                shares.fold(1.0, f64::min)
            };
            let together = self
                .passed
                .iter()
                .max_by(|a, b| share(a).total_cmp(&share(b)))?;
            let named: Vec<String> = names
                .iter()
                .zip(together)
                .map(|(name, size)| format!("{name} = {size}"))
                .collect();
            parts.push(format!("{} together", named.join(" and ")));
        }
        Some(format!(
            "the budget reached only {}; {advice}",
            parts.join(", and ")
        ))
    }
}
