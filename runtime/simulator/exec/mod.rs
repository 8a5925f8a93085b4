//! Running a launch: one group after another, and in each, one work-item at a time.

mod access;
mod arithmetic;
mod group;
mod thread;

pub use access::AtomicUse;
pub use thread::Thread;

use crate::dialect::Dialect;
use crate::finding::{Findings, Kind, Mistake};
use crate::launch::{Argument, Dependence, Launch, Report, Stop};
use crate::memory::{self, Memory, Object, Space};
use crate::ptx::{Function, Module};
use crate::race::Order;
use crate::value::{Site, Value};
use std::array;

/// The state of one launch.
pub struct Machine<'a> {
    pub module: &'a Module,
    pub launch: &'a Launch<'a>,
    pub memory: Memory,
    pub order: Order,
    pub findings: Findings,
    pub dependence: Dependence,
    pub printed: String,
    /// The id of the group that is running, and its size.
    pub group_id: [usize; 3],
    pub group_size: [usize; 3],
    /// The group's asynchronous copies that have not been awaited.
    pub copies: Vec<PendingCopy>,
    kernel: &'a Function,
    /// The bytes of each of the kernel's parameters.
    params: Vec<Vec<u8>>,
    pub instructions: u64,
    /// The launch is given up once it has executed more instructions than this.
    limit: u64,
    /// The races between a plain read and an atomic write, which `peeks` may yet excuse.
    unconfirmed: Findings,
    /// The lines of the plain reads that only prepare an atomic operation, as the first read of a
    /// compare-and-swap loop does. A stale value does no harm there.
    peeks: Vec<Site>,
}

/// A copy that `async_work_group_copy` has started.
pub struct PendingCopy {
    pub event: u64,
    /// Its time in the [`Order`].
    pub time: u32,
    pub site: Site,
}

impl Module {
    /// Runs a launch to its end.
    pub fn run(&self, launch: &Launch) -> Report {
        let kernel = self
            .function(launch.kernel)
            .expect("a launch names a kernel of its module");
        let mut machine = Machine {
            module: self,
            launch,
            memory: Memory::new(self.objects.clone(), self.files.clone()),
            order: Order::new(
                launch.local.iter().product(),
                launch.behaviour.sub_group_size,
            ),
            findings: Findings::new(launch.allowed),
            dependence: Dependence::default(),
            printed: String::new(),
            group_id: [0; 3],
            group_size: launch.local,
            copies: Vec::new(),
            kernel,
            params: Vec::new(),
            instructions: 0,
            limit: launch.limit,
            unconfirmed: Findings::new(launch.allowed),
            peeks: Vec::new(),
        };
        machine.bind();
        let stop = machine.run_groups().err();
        let Machine {
            mut findings,
            unconfirmed,
            peeks,
            instructions,
            printed,
            dependence,
            ..
        } = machine;
        findings.adopt(unconfirmed, |race| {
            !race.sites.iter().any(|site| peeks.contains(site))
        });
        Report {
            findings: findings.into_vec(),
            stop,
            instructions,
            printed,
            dependence,
        }
    }
}

/// The coordinates of a linear index, of which the first varies fastest.
pub fn coordinates(index: usize, [width, height, _]: [usize; 3]) -> [usize; 3] {
    [
        index % width,
        index / width % height,
        index / width / height,
    ]
}

impl Machine<'_> {
    /// Gives memory to the module's objects and to the arguments.
    fn bind(&mut self) {
        let memory = &mut self.memory;
        for (object, buffer) in &self.module.variables {
            memory.place(*object, buffer, 0);
        }
        // Only a CUDA module has these two objects.
        if let [dynamic, reserved, ..] = self.module.shared[..] {
            memory.place_in_local_memory(reserved);
            memory.objects[dynamic].len = self.launch.dynamic_shared;
        }
        for object in self.module.local_objects(self.launch.kernel) {
            memory.place_in_local_memory(object);
        }
        for (position, argument) in self.launch.arguments.iter().enumerate() {
            let (mut object, mut lead) = (memory.objects.len(), 0);
            let passed = |len| Object {
                argument: Some(position),
                ..Object::new("", Space::Global, len)
            };
            match argument {
                Argument::Bytes(bytes) => {
                    self.params.push(bytes.clone());
                    continue;
                }
                Argument::Local(len, name) => {
                    memory.objects.push(Object::new(name, Space::Local, *len));
                    memory.place_in_local_memory(object);
                }
                Argument::Image(buffer, format) => {
                    let pixels: usize = format.size.iter().product();
                    let len = pixels * format.channels * format.channel.size();
                    memory.objects.push(Object {
                        image: Some(*format),
                        ..passed(len)
                    });
                    memory.place(object, buffer, 0);
                }
                Argument::Buffer(buffer, bytes, before) => {
                    lead = *before as u64;
                    memory.objects.push(passed(bytes.len()));
                    memory.place(object, buffer, bytes.start);
                    // A buffer that is passed twice has one address, which a kernel may test for.
                    let extent =
                        |it: &Object| (it.argument.is_some(), it.allocation, it.start, it.len);
                    let ours = extent(&memory.objects[object]);
                    object = memory
                        .objects
                        .iter()
                        .position(|it| extent(it) == ours)
                        .unwrap_or(object);
                }
            }
            self.params.push(
                memory::address(object, 0)
                    .wrapping_sub(lead)
                    .to_le_bytes()
                    .to_vec(),
            );
        }
    }

    pub fn group_counts(&self) -> [usize; 3] {
        array::from_fn(|axis| self.launch.global[axis].div_ceil(self.launch.local[axis]))
    }

    /// The id and the size of the group that runs after this many others.
    fn nth_group(&self, turn: usize) -> ([usize; 3], [usize; 3]) {
        let Launch {
            global,
            local,
            behaviour,
            ..
        } = self.launch;
        let counts = self.group_counts();
        let index = if behaviour.ascends {
            turn
        } else {
            counts.iter().product::<usize>() - 1 - turn
        };
        let id = coordinates(index, counts);
        (
            id,
            array::from_fn(|axis| local[axis].min(global[axis] - id[axis] * local[axis])),
        )
    }

    fn run_groups(&mut self) -> Result<(), Stop> {
        for turn in 0..self.group_counts().iter().product() {
            (self.group_id, self.group_size) = self.nth_group(turn);
            self.memory.undefine_local_memory();
            // A CUDA block finds the memory that is reserved for cooperative groups zeroed.
            if let Some(&reserved) = self.module.shared.get(1) {
                let allocation = self.memory.objects[reserved].allocation;
                self.memory.allocations[allocation]
                    .bytes
                    .write(0, &[0; memory::RESERVED_BYTES]);
            }
            self.order.begin_group();
            self.run_group()?;
            for PendingCopy { site, .. } in std::mem::take(&mut self.copies) {
                self.findings
                    .add(Mistake::at(Kind::Undefined, site), 0, |finding| {
                        finding.title =
                            "the kernel ends before an asynchronous copy is awaited".to_owned();
                        finding.label(site, &self.module.files, "it starts here".to_owned());
                        finding.advice = Some("pass its event to `wait_group_events`".to_owned());
                    });
            }
        }
        Ok(())
    }

    /// Some coordinates, on as many axes as the launch has.
    fn show(&self, coordinates: [usize; 3]) -> String {
        let parts: Vec<String> = coordinates[..self.launch.rank]
            .iter()
            .map(usize::to_string)
            .collect();
        if parts.len() == 1 {
            parts.concat()
        } else {
            format!("({})", parts.join(", "))
        }
    }

    fn name_item(&self, index: usize, (group, size): ([usize; 3], [usize; 3])) -> String {
        let local = coordinates(index, size);
        let global = array::from_fn(|axis| {
            self.launch.offset[axis] + group[axis] * self.launch.local[axis] + local[axis]
        });
        match self.module.dialect {
            Dialect::OpenCl => format!(
                "work-item {} (local {} of group {})",
                self.show(global),
                self.show(local),
                self.show(group)
            ),
            Dialect::Cuda => format!("thread {} of block {}", self.show(local), self.show(group)),
        }
    }

    /// A work-item of the current group, in words.
    fn name_current(&self, index: usize) -> String {
        self.name_item(index, (self.group_id, self.group_size))
    }

    /// Reports a mistake of one work-item.
    #[cold]
    pub fn report(&mut self, mistake: Mistake, item: usize, title: &str, advice: &str) {
        self.report_with(mistake, item, title, advice, None);
    }

    /// As [`Self::report`]. `other` says what has happened at the mistake's second site.
    #[cold]
    fn report_with(
        &mut self,
        mistake: Mistake,
        item: usize,
        title: &str,
        advice: &str,
        other: Option<&str>,
    ) {
        let (who, files) = (self.name_current(item), &self.module.files);
        self.findings.add(mistake, 0, |finding| {
            finding.title = title.to_owned();
            finding.label(mistake.sites[0], files, format!("in {who}"));
            if let Some(other) = other {
                finding.label(mistake.sites[1], files, other.to_owned());
            }
            finding.advice = (!advice.is_empty()).then(|| advice.to_owned());
        });
    }

    /// Reports a value that is undefined where it decides something, such as `a branch`.
    #[inline]
    pub fn require_defined(&mut self, value: Value, item: usize, site: Site, decided: &str) {
        if !value.is_defined() {
            let mistake = Mistake {
                sites: [site, value.origin],
                ..Mistake::at(Kind::Uninitialised, site)
            };
            let has_origin = value.origin != site && value.origin != Site::default();
            self.report_with(
                mistake,
                item,
                &format!("an uninitialised value decides {decided}"),
                "",
                has_origin.then_some(value.origin.origin_label()),
            );
        }
    }
}
