//! Loads, stores and atomic operations through an address, with every check on them.

use super::{Machine, Thread};
use crate::bytes::UndefinedStore;
use crate::cuda::WARP_SIZE;
use crate::dialect::{Dialect, Terms};
use crate::finding::{Access, Finding, Kind, Mistake};
use crate::memory::{self, Object, Space};
use crate::race::{Actor, Effect, Record, Region};
use crate::value::{Site, Value};

/// An access that lies within its object.
#[derive(Clone, Copy)]
struct Target {
    object: usize,
    /// The offset in the object.
    offset: usize,
    /// The offset in the allocation or the stack that holds the object.
    at: usize,
    size: usize,
    site: Site,
}

/// What an atomic operation is like, as far as races go.
#[derive(Clone, Copy, PartialEq)]
pub enum AtomicUse {
    Load,
    /// Each call builds on the last, as an addition does, so a plain read of the same place gets an
    /// arbitrary value.
    Accumulating,
    /// A repeat changes nothing, as with a minimum or a compare-and-swap. A plain read before it
    /// may be stale without harm, and is not reported as a race.
    Idempotent,
}

impl Machine<'_> {
    /// A load that is at fault gives zero, so that one mistake makes one finding.
    #[inline]
    pub fn load(
        &mut self,
        thread: &Thread,
        address: Value,
        size: usize,
        alignment: usize,
        site: Site,
    ) -> Value {
        let Some(target) = self.target(thread.index, address, size, alignment, Access::Read, site)
        else {
            return Value::default();
        };
        let mut value = match self.memory.objects[target.object].space {
            Space::Private => thread.stack.load(target.at, size),
            _ => self.load_non_private(Actor::Item(thread.index), target),
        };
        if !value.is_defined() && value.origin == Site::default() {
            value.origin = site;
        }
        value
    }

    #[inline]
    pub fn store(
        &mut self,
        thread: &mut Thread,
        address: Value,
        size: usize,
        alignment: usize,
        value: Value,
        site: Site,
    ) {
        let Some(target) = self.target(thread.index, address, size, alignment, Access::Write, site)
        else {
            return;
        };
        match self.memory.objects[target.object].space {
            Space::Private => thread.stack.store(target.at, size, value),
            _ => self.store_non_private(Actor::Item(thread.index), target, value),
        }
    }

    /// Moves one scalar of an asynchronous copy.
    pub fn copy(&mut self, from: Value, to: Value, size: usize, site: Site) {
        let is_non_private = |machine: &Self, target: &Target| {
            machine.memory.objects[target.object].space != Space::Private
        };
        let source = self
            .target(0, from, size, size, Access::Read, site)
            .filter(|it| is_non_private(self, it));
        let destination = self
            .target(0, to, size, size, Access::Write, site)
            .filter(|it| is_non_private(self, it));
        if let (Some(source), Some(destination)) = (source, destination) {
            let value = self.load_non_private(Actor::Copy, source);
            self.store_non_private(Actor::Copy, destination, value);
        }
    }

    /// Replaces a value by what `update` makes of it, if anything, and returns the old one.
    pub fn atomic(
        &mut self,
        thread: &mut Thread,
        (address, size): (Value, usize),
        (usage, site): (AtomicUse, Site),
        update: impl FnOnce(Value) -> Option<Value>,
    ) -> Value {
        let item = thread.index;
        let access = if usage == AtomicUse::Load {
            Access::Read
        } else {
            Access::Write
        };
        let Some(target) = self.target(item, address, size, size, access, site) else {
            return Value::default();
        };
        let object = &self.memory.objects[target.object];
        if object.space == Space::Private {
            let old = thread.stack.load(target.at, size);
            thread
                .stack
                .store(target.at, size, update(old).unwrap_or(old));
            return old;
        }
        let allocation = &mut self.memory.allocations[object.allocation];
        let mut old = allocation.bytes.load(target.at, size);
        if old.origin == Site::default() {
            old.origin = site;
        }
        let cell = allocation.shadow.cells(target.at, size)[0];
        let peek = cell.plain_read_by(self.order.record(Actor::Item(item), Effect::Read, site));
        self.peeks.extend(
            peek.filter(|peek| usage == AtomicUse::Idempotent && !self.peeks.contains(peek)),
        );
        if cell.has_atomic_write() {
            self.order.acquire(item);
        }
        let new = update(old);
        let effect = if new.is_some() {
            Effect::AtomicWrite
        } else {
            Effect::AtomicRead
        };
        self.check_races(Actor::Item(item), target, effect);
        if let Some(new) = new {
            self.change(target, new);
            self.order.release(item);
        }
        old
    }

    #[inline]
    fn load_non_private(&mut self, actor: Actor, target: Target) -> Value {
        let Object {
            space, allocation, ..
        } = self.memory.objects[target.object];
        if space != Space::Constant {
            self.check_races(actor, target, Effect::Read);
        }
        self.memory.allocations[allocation]
            .bytes
            .load(target.at, target.size)
    }

    #[inline]
    fn store_non_private(&mut self, actor: Actor, target: Target, value: Value) {
        let effect = if self.change(target, value) {
            Effect::Write
        } else {
            Effect::Rewrite
        };
        self.check_races(actor, target, effect);
    }

    /// Stores to an allocation, and returns whether that has changed it.
    #[inline]
    fn change(
        &mut self,
        Target {
            object,
            at,
            size,
            site,
            ..
        }: Target,
        mut value: Value,
    ) -> bool {
        let allocation = &mut self.memory.allocations[self.memory.objects[object].allocation];
        let old = allocation.bytes.load(at, size);
        if value.origin == Site::default() {
            value.origin = site;
        }
        allocation.bytes.store(at, size, value);
        let new = allocation.bytes.load(at, size);
        let store = UndefinedStore {
            origin: value.origin,
            site,
        };
        if !new.is_defined() && !allocation.undefined_stores.contains(&store) {
            allocation.undefined_stores.push(store);
        }
        let has_changed = (old.bits, old.undefined) != (new.bits, new.undefined);
        self.memory.changes += u64::from(has_changed);
        has_changed
    }

    /// Checks an access and reports its faults. The result is `None` if it cannot be made.
    #[inline]
    fn target(
        &mut self,
        item: usize,
        address: Value,
        size: usize,
        alignment: usize,
        access: Access,
        site: Site,
    ) -> Option<Target> {
        let (number, offset) = memory::split(address.bits);
        let target = self.memory.objects.get(number).and_then(|object| {
            let offset = usize::try_from(offset).ok()?;
            let is_permitted = access == Access::Read || object.space != Space::Constant;
            (offset + size <= object.len && is_permitted).then(|| Target {
                object: number,
                offset,
                at: object.start + offset,
                size,
                site,
            })
        });
        let is_aligned = offset as usize & (alignment - 1) == 0;
        if target.is_none() || !is_aligned || !address.is_defined() {
            self.report_invalid(item, address, size, alignment, access, site);
        }
        // Under `allow(..)`, an access that is only misaligned or uninitialised must still happen.
        target
    }

    #[cold]
    fn report_invalid(
        &mut self,
        item: usize,
        address: Value,
        size: usize,
        alignment: usize,
        access: Access,
        site: Site,
    ) {
        if !address.is_defined() {
            return self.require_defined(address, item, site, "an address");
        }
        let (number, offset) = memory::split(address.bits);
        let noun = access.noun();
        let Some(object) = self
            .memory
            .objects
            .get(number)
            .filter(|_| number != 0)
            .cloned()
        else {
            let pointer = if number == 0 {
                "a null pointer"
            } else {
                "a pointer into no buffer"
            };
            return self.report(
                Mistake::at(Kind::OutOfBounds, site),
                item,
                &format!("a {noun} through {pointer}"),
                "",
            );
        };
        let is_inside = offset >= 0 && offset as usize + size <= object.len;
        let kind = if is_inside {
            Kind::Undefined
        } else {
            Kind::OutOfBounds
        };
        let who = self.name_current(item);
        self.findings.add(
            Mistake {
                object: number,
                ..Mistake::at(kind, site)
            },
            offset,
            |finding| {
                finding.label(site, &self.module.files, format!("in {who}"));
                let title = if !is_inside {
                    finding.access = Some(access);
                    format!("a {noun} of {size} bytes out of bounds")
                } else if object.space == Space::Constant && access == Access::Write {
                    "a write to constant memory".to_owned()
                } else {
                    finding.advice = Some(self.module.dialect.terms().unaligned.to_owned());
                    format!("a {noun} that is not aligned to {alignment} bytes")
                };
                locate(finding, title, &object, offset, self.module.dialect);
            },
        );
    }

    #[inline]
    fn check_races(&mut self, actor: Actor, target: Target, effect: Effect) {
        let object = &self.memory.objects[target.object];
        let region = if object.space == Space::Local {
            Region::Local
        } else {
            Region::Global
        };
        let new = self.order.record(actor, effect, target.site);
        // A misaligned access has been reported, and could span two pages of the shadow.
        let at = target.at & !(target.size - 1);
        let mut conflict = None;
        for cell in self.memory.allocations[object.allocation]
            .shadow
            .cells(at, target.size)
        {
            conflict = conflict.or(cell.access(new, &self.order, region));
        }
        if let Some(old) = conflict {
            self.report_race(old, new, target, region);
        }
    }

    #[cold]
    fn report_race(&mut self, old: Record, new: Record, target: Target, region: Region) {
        // Cooperative groups order their own state with shuffles, and no user can change that.
        let is_reserved = self.module.shared.get(1) == Some(&target.object);
        if is_reserved || self.launch.allowed.contains(&Kind::Race) {
            return;
        }
        let mistake = Mistake {
            kind: Kind::Race,
            sites: [old.site, new.site],
            object: target.object,
        };
        let effects = [old.effect, new.effect];
        let may_be_peek = effects.contains(&Effect::Read) && effects.contains(&Effect::AtomicWrite);
        let is_known = if may_be_peek {
            &self.unconfirmed
        } else {
            &self.findings
        }
        .knows(mistake);
        let words = (!is_known).then(|| {
            (
                [old, new].map(|record| (record.site, self.describe(record))),
                self.advise(old, new, region),
            )
        });
        let findings = if may_be_peek {
            &mut self.unconfirmed
        } else {
            &mut self.findings
        };
        findings.add(mistake, target.offset as i64, |finding| {
            let object = &self.memory.objects[target.object];
            locate(
                finding,
                format!(
                    "a data race in {} memory",
                    self.module.dialect.space_name(object.space)
                ),
                object,
                target.offset as i64,
                self.module.dialect,
            );
            if let Some((accesses, advice)) = words {
                accesses
                    .into_iter()
                    .for_each(|(site, label)| finding.label(site, &self.module.files, label));
                finding.advice = Some(advice);
            }
        });
    }

    /// The barrier or the atomic operation that two racing accesses lack.
    fn advise(&self, old: Record, new: Record, region: Region) -> String {
        let flag = if region == Region::Local {
            "CLK_LOCAL_MEM_FENCE"
        } else {
            "CLK_GLOBAL_MEM_FENCE"
        };
        let Terms {
            item,
            group,
            atomic,
            ..
        } = self.module.dialect.terms();
        let barrier = match (
            self.module.dialect,
            self.order.actor_of(old).0,
            self.order.actor_of(new).0,
        ) {
            (Dialect::OpenCl, ..) => format!("`barrier({flag})`"),
            (_, Actor::Item(a), Actor::Item(b)) if a / WARP_SIZE == b / WARP_SIZE => {
                "`__syncthreads()`, or `__syncwarp()` if only one warp takes part".to_owned()
            }
            _ => "`__syncthreads()`".to_owned(),
        };
        if !self.order.is_in_this_group(old) {
            format!(
                "nothing orders two {group}s; use an atomic operation, such as `{atomic}`, or a second launch"
            )
        } else if self.order.actor_of(old).0 == Actor::Copy {
            "the copy has not been awaited; call `wait_group_events` first".to_owned()
        } else if self.order.has_barrier_since(old) {
            format!("the barrier between them does not fence this memory; it needs `{flag}`")
        } else if old.site == new.site {
            format!(
                "to update one place from several {item}s, use an atomic operation, such as `{atomic}`; otherwise part the accesses with {barrier}"
            )
        } else {
            format!("no barrier stands between them; add {barrier}")
        }
    }

    fn describe(&self, record: Record) -> String {
        let (actor, turn) = self.order.actor_of(record);
        let who = match actor {
            Actor::Item(index) => self.name_item(index, self.nth_group(turn)),
            Actor::Copy => format!(
                "the asynchronous copy of group {}",
                self.show(self.nth_group(turn).0)
            ),
        };
        let what = match record.effect {
            Effect::Read => "read",
            Effect::Write | Effect::Rewrite => "written",
            Effect::AtomicRead => "read atomically",
            Effect::AtomicWrite => "written atomically",
        };
        format!("{what} by {who}")
    }
}

/// Gives a finding its title and its object. The host knows the name of an argument's buffer.
fn locate(finding: &mut Finding, title: String, object: &Object, offset: i64, dialect: Dialect) {
    finding.buffer = object.argument.map(|argument| (argument, Vec::new()));
    finding.title = match object.argument {
        Some(_) => title,
        None => format!(
            "{title}: {} `{}` at byte {offset} of {}",
            dialect.space_name(object.space),
            object.name,
            object.len
        ),
    };
}
