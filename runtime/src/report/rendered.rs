//! A report in which each test is already one line of JSON and one line of XML.
//!
//! Under nextest, every test is a process that adds to the report. It finds its place among these
//! lines by bisection, and so parses and renders only a few of the others.

use super::junit::{self, Totals};
use super::results::{Report, TestEntry};
use crate::sort::Sort;
use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

/// What ends `results.json`, whose last field is the list of tests.
const JSON_END: &str = "]}";

/// The totals of each suite, by its name.
pub type Suites = BTreeMap<String, Totals>;

struct Line<'a> {
    json: Cow<'a, str>,
    xml: Cow<'a, str>,
    /// It is parsed when it is first needed.
    entry: OnceCell<Box<TestEntry>>,
}

impl Line<'_> {
    fn entry(&self) -> &TestEntry {
        let parse = || serde_json::from_str(&self.json).expect("the file is as it was written");
        self.entry.get_or_init(parse)
    }
}

pub struct Rendered<'a> {
    /// Everything but the tests.
    pub head: Report,
    pub suites: Suites,
    /// They are sorted by suite and then by name.
    lines: Vec<Line<'a>>,
}

impl<'a> Rendered<'a> {
    pub fn of(mut report: Report) -> Self {
        let tests = std::mem::take(&mut report.tests);
        let mut rendered = Self {
            head: report,
            suites: Suites::new(),
            lines: Vec::new(),
        };
        rendered.add(tests);
        rendered
    }

    /// From what [`Self::json`] and [`Self::xml`] gave, and the `suites` of that time.
    pub fn reopen(json: &'a str, xml: &'a str, suites: Suites) -> Option<Self> {
        let mut json = json.split('\n');
        let head = serde_json::from_str(&format!("{}{JSON_END}", json.next()?)).ok()?;
        let mut lines = Vec::new();
        for xml in xml.split('\n') {
            if junit::is_testcase(xml) {
                let json = json.next()?;
                lines.push(Line {
                    json: Cow::Borrowed(json.strip_suffix(',').unwrap_or(json)),
                    xml: Cow::Borrowed(xml),
                    entry: OnceCell::new(),
                });
            }
        }
        Some(Self {
            head,
            suites,
            lines,
        })
    }

    /// Returns the earlier entries that had the same names.
    pub fn add(&mut self, mut tests: Vec<TestEntry>) -> Vec<TestEntry> {
        tests.order_by(|a, b| a.key().cmp(&b.key()));
        let mut replaced = Vec::new();
        for test in tests {
            let position = self
                .lines
                .partition_point(|line| line.entry().key() < test.key());
            if self
                .lines
                .get(position)
                .is_some_and(|line| line.entry().key() == test.key())
            {
                replaced.push(self.remove(position));
            }
            self.suites
                .entry(test.suite.clone())
                .or_default()
                .count(&test, 1);
            let line = Line {
                json: serde_json::to_string(&test)
                    .expect("entries are plain data")
                    .into(),
                xml: junit::testcase(&test).into(),
                entry: Box::new(test).into(),
            };
            self.lines.insert(position, line);
        }
        replaced
    }

    /// Takes out the entries of one suite that `is_gone` picks.
    pub fn remove_from(
        &mut self,
        suite: &str,
        is_gone: impl Fn(&TestEntry) -> bool,
    ) -> Vec<TestEntry> {
        let mut removed = Vec::new();
        for position in self.lines_of(suite).rev() {
            if is_gone(self.lines[position].entry()) {
                removed.push(self.remove(position));
            }
        }
        removed
    }

    fn remove(&mut self, position: usize) -> TestEntry {
        let line = self.lines.remove(position);
        let test = line.entry();
        self.suites
            .entry(test.suite.clone())
            .or_default()
            .count(test, -1);
        *line.entry.into_inner().expect("it was just parsed")
    }

    fn lines_of(&self, suite: &str) -> Range<usize> {
        let start = self
            .lines
            .partition_point(|line| line.entry().suite.as_str() < suite);
        start
            ..self
                .lines
                .partition_point(|line| line.entry().suite.as_str() <= suite)
    }

    pub fn json(&self) -> String {
        let mut json = serde_json::to_string(&self.head).expect("a report is plain data");
        json.truncate(json.len() - JSON_END.len());
        let mut separator = "\n";
        for line in &self.lines {
            json += separator;
            json += &line.json;
            separator = ",\n";
        }
        json + "\n" + JSON_END + "\n"
    }

    pub fn xml(&self) -> String {
        junit::render(&self.suites, self.lines.iter().map(|line| &*line.xml))
    }
}
