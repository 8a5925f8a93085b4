//! The faults that a launch has shown, each once however many work-items made it.

use crate::value::Site;

/// A list keeps no more distinct findings than this, and drops later ones.
const MOST_FINDINGS: usize = 16;

/// A finding lists no more offsets than this.
const MOST_OFFSETS: usize = 4096;

/// The sorts of fault, which a test can allow one by one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// An access lies outside its buffer, image or array.
    OutOfBounds,
    /// Two accesses conflict, and nothing orders them.
    Race,
    /// Only some work-items reach a barrier or a collective function.
    Divergence,
    /// An uninitialised value decides something.
    Uninitialised,
    /// Anything else for which the language defines no result.
    Undefined,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// It loads.
    Read,
    /// It stores.
    Write,
}

impl Access {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
        }
    }
}

/// One mistake in the source.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// Its sort.
    pub kind: Kind,
    /// What is wrong, in one line.
    pub title: String,
    /// The access, if it lies outside a buffer.
    pub access: Option<Access>,
    /// The position of the argument whose buffer is involved, and the offset of each access.
    pub buffer: Option<(usize, Vec<i64>)>,
    /// The places involved, with what happened there the first time.
    pub places: Vec<Place>,
    /// What would mend it.
    pub advice: Option<String>,
    /// How often it happened.
    pub count: usize,
}

/// A line of source that a finding involves.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The name of its file and the number of its line, if the compiler has given any.
    pub line: Option<(String, usize)>,
    /// What happened there.
    pub label: String,
}

impl Finding {
    pub(crate) fn new(kind: Kind, title: String) -> Self {
        Self {
            kind,
            title,
            access: None,
            buffer: None,
            places: Vec::new(),
            advice: None,
            count: 0,
        }
    }

    /// Adds a place, with what happened there.
    pub(crate) fn label(&mut self, site: Site, files: &[String], label: String) {
        self.places.push(Place {
            line: site.place(files),
            label,
        });
    }
}

/// The key by which repeats of one fault are counted as one finding.
#[derive(Clone, Copy, PartialEq)]
pub struct Mistake {
    pub kind: Kind,
    /// The two lines involved, or one line twice.
    pub sites: [Site; 2],
    /// The number of the object involved, or zero.
    pub object: usize,
}

impl Mistake {
    pub fn at(kind: Kind, site: Site) -> Self {
        Self {
            kind,
            sites: [site; 2],
            object: 0,
        }
    }
}

/// The findings of a launch so far, without those of the kinds that its test allows.
pub struct Findings {
    allowed: Vec<Kind>,
    found: Vec<(Mistake, Finding)>,
}

impl Findings {
    pub fn new(allowed: &[Kind]) -> Self {
        Self {
            allowed: allowed.to_vec(),
            found: Vec::new(),
        }
    }

    /// Counts a mistake. `describe` completes its finding the first time. `offset` is that of the
    /// access in its object.
    pub fn add(&mut self, mistake: Mistake, offset: i64, describe: impl FnOnce(&mut Finding)) {
        if self.allowed.contains(&mistake.kind) {
            return;
        }
        if self.found.len() < MOST_FINDINGS && self.found.iter().all(|(known, _)| *known != mistake)
        {
            let mut finding = Finding::new(mistake.kind, String::new());
            describe(&mut finding);
            self.found.push((mistake, finding));
        }
        if let Some((_, finding)) = self.found.iter_mut().find(|(known, _)| *known == mistake) {
            finding.count += 1;
            if let Some((_, offsets)) = &mut finding.buffer
                && offsets.len() < MOST_OFFSETS
            {
                offsets.push(offset);
            }
        }
    }

    /// Whether a mistake has its finding already, or will never get one.
    pub fn knows(&self, mistake: Mistake) -> bool {
        self.found.len() >= MOST_FINDINGS || self.found.iter().any(|(known, _)| *known == mistake)
    }

    /// Takes over those of `other` whose mistakes are `wanted`.
    pub fn adopt(&mut self, other: Self, wanted: impl Fn(&Mistake) -> bool) {
        self.found.extend(
            other
                .found
                .into_iter()
                .filter(|(mistake, _)| wanted(mistake)),
        );
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn into_vec(self) -> Vec<Finding> {
        self.found.into_iter().map(|(_, finding)| finding).collect()
    }
}
