//! Which lines and branches of a module have run, and how near the others have come.
//!
//! Only jumps and calls are counted while a launch runs. The count of every other instruction
//! follows from those.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use crate::float;
use crate::ptx::{Module, Op};
use crate::value::{Scalar, Site};

/// The two operands of a comparison.
#[derive(Clone, Copy)]
pub struct Compared {
    pub ty: Scalar,
    pub bits: [u64; 2],
}

impl Compared {
    fn numbers(self) -> [f64; 2] {
        self.bits.map(|bits| float::to_number(self.ty, bits))
    }
}

/// What has happened at one instruction.
#[derive(Clone, Default)]
pub struct Counter {
    /// How often a function has been entered here.
    pub entered: Cell<u64>,
    /// How often a jump has fallen through, and how often it has been taken.
    pub went: [Cell<u64>; 2],
    /// The operands that were nearest to each other, while the jump has gone only one way.
    nearest: Cell<Option<[f64; 2]>>,
}

impl Counter {
    /// Counts a conditional jump. `compared` is the last comparison before it.
    #[inline]
    pub fn branch(&self, is_taken: bool, compared: Compared) {
        self.went[usize::from(is_taken)].update(|count| count + 1);
        if self.went[usize::from(!is_taken)].get() == 0 {
            let ([a, b], nearest) = (compared.numbers(), self.nearest.get());
            if (a - b).is_finite() && nearest.is_none_or(|[c, d]| (a - b).abs() < (c - d).abs()) {
                self.nearest.set(Some([a, b]));
            }
        }
    }
}

/// The counts of one source file.
#[derive(Debug, Default, PartialEq)]
pub struct FileCounts {
    /// The name that the compiler has for it.
    pub name: String,
    /// Each line that has code, and how often that has run.
    pub lines: Vec<(usize, u64)>,
    /// The line of each branch, and how often it has gone each way.
    pub branches: Vec<(usize, [u64; 2])>,
}

/// A branch that has gone only one way.
pub struct NearMiss {
    /// A number that no other branch of the module has.
    pub branch: usize,
    /// The operands of its comparison when they were nearest, if it has run since the last call.
    pub operands: Option<[f64; 2]>,
}

impl Module {
    /// The counts since the last call.
    pub fn take_coverage(&self) -> Vec<FileCounts> {
        let runs = self.instruction_counts();
        let mut lines: BTreeMap<Site, u64> = BTreeMap::new();
        for &(position, site) in &self.statements {
            let count = lines.entry(site).or_default();
            *count = runs[position].max(*count);
        }
        // The instances of a template or a macro share their branches, by their order on a line.
        let mut branches: BTreeMap<(Site, usize), [u64; 2]> = BTreeMap::new();
        let starts: BTreeSet<usize> = self
            .functions
            .iter()
            .map(|function| function.start)
            .collect();
        let mut ordinals: BTreeMap<_, usize> = BTreeMap::new();
        for &position in &self.branches {
            let site = self.code[position].site;
            let ordinal = ordinals
                .entry((starts.range(..=position).next_back(), site))
                .or_default();
            let sum = branches.entry((site, *ordinal)).or_default();
            *sum = [0, 1].map(|way| sum[way] + self.counters[position].went[way].get());
            *ordinal += 1;
        }
        for counter in &self.counters {
            counter
                .went
                .iter()
                .chain([&counter.entered])
                .for_each(|count| count.set(0));
            counter.nearest.take();
        }

        let named = |name: &String| FileCounts {
            name: name.clone(),
            ..FileCounts::default()
        };
        let mut files: Vec<FileCounts> = self.files.iter().map(named).collect();
        for (site, count) in lines {
            if let Some(file) = files.get_mut(site.file()) {
                file.lines.push((site.line(), count));
            }
        }
        for ((site, _), went) in branches {
            if let Some(file) = files.get_mut(site.file()) {
                file.branches.push((site.line(), went));
            }
        }
        files.retain(|file| !file.lines.is_empty());
        files
    }

    /// How often each instruction has run, which is the sum of the calls that enter there, the
    /// jumps that land there, and the runs that fall through from the instruction before.
    fn instruction_counts(&self) -> Vec<u64> {
        let mut runs: Vec<u64> = self
            .counters
            .iter()
            .map(|counter| counter.entered.get())
            .collect();
        for (instruction, counter) in self.code.iter().zip(&self.counters) {
            if let Op::Jump | Op::JumpIf(_) = instruction.op {
                runs[instruction.immediate as usize] += counter.went[1].get();
            }
        }
        for position in 1..runs.len() {
            runs[position] += match self.code[position - 1].op {
                Op::JumpIf(_) => self.counters[position - 1].went[0].get(),
                Op::Jump | Op::Return | Op::Exit | Op::Trap | Op::Unsupported => 0,
                _ => runs[position - 1],
            };
        }
        runs
    }

    /// The branches that have gone only one way so far, and how many ways all branches have gone.
    pub fn take_near_misses(&self) -> (Vec<NearMiss>, usize) {
        let (mut misses, mut ways) = (Vec::new(), 0);
        for &branch in &self.branches {
            let counter = &self.counters[branch];
            let gone = counter.went.iter().filter(|count| count.get() > 0).count();
            ways += gone;
            if gone == 1 {
                misses.push(NearMiss {
                    branch,
                    operands: counter.nearest.take(),
                });
            }
        }
        (misses, ways)
    }
}
