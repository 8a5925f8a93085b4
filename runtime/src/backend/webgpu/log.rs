//! The buffer in which an instrumented shader counts and reports: its layout, and what its contents
//! mean.
//!
//! Its head has slots for each check and each counter. The shadow cells with which `checks.wgsl`
//! finds races follow. A cell remembers the accesses to one *granule*, which is as wide as the
//! narrowest scalar of its variable. It holds each access as a *key*, which packs who made it with
//! its *site*, the number of its line among those that are watched.

use wgpu::naga::{GlobalVariable, Handle};

use crate::backend::Finding;
use crate::failure::Kind;
use crate::source::WHOLE_TEXT;

/// The binding that `checks.wgsl` declares, in the first group.
pub const BINDING: u32 = 999;

/// `kt_end` sets the first word if a loop of this many trips, which the second holds, is cut short.
const TRIPS: u32 = 3;

/// The words of a report: how often, two details, the invocation and its group.
pub const REPORT_WORDS: usize = 5;

/// The words of a shadow cell: the keys of a writer and of two readers.
const CELL_WORDS: usize = 3;

/// Races are looked for in this many granules of a storage variable, and of a workgroup variable
/// over all the first groups.
const SHADOWED_GRANULES: usize = 1 << 18;

/// A key has ten bits for its site, and zero stands for none.
pub const MOST_SITES: usize = 1023;

pub struct Check {
    pub slot: usize,
    pub line: usize,
    pub kind: CheckKind,
}

pub enum CheckKind {
    Index {
        variable: String,
        is_write: bool,
    },
    /// `shadow` is a position among the log's.
    Access {
        shadow: usize,
        is_write: bool,
    },
    Barrier,
}

/// A variable in which races are looked for.
pub struct Shadow {
    pub variable: Handle<GlobalVariable>,
    pub name: String,
    /// The slot of the three words that say where its cells are.
    pub table: usize,
    pub granule_size: usize,
    /// Its bytes, if it is in workgroup memory.
    pub workgroup_bytes: Option<usize>,
}

#[derive(Default)]
pub struct Log {
    slots: usize,
    pub checks: Vec<Check>,
    pub shadows: Vec<Shadow>,
    /// The line of each site, which count from 1.
    pub sites: Vec<usize>,
    /// Each line that has a statement, with the slot that counts it.
    pub lines: Vec<(usize, usize)>,
    /// The line of each `if`, with the slots that count its two ways.
    pub branches: Vec<(usize, [usize; 2])>,
}

impl Log {
    /// The first two words belong to `kt_end`.
    pub fn head_words(&self) -> usize {
        2 + self.slots
    }

    /// Reserves words in the head, and gives the position of the first, which is their slot.
    pub fn allocate(&mut self, words: usize) -> usize {
        self.slots += words;
        self.head_words() - words
    }

    /// The head before a launch, and the words of the whole log. `bound_bytes` gives the size of a
    /// storage variable.
    pub fn start(
        &self,
        groups: usize,
        bound_bytes: impl Fn(Handle<GlobalVariable>) -> usize,
    ) -> (Vec<u32>, usize) {
        let mut head = vec![0; self.head_words()];
        head[1] = TRIPS;
        let mut end = head.len();
        for shadow in &self.shadows {
            let bytes = shadow
                .workgroup_bytes
                .unwrap_or_else(|| bound_bytes(shadow.variable));
            let granules = (bytes / shadow.granule_size).min(SHADOWED_GRANULES);
            let (groups, cells_per_granule) = match shadow.workgroup_bytes {
                // Each group has a copy of the variable, and so cells of its own.
                Some(_) => {
                    let groups = groups.min(SHADOWED_GRANULES / granules.max(1));
                    (groups, groups)
                }
                // A key has 22 bits for a group. One cell is for races within a group, and one
                // for those between groups.
                None => (1 << 22, 2),
            };
            head[shadow.table..][..3]
                .copy_from_slice(&[end, granules, groups].map(|word| word as u32));
            end += CELL_WORDS * cells_per_granule * granules;
        }
        (head, end)
    }

    pub fn has_cut_a_loop(head: &[u32]) -> bool {
        head[0] != 0
    }

    pub fn findings(&self, head: &[u32]) -> Vec<Finding> {
        self.checks
            .iter()
            .filter(|check| head[check.slot] != 0)
            .map(|check| self.finding(check, &head[check.slot..]))
            .collect()
    }

    /// `words` start with the report of `check`, as [`REPORT_WORDS`] describes it.
    fn finding(&self, check: &Check, words: &[u32]) -> Finding {
        let place = |line, label: String| (WHOLE_TEXT.to_owned(), line, label);
        let finding = |kind, title, places, advice: Option<&str>| Finding {
            kind,
            title,
            access: None,
            buffer: None,
            places,
            context: Vec::new(),
            advice: advice.map(str::to_owned),
            count: if kind == Kind::Divergence {
                1
            } else {
                words[0] as usize
            },
        };
        let verb = |is_write: bool| if is_write { "written" } else { "read" };
        let who = || format!("invocation {} of workgroup {}", words[3], words[4]);
        match &check.kind {
            CheckKind::Barrier => {
                let title = "only some invocations of a workgroup reach a barrier".to_owned();
                finding(
                    Kind::Divergence,
                    title,
                    vec![place(check.line, String::new())],
                    Some(
                        "every invocation must reach it equally often, so move it out of any branch or loop that depends on the invocation, and return only after it",
                    ),
                )
            }
            CheckKind::Index { variable, is_write } => {
                let title = format!(
                    "{variable} was {} at index {}, and its length there is {}",
                    verb(*is_write),
                    words[1] as i32,
                    words[2]
                );
                finding(
                    Kind::OutOfBounds,
                    title,
                    vec![place(check.line, format!("in {}", who()))],
                    Some(
                        "a device clamps or drops such an access, each in its own way; check the index first",
                    ),
                )
            }
            CheckKind::Access { shadow, is_write } => {
                // `key` is the earlier access's. Bit 0 of `details` says that it was a write, bit 1
                // that another group made it, and the rest are the offset in bytes.
                let (shadow, key, details) = (&self.shadows[*shadow], words[1] as usize, words[2]);
                let (memory, barrier) = if shadow.workgroup_bytes.is_some() {
                    ("workgroup", "workgroupBarrier")
                } else {
                    ("storage", "storageBarrier")
                };
                let (other, advice) = match details & 2 {
                    0 => (
                        format!("invocation {}", key >> 10 & 1023),
                        format!(
                            "no barrier for {memory} memory stands between them; add `{barrier}()`"
                        ),
                    ),
                    _ => (
                        format!("workgroup {}", key >> 10),
                        "nothing orders two workgroups; use an atomic, or a second dispatch"
                            .to_owned(),
                    ),
                };
                let places = vec![
                    place(check.line, format!("{} by {}", verb(*is_write), who())),
                    place(
                        self.sites[(key & 1023) - 1],
                        format!("{} by {other}", verb(details & 1 == 1)),
                    ),
                ];
                finding(
                    Kind::Race,
                    format!(
                        "a data race in {memory} memory: `{}` at byte {}",
                        shadow.name,
                        details >> 2
                    ),
                    places,
                    Some(&advice),
                )
            }
        }
    }
}
