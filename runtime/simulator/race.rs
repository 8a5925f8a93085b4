//! Finding data races, with no lock-step assumed between any two work-items.
//!
//! Each [`Cell`] of local or global memory remembers its last accesses. A new access races with one
//! of those if they conflict and [`Order`] does not put the old one first. Groups run one after
//! another, so one logical clock serves them all. Only a barrier of part of a sub-group needs
//! vector clocks.

use crate::value::Site;

/// The memory that a barrier can fence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Region {
    Local,
    Global,
}

impl Region {
    /// Whether these `CLK_*_MEM_FENCE` flags name it. An image counts as global memory.
    fn is_in(self, flags: u64) -> bool {
        flags & if self == Self::Local { 1 } else { 2 | 4 } != 0
    }
}

/// What an access does, as far as conflicts go.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Effect {
    #[default]
    Read,
    Write,
    /// A store of the value that is there already. It conflicts only with what changes that value.
    Rewrite,
    AtomicRead,
    AtomicWrite,
}

/// One access, as a cell remembers it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    /// The actor's number in the launch, which is zero if there has been no access.
    actor: u32,
    time: u32,
    pub site: Site,
    pub effect: Effect,
}

/// Who makes an access.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Actor {
    /// The work-item with this linear id in its group.
    Item(usize),
    /// The group's asynchronous copy.
    Copy,
}

/// The times of one work-item of the current group.
#[derive(Clone, Copy, Default)]
struct Times {
    /// Its last fence.
    fenced: u32,
    /// Its accesses to each region before this time are ordered for its whole group.
    for_group: [u32; 2],
    /// The same, for its sub-group.
    for_sub_group: [u32; 2],
    /// The last time that it, or one that it has met at a barrier, saw another's atomic operation.
    acquired: u32,
}

/// Which accesses happen before which.
pub struct Order {
    now: u32,
    /// The actors in a whole group: its work-items, and its copy.
    actors_per_group: usize,
    sub_group_size: usize,
    /// The number of the current group's first actor.
    first_actor: u32,
    items: Vec<Times>,
    /// For each work-item, and each lane of its sub-group, the time before which barriers of part
    /// of the sub-group have put that lane's accesses first. It is empty until the group has one.
    lane_clocks: Vec<Vec<u32>>,
    /// The time of the current group's last barrier.
    last_barrier: u32,
    /// Whether no atomic write has followed that barrier yet.
    has_unpublished_barrier: bool,
    /// For each actor, the time before which a fence and then an atomic operation have published
    /// its accesses. Which location that was is not kept, so a race may be missed but not invented.
    published: Vec<u32>,
    /// The time of each asynchronous copy that has not been awaited.
    pending_copies: Vec<u32>,
}

impl Order {
    pub fn new(group_size: usize, sub_group_size: usize) -> Self {
        Self {
            now: 1,
            actors_per_group: group_size + 1,
            sub_group_size,
            first_actor: 0,
            items: vec![Times::default(); group_size],
            lane_clocks: Vec::new(),
            last_barrier: 0,
            has_unpublished_barrier: false,
            published: vec![0],
            pending_copies: Vec::new(),
        }
    }

    pub fn begin_group(&mut self) {
        self.first_actor = self.published.len() as u32;
        self.published
            .resize(self.published.len() + self.actors_per_group, 0);
        self.items.fill(Times::default());
        self.lane_clocks.clear();
        self.pending_copies.clear();
        self.last_barrier = 0;
        self.has_unpublished_barrier = false;
    }

    fn tick(&mut self) -> u32 {
        self.now += 1;
        self.now
    }

    #[inline]
    pub fn record(&self, actor: Actor, effect: Effect, site: Site) -> Record {
        let index = match actor {
            Actor::Item(index) => index,
            Actor::Copy => self.items.len(),
        };
        Record {
            actor: self.first_actor + index as u32,
            time: self.now,
            site,
            effect,
        }
    }

    /// Who made an access, and how many groups had run before its own.
    pub fn actor_of(&self, record: Record) -> (Actor, usize) {
        let number = record.actor as usize - 1;
        let index = number % self.actors_per_group;
        let actor = if index == self.items.len() {
            Actor::Copy
        } else {
            Actor::Item(index)
        };
        (actor, number / self.actors_per_group)
    }

    pub fn is_in_this_group(&self, record: Record) -> bool {
        record.actor >= self.first_actor
    }

    /// Whether the group has met at a barrier since this access, whatever that fenced.
    pub fn has_barrier_since(&self, record: Record) -> bool {
        record.time < self.last_barrier
    }

    pub fn fence(&mut self, item: usize) {
        self.items[item].fenced = self.tick();
    }

    /// These work-items meet at a barrier, which is of their sub-group if `is_of_sub_group`.
    pub fn barrier(&mut self, members: &[usize], flags: u64, is_of_sub_group: bool) {
        let now = self.tick();
        self.share_acquired(members);
        for &item in members {
            let times = &mut self.items[item];
            for region in [Region::Local, Region::Global] {
                let until = if region.is_in(flags) {
                    now
                } else {
                    times.fenced
                };
                let scope = if is_of_sub_group {
                    &mut times.for_sub_group
                } else {
                    &mut times.for_group
                };
                scope[region as usize] = scope[region as usize].max(until);
            }
        }
        if !is_of_sub_group {
            self.last_barrier = now;
            self.has_unpublished_barrier = true;
        }
    }

    /// Some lanes of one sub-group meet at a barrier that fences all memory. Each comes after the
    /// others, and after all that those have come after, so a chain of such barriers orders too.
    pub fn partial_barrier(&mut self, members: &[usize]) {
        let now = self.tick();
        self.share_acquired(members);
        self.lane_clocks.resize(self.items.len(), Vec::new());
        let mut joined = vec![0; self.sub_group_size];
        for &item in members {
            for (time, &known) in joined.iter_mut().zip(&self.lane_clocks[item]) {
                *time = known.max(*time);
            }
            joined[item % self.sub_group_size] = now;
        }
        for &item in members {
            self.lane_clocks[item].clone_from(&joined);
        }
    }

    /// What one member of a barrier has seen of others' atomic operations, all of them have.
    fn share_acquired(&mut self, members: &[usize]) {
        let acquired = members.iter().map(|&item| self.items[item].acquired).max();
        for &item in members {
            self.items[item].acquired = acquired.unwrap_or(0);
        }
    }

    /// The time before which partial barriers have put `peer`, of the same sub-group, before `item`.
    fn lane_time(&self, item: usize, peer: usize) -> u32 {
        let clock = self.lane_clocks.get(item);
        *clock
            .and_then(|clock| clock.get(peer % self.sub_group_size))
            .unwrap_or(&0)
    }

    /// A work-item's atomic write publishes what it has fenced, and what its group's barriers have.
    pub fn release(&mut self, item: usize) {
        let published = &mut self.published[self.first_actor as usize..];
        let own = self.items[item];
        published[item] = published[item].max(own.fenced);
        // Its fence also covers what a barrier of its sub-group had ordered before it.
        let met = own.for_sub_group[Region::Global as usize].min(own.fenced);
        let first = item - item % self.sub_group_size;
        if met > 0 {
            let peers = published[first..].iter_mut().zip(&self.items[first..]);
            for (until, times) in peers.take(self.sub_group_size) {
                *until = times.for_sub_group[Region::Global as usize]
                    .min(met)
                    .max(*until);
            }
        }
        if let Some(clock) = self.lane_clocks.get(item) {
            for (until, &time) in published[first..].iter_mut().zip(clock) {
                *until = time.min(own.fenced).max(*until);
            }
        }
        if std::mem::take(&mut self.has_unpublished_barrier) {
            for (until, times) in published.iter_mut().zip(&self.items) {
                *until = times.for_group[Region::Global as usize].max(*until);
            }
        }
    }

    /// A work-item's atomic operation has seen an earlier one.
    pub fn acquire(&mut self, item: usize) {
        self.items[item].acquired = self.tick();
    }

    /// Starts an asynchronous copy, and returns its time. Its accesses are unordered until that is
    /// awaited.
    pub fn begin_copy(&mut self) -> u32 {
        let time = self.tick();
        self.pending_copies.push(time);
        time
    }

    pub fn await_copy(&mut self, time: u32) {
        self.pending_copies.retain(|&pending| pending != time);
    }

    /// Whether `old` happens before `new`, which the current group is making now.
    #[inline]
    fn is_before(&self, old: Record, new: Record, region: Region) -> bool {
        if old.actor == 0 {
            return true;
        }
        let index = (new.actor - self.first_actor) as usize;
        if let Some(old_index) = old.actor.checked_sub(self.first_actor) {
            let Some(times) = self.items.get(old_index as usize) else {
                let is_same_copy = old.actor == new.actor && old.time == new.time;
                return is_same_copy || !self.pending_copies.contains(&old.time);
            };
            if old.actor == new.actor || old.time < times.for_group[region as usize] {
                return true;
            }
            let old_index = old_index as usize;
            let has_met = old.time < times.for_sub_group[region as usize]
                || old.time < self.lane_time(index, old_index);
            if has_met && old_index / self.sub_group_size == index / self.sub_group_size {
                return true;
            }
        } else if region == Region::Local {
            // Each group has local memory of its own.
            return true;
        }
        let acquired = self.items.get(index).unwrap_or(&self.items[0]).acquired;
        old.time < self.published[old.actor as usize] && old.time < acquired
    }
}

/// The last accesses to some bytes that have always been accessed together.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    write: Record,
    atomic_write: Record,
    /// The last read, and an earlier one by another actor. Whoever writes next, one of the two is
    /// not its own.
    reads: [Record; 2],
}

impl Cell {
    /// Remembers an access, and returns an earlier one that it races with.
    #[inline]
    pub fn access(&mut self, new: Record, order: &Order, region: Region) -> Option<Record> {
        let races = |old: &Record| !order.is_before(*old, new, region);
        let [last, other] = self.reads;
        if let Effect::Read | Effect::Rewrite | Effect::AtomicRead = new.effect {
            // A work-item that has stored this very value reads it whoever else stores it too.
            if last.actor == new.actor && last.effect == Effect::Rewrite {
                return None;
            }
            // A read of global memory by an earlier group is kept, since no barrier can order it.
            if last.actor != new.actor
                && (other.actor == 0 || region == Region::Local || order.is_in_this_group(other))
            {
                self.reads[1] = last;
            }
            self.reads[0] = new;
            return match new.effect {
                Effect::Read => [self.write, self.atomic_write].into_iter().find(races),
                Effect::AtomicRead => Some(self.write).filter(races),
                _ => None,
            };
        }
        if new.effect == Effect::AtomicWrite {
            self.atomic_write = new;
            let mut earlier = [self.write, last, other].into_iter();
            return earlier.find(|old| old.effect != Effect::AtomicRead && races(old));
        }
        let earlier = [self.write, self.atomic_write, last, other];
        *self = Self {
            write: new,
            ..Self::default()
        };
        earlier.into_iter().find(races)
    }

    pub fn has_atomic_write(&self) -> bool {
        self.atomic_write.actor != 0
    }

    /// Where the actor of `record` has read the cell with a plain load, if it was the last to.
    pub fn plain_read_by(&self, record: Record) -> Option<Site> {
        let last = self.reads[0];
        (last.actor == record.actor && last.effect == Effect::Read).then_some(last.site)
    }
}

const PAGE_BYTES: usize = 256;

/// The shadow memory of one allocation. Its cells are made a page at a time, and are as wide as the
/// narrowest access to their page.
#[derive(Default)]
pub struct Shadow {
    pages: Vec<Vec<Cell>>,
}

impl Shadow {
    /// The cells of an aligned access.
    #[inline]
    pub fn cells(&mut self, at: usize, size: usize) -> &mut [Cell] {
        if self.pages.len() <= at / PAGE_BYTES {
            self.pages.resize_with(at / PAGE_BYTES + 1, Vec::new);
        }
        let page = &mut self.pages[at / PAGE_BYTES];
        if page.len() * size < PAGE_BYTES {
            let (old, new) = (page.len(), PAGE_BYTES / size);
            *page = (0..new)
                .map(|at| page.get(at * old / new).copied().unwrap_or_default())
                .collect();
        }
        let per_page = page.len();
        &mut page[at % PAGE_BYTES * per_page / PAGE_BYTES..][..size * per_page / PAGE_BYTES]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn races(order: &Order, cell: &mut Cell, item: usize, effect: Effect) -> bool {
        let record = order.record(Actor::Item(item), effect, Site::default());
        cell.access(record, order, Region::Global).is_some()
    }

    fn written_by_first_item() -> (Order, Cell) {
        let (mut order, mut cell) = (Order::new(4, 2), Cell::default());
        order.begin_group();
        assert!(!races(&order, &mut cell, 0, Effect::Write));
        (order, cell)
    }

    #[test]
    fn a_barrier_orders_only_its_own_memory_and_its_own_work_items() {
        for (flags, of_sub_group, reader, is_race) in [
            (2, false, 3, false),
            (1, false, 3, true),
            (2, true, 1, false),
            (2, true, 3, true),
        ] {
            let (mut order, mut cell) = written_by_first_item();
            order.barrier(&[0, 1, 2, 3], flags, of_sub_group);
            assert_eq!(races(&order, &mut cell, reader, Effect::Read), is_race);
        }
    }

    #[test]
    fn another_group_needs_a_fence_and_an_atomic() {
        for has_fence in [false, true] {
            let (mut order, mut cell) = written_by_first_item();
            if has_fence {
                order.fence(0);
            }
            order.release(0);
            order.begin_group();
            order.acquire(1);
            assert_eq!(races(&order, &mut cell, 1, Effect::Read), !has_fence);
        }
    }

    #[test]
    fn a_store_of_the_same_value_races_only_with_another_value() {
        let (order, mut cell) = written_by_first_item();
        assert!(!races(&order, &mut cell, 1, Effect::Rewrite));
        assert!(races(&order, &mut cell, 0, Effect::Write));
    }

    #[test]
    fn partial_barriers_order_only_along_a_chain() {
        let chains: [(&[&[usize]], bool); 5] = [
            (&[&[0, 2]], false),
            (&[&[0, 1]], true),
            (&[&[0, 1], &[1, 2]], false),
            (&[&[1, 2], &[0, 1]], true),
            (&[&[0, 1, 2], &[2, 3]], false),
        ];
        for (barriers, is_race) in chains {
            let (mut order, mut cell) = (Order::new(8, 4), Cell::default());
            order.begin_group();
            races(&order, &mut cell, 0, Effect::Write);
            for members in barriers {
                order.partial_barrier(members);
            }
            assert_eq!(races(&order, &mut cell, 2, Effect::Read), is_race);
            // The same lanes of another sub-group know nothing of it.
            order.partial_barrier(&[4, 6]);
            assert!(races(&order, &mut cell, 6, Effect::Read));
        }
    }

    #[test]
    fn a_lane_publishes_only_the_lanes_that_it_has_met() {
        for (members, is_race) in [([0, 1], false), ([1, 2], true)] {
            let (mut order, mut cell) = (Order::new(4, 4), Cell::default());
            order.begin_group();
            races(&order, &mut cell, 0, Effect::Write);
            order.partial_barrier(&members);
            order.fence(1);
            order.release(1);
            order.begin_group();
            order.acquire(3);
            assert_eq!(races(&order, &mut cell, 3, Effect::Read), is_race);
        }
    }
}
