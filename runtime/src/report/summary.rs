//! The lines that end a run: measurements, and a table of the devices.

use super::results::{Status, TestEntry};
use std::collections::BTreeMap;

/// `seed` is shown if it is given.
pub fn summary(tests: &[TestEntry], seed: Option<u64>, with_table: bool) -> String {
    let notes = tests
        .iter()
        .filter_map(|test| Some(format!("{}: {}\n", test.name, test.note.as_ref()?)));
    let mut text: String = notes.collect();
    if !text.is_empty() {
        text += "\n";
    }
    let mut places: BTreeMap<&str, Vec<&TestEntry>> = BTreeMap::new();
    tests
        .iter()
        .filter(|_| with_table)
        .for_each(|test| places.entry(&test.device).or_default().push(test));
    let Some(width) = places
        .keys()
        .map(|place| place.len().max("device".len()))
        .max()
    else {
        return text;
    };
    text += &format!("{:<width$}  passed  failed  ignored\n", "device");
    for (place, tests) in places {
        let [passed, failed, ignored] = [Status::Passed, Status::Failed, Status::Ignored]
            .map(|status| tests.iter().filter(|test| test.status == status).count());
        text += &format!("{place:<width$}  {passed:>6}  {failed:>6}  {ignored:>7}\n");
        let mut reasons: BTreeMap<&str, usize> = BTreeMap::new();
        tests
            .iter()
            .filter_map(|test| test.reason.as_deref())
            .for_each(|reason| *reasons.entry(reason).or_default() += 1);
        for (reason, count) in reasons {
            text += &format!(
                "    {count} x {}\n",
                if reason.is_empty() {
                    "#[ignore]"
                } else {
                    reason
                }
            );
        }
    }
    text + &seed
        .map(|seed| format!("seed {seed}\n"))
        .unwrap_or_default()
        + "\n"
}
