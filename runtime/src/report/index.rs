//! Writing the report's three files, and knowing where each test lies in them.
//!
//! Under nextest, every test is a process that adds to the report. With the index, it finds its
//! place by bisection and writes only its own lines, which costs the same in a report of any size.

use super::junit::{self, Suites};
use super::parts::Parts;
use super::results::{DeviceEntry, Report, TestEntry};
use super::{html, json};
use crate::sort::Sort;
use serde::{Deserialize, Serialize};
use std::cmp::Ordering;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::mem;
use std::path::Path;
use std::time::SystemTime;

pub const JSON_FILE: &str = "results.json";
const HTML_FILE: &str = "index.html";
const XML_FILE: &str = "junit.xml";

/// Another release may lay its files out otherwise.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Rewriting this many tests of the report takes about as long as putting in one.
const REWRITTEN_PER_PUT: usize = 32;

/// The length and the time of each file, which show whether anything has changed it.
type Stamps = [(u64, SystemTime); 3];

#[derive(Serialize, Deserialize)]
pub struct Index {
    release: String,
    devices: Vec<DeviceEntry>,
    suites: Suites,
    json: Parts,
    html: Parts,
    xml: Parts,
    /// They are stored last, so that an index which was written in part is never trusted.
    stamps: Stamps,
}

impl Index {
    /// Writes all three files anew.
    pub fn write_report(folder: &Path, mut report: Report) -> io::Result<Self> {
        let mut tests = mem::take(&mut report.tests);
        tests.order_by(|a, b| a.key().cmp(&b.key()));
        let mut suites = Suites::new();
        for test in &tests {
            suites.entry(test.suite.clone()).or_default().count(test, 1);
        }
        let json = json::parts(&report, &tests);
        Ok(Self {
            json: Parts::write(&folder.join(JSON_FILE), &json)?,
            xml: Parts::write(&folder.join(XML_FILE), &junit::parts(&suites, &tests))?,
            html: Parts::write(&folder.join(HTML_FILE), &html::parts(&json))?,
            release: RELEASE.to_owned(),
            devices: report.devices,
            suites,
            stamps: stamps(folder)?,
        })
    }

    /// The index in `store`, if the report's files are as they were when it was saved.
    pub fn load(folder: &Path, mut store: &File) -> Option<Self> {
        let mut bytes = Vec::new();
        store.read_to_end(&mut bytes).ok()?;
        let index: Self = postcard::from_bytes(&bytes).ok()?;
        (index.release == RELEASE && index.stamps == stamps(folder).ok()?).then_some(index)
    }

    pub fn save(mut self, folder: &Path, mut store: &File) -> io::Result<()> {
        self.stamps = stamps(folder)?;
        store.rewind()?;
        store.write_all(&postcard::to_stdvec(&self).map_err(io::Error::other)?)
    }

    /// Whether [`Self::put`] can take these tests, and is quicker than writing the report anew.
    pub fn can_put(&self, folder: &Path, tests: &[TestEntry], devices: &[DeviceEntry]) -> bool {
        let Ok(first) = File::open(folder.join(JSON_FILE)).and_then(|json| self.entry(&json, 0))
        else {
            return false;
        };
        // A new first test would need a comma before the old one.
        let has_a_place =
            |test: &TestEntry| self.suites.contains_key(&test.suite) && test.key() >= first.key();
        tests.len() <= 1 + self.len() / REWRITTEN_PER_PUT
            && tests.iter().all(has_a_place)
            && devices.iter().all(|device| self.devices.contains(device))
    }

    /// Puts one test into all three files, and returns the entry that it replaces.
    pub fn put(&mut self, folder: &Path, test: &TestEntry) -> io::Result<Option<TestEntry>> {
        let (position, replaced) = self.find(folder, test)?;
        let (suite_part, xml_part) = junit::positions(&self.suites, &test.suite, position);
        let json_part = 1 + position;

        let totals = self.suites.entry(test.suite.clone()).or_default();
        totals.count(test, 1);
        match &replaced {
            Some(old) => totals.count(old, -1),
            None => {
                self.json.insert(json_part);
                self.html.insert(json_part);
                self.xml.insert(xml_part);
            }
        }
        let suite_start = junit::suite_start(&test.suite, totals);

        let line = json::line(test, position);
        self.json
            .replace(&folder.join(JSON_FILE), json_part, &line)?;
        self.html
            .replace(&folder.join(HTML_FILE), json_part, &html::embedded(&line))?;
        let xml = folder.join(XML_FILE);
        self.xml.replace(&xml, xml_part, &junit::testcase(test))?;
        self.xml.replace(&xml, suite_part, &suite_start)?;
        self.xml.replace(&xml, 0, &junit::start(&self.suites))?;
        Ok(replaced)
    }

    /// The position at which a test belongs, and the entry there if that has the same name.
    fn find(&self, folder: &Path, test: &TestEntry) -> io::Result<(usize, Option<TestEntry>)> {
        let json = File::open(folder.join(JSON_FILE))?;
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            let entry = self.entry(&json, middle)?;
            match entry.key().cmp(&test.key()) {
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
                Ordering::Equal => return Ok((middle, Some(entry))),
            }
        }
        Ok((low, None))
    }

    fn entry(&self, json: &File, position: usize) -> io::Result<TestEntry> {
        Ok(json::parse_line(&self.json.read(json, 1 + position)?)?)
    }

    /// The number of tests.
    fn len(&self) -> usize {
        self.suites
            .values()
            .map(|totals| totals.tests as usize)
            .sum()
    }
}

fn stamps(folder: &Path) -> io::Result<Stamps> {
    let stamp = |file| {
        let metadata = fs::metadata(folder.join(file))?;
        io::Result::Ok((metadata.len(), metadata.modified()?))
    };
    Ok([stamp(JSON_FILE)?, stamp(HTML_FILE)?, stamp(XML_FILE)?])
}
