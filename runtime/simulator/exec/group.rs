//! Scheduling the work-items of one group, and finding barriers that diverge and loops that hang.

use super::thread::Pause;
use super::{Machine, Thread};
use crate::builtins::Builtin;
use crate::builtins::{Action, Collective, Meeting, Scope};
use crate::dialect::{Dialect, Terms};
use crate::finding::{Kind, Mistake};
use crate::launch::Stop;
use crate::ptx::{Callee, Module};
use crate::value::Site;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

/// The work-items that are alive together may have this many bytes of stack and registers.
const MOST_THREAD_BYTES: usize = 1 << 30;

/// A launch that has shown a fault is given up after this many more instructions, since the fault
/// may well keep it from ending.
const INSTRUCTIONS_WITH_FINDINGS: u64 = 1 << 22;

/// A group's state is compared with an earlier one no more often than this many instructions.
const HANG_CHECK_PERIOD: u64 = 1 << 20;

/// One work-item of the group, as the scheduler sees it.
struct Item {
    /// The work-item's state, from its start to its end.
    thread: Option<Thread>,
    pause: Pause,
}

impl Item {
    /// The collective function that it is waiting in.
    fn collective<'m>(&self, module: &'m Module) -> Option<&'m Collective> {
        let thread = self
            .thread
            .as_ref()
            .filter(|_| self.pause == Pause::Waiting)?;
        match &module.call_at(thread.next - 1).callee {
            Callee::Builtin(builtin) => match &builtin.action {
                Action::Together(collective) => Some(collective),
                Action::Alone(_) => None,
            },
            _ => None,
        }
    }

    /// The instruction of a warp that it is waiting in, and the lanes that this names.
    fn masked_call<'m>(&self, module: &'m Module) -> Option<(&'m str, u32)> {
        let (Scope::Masked(position), thread) =
            (self.collective(module)?.scope, self.thread.as_ref()?)
        else {
            return None;
        };
        let call = module.call_at(thread.next - 1);
        Some((&call.name, thread.operand(call, position).bits as u32))
    }

    /// Where it is waiting. One barrier that is reached through two calls counts as two.
    fn position(&self) -> Option<(&[usize], usize)> {
        let thread = self
            .thread
            .as_ref()
            .filter(|_| self.pause == Pause::Waiting)?;
        Some((&thread.calls, thread.next))
    }

    /// The line of the call that it is waiting in, or else of its next instruction.
    fn site(&self, module: &Module) -> Site {
        let position = |thread: &Thread| thread.next - usize::from(self.pause == Pause::Waiting);
        self.thread.as_ref().map_or(Site::default(), |thread| {
            thread.site_of(&module.code[position(thread)])
        })
    }
}

/// Brent's search for a cycle in the states of a group. Execution is deterministic, so a state that
/// comes twice comes for ever.
#[derive(Default)]
struct HangSearch {
    checked_at: u64,
    checks: u64,
    remembered: Option<u64>,
}

impl HangSearch {
    fn has_seen(&mut self, state: u64) -> bool {
        let is_repeat = self.remembered == Some(state);
        self.checks += 1;
        if self.checks.is_power_of_two() {
            self.remembered = Some(state);
        }
        is_repeat
    }
}

impl Machine<'_> {
    pub(super) fn run_group(&mut self) -> Result<(), Stop> {
        let count = self.group_size.iter().product();
        let mut items: Vec<Item> = (0..count)
            .map(|_| Item {
                thread: None,
                pause: Pause::Preempted,
            })
            .collect();
        let mut search = HangSearch {
            checked_at: self.instructions,
            ..HangSearch::default()
        };
        while items.iter().any(|item| item.pause != Pause::Ended) {
            self.run_round(&mut items)?;
            self.release_waiting(&mut items);
            let state_bytes = (count * self.thread_bytes()) as u64;
            if self.instructions - search.checked_at > HANG_CHECK_PERIOD.max(state_bytes) {
                search.checked_at = self.instructions;
                self.check_for_hang(&items, &mut search)?;
            }
        }
        Ok(())
    }

    /// The memory that one live work-item takes. A byte of stack has a mask and an origin too.
    fn thread_bytes(&self) -> usize {
        3 * self.module.stack_bytes + size_of_val(self.module.registers.as_slice())
    }

    /// Gives each work-item that can run one time slice.
    fn run_round(&mut self, items: &mut [Item]) -> Result<(), Stop> {
        let mut spare = self.module.spare_threads.borrow_mut();
        let mut alive = 0;
        for turn in 0..items.len() {
            let index = if self.launch.behaviour.ascends {
                turn
            } else {
                items.len() - 1 - turn
            };
            let item = &mut items[index];
            if item.pause != Pause::Preempted {
                continue;
            }
            let thread = item.thread.get_or_insert_with(|| {
                let mut thread = spare.pop().unwrap_or_else(|| Thread::new(self.module));
                self.start(&mut thread, index);
                thread
            });
            item.pause = self.run_thread(thread)?;
            if item.pause == Pause::Ended {
                spare.extend(item.thread.take());
            } else {
                alive += 1;
            }
            if alive * self.thread_bytes() > MOST_THREAD_BYTES {
                return Err(Stop::Unsupported(
                    "room for this much private memory in one group".to_owned(),
                ));
            }
            // The count only grows, so it is the first finding that sets the limit.
            if !self.findings.is_empty() {
                self.limit = self
                    .limit
                    .min(self.instructions + INSTRUCTIONS_WITH_FINDINGS);
            }
            if self.instructions > self.limit {
                return Err(Stop::OverLimit);
            }
        }
        Ok(())
    }

    /// Lets work-items through a collective function once no other can still arrive there.
    fn release_waiting(&mut self, items: &mut [Item]) {
        let size = self.launch.behaviour.sub_group_size;
        for first in (0..items.len()).step_by(size) {
            let sub_group = first..items.len().min(first + size);
            self.release_masked(items, sub_group.clone(), false);
            self.release(items, sub_group.clone(), |scope| {
                matches!(scope, Scope::SubGroup | Scope::PartOfSubGroup)
            });
            if items[sub_group.clone()]
                .iter()
                .all(|item| item.pause != Pause::Preempted)
            {
                self.release_masked(items, sub_group, true);
            }
        }
        self.release(items, 0..items.len(), |scope| scope == Scope::Group);
    }

    /// Lets through the work-items in `range` that wait at one call whose scope `is_wanted`, once
    /// none in the range can run. Any other that should have arrived is reported as divergence.
    fn release(
        &mut self,
        items: &mut [Item],
        range: Range<usize>,
        is_wanted: impl Fn(Scope) -> bool,
    ) {
        let module = self.module;
        if items[range.clone()]
            .iter()
            .any(|item| item.pause == Pause::Preempted)
        {
            return;
        }
        let waits = |index: &usize| {
            items[*index]
                .collective(module)
                .is_some_and(|it| is_wanted(it.scope))
        };
        // Those that are furthest behind go first, so that they may catch up with the others.
        let Some(leader) = range
            .clone()
            .filter(waits)
            .min_by_key(|&index| items[index].position())
        else {
            return;
        };
        let position = items[leader].position();
        let members: Vec<usize> = range
            .clone()
            .filter(|&index| items[index].position() == position)
            .collect();
        // In CUDA, a barrier does not wait for a thread that has exited.
        let scope = items[leader]
            .collective(module)
            .expect("the leader is waiting")
            .scope;
        let excuses_ended = module.dialect == Dialect::Cuda && scope == Scope::Group;
        let is_absent = |index: &usize| {
            members.binary_search(index).is_err()
                && !(excuses_ended && items[*index].pause == Pause::Ended)
        };
        if scope != Scope::PartOfSubGroup
            && let Some(absent) = range.clone().find(is_absent)
        {
            self.report_divergence(items, (leader, absent), members.len(), range.len());
        }
        self.meet(items, range.start, &members);
    }

    /// Lets through each set of lanes that all wait in the same instruction with the same mask. If
    /// the warp `is_stuck`, one set goes on without the lanes that it waits for.
    fn release_masked(&mut self, items: &mut [Item], warp: Range<usize>, is_stuck: bool) {
        let module = self.module;
        for leader in warp.clone().filter(|_| module.dialect == Dialect::Cuda) {
            let Some(call @ (_, mask)) = items[leader].masked_call(module) else {
                continue;
            };
            let is_named = |index: usize| mask >> (index - warp.start) & 1 == 1;
            let lanes = warp.clone().filter(|&index| {
                index == leader || (is_named(index) && items[index].pause != Pause::Ended)
            });
            let (members, absent): (Vec<usize>, Vec<usize>) =
                lanes.partition(|&index| items[index].masked_call(module) == Some(call));
            match absent.first() {
                Some(_) if !is_stuck => continue,
                Some(&other) => self.report_divergence(
                    items,
                    (leader, other),
                    members.len(),
                    members.len() + absent.len(),
                ),
                None if !is_named(leader) => {
                    let mistake = Mistake::at(Kind::Undefined, items[leader].site(module));
                    self.report(
                        mistake,
                        leader,
                        &format!("a lane runs `{}` with a mask that leaves it out", call.0),
                        "",
                    );
                }
                None => {}
            }
            self.meet(items, warp.start, &members);
            if is_stuck {
                return;
            }
        }
    }

    /// `leader` is among the `present` that have arrived at a call, and `absent` among the
    /// `expected` that should have.
    fn report_divergence(
        &mut self,
        items: &[Item],
        (leader, absent): (usize, usize),
        present: usize,
        expected: usize,
    ) {
        let (
            module,
            Terms {
                item,
                group,
                sub_group,
                ..
            },
        ) = (self.module, self.module.dialect.terms());
        let (_, next) = items[leader].position().expect("the leader is waiting");
        let whole = if items[leader]
            .collective(module)
            .is_some_and(|it| it.scope == Scope::Group)
        {
            group
        } else {
            sub_group
        };
        let name = crate::builtins::plain_name(&module.call_at(next - 1).name);
        let title =
            format!("only {present} of the {expected} {item}s of a {whole} reach this `{name}`");
        let site = items[leader].site(module);
        let (other, fate) = match items[absent].pause {
            Pause::Ended => (site, "has returned, and never gets here"),
            _ => (items[absent].site(module), "waits here"),
        };
        let absent = format!("{} {fate}", self.name_current(absent));
        let advice = format!(
            "every {item} of the {whole} must reach the same call; move it out of the branch, or the `return` after it"
        );
        self.report_with(
            Mistake {
                sites: [site, other],
                ..Mistake::at(Kind::Divergence, site)
            },
            leader,
            &title,
            &advice,
            Some(&absent),
        );
    }

    /// Runs the collective function that `members` wait in. `first` starts their group or
    /// sub-group.
    fn meet(&mut self, items: &mut [Item], first: usize, members: &[usize]) {
        let module = self.module;
        let (site, (_, next)) = (
            items[members[0]].site(module),
            items[members[0]].position().expect("a member is waiting"),
        );
        let call = module.call_at(next - 1);
        let Callee::Builtin(Builtin {
            params,
            action: Action::Together(collective),
        }) = &call.callee
        else {
            return;
        };
        let mut threads = Vec::with_capacity(members.len());
        for (index, item) in items
            .iter_mut()
            .enumerate()
            .take(members[members.len() - 1] + 1)
            .skip(first)
        {
            if members.binary_search(&index).is_ok() {
                item.pause = Pause::Preempted;
                threads.extend(item.thread.as_mut());
            }
        }
        self.dependence.on_sub_groups |= collective.scope != Scope::Group;
        (collective.run)(&mut Meeting {
            machine: self,
            threads,
            first,
            slots: call,
            params,
            site,
        });
    }

    fn check_for_hang(&self, items: &[Item], search: &mut HangSearch) -> Result<(), Stop> {
        let mut hasher = DefaultHasher::new();
        self.memory.changes.hash(&mut hasher);
        items.iter().for_each(|item| item.thread.hash(&mut hasher));
        match items.iter().position(|item| item.pause == Pause::Preempted) {
            Some(index) if search.has_seen(hasher.finish()) => {
                let place = items[index].site(self.module).place(&self.module.files);
                Err(Stop::Hang(place, self.name_current(index)))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::{Behaviour, Launch};

    #[test]
    fn a_finding_at_a_barrier_cuts_an_endless_launch_short() {
        let ptx = ".entry k()
            {
                .reg .b64 %rd<2>;
                bar.warp.sync 2;
                mov.u64 %rd1, 0;
            $again:
                add.s64 %rd1, %rd1, 1;
                bra.uni $again;
            }";
        let report = Module::parse_cuda(ptx, &|_| true).unwrap().run(&Launch {
            kernel: "k",
            arguments: &[],
            rank: 1,
            global: [1; 3],
            local: [1; 3],
            offset: [0; 3],
            dynamic_shared: 0,
            behaviour: Behaviour {
                ascends: true,
                sub_group_size: 32,
                fuses: false,
                has_wide_mul24: false,
                has_inexact_division: false,
                has_inexact_math: false,
            },
            allowed: &[],
            limit: 4 * INSTRUCTIONS_WITH_FINDINGS,
        });
        assert_eq!(
            (report.findings.len(), report.stop),
            (1, Some(Stop::OverLimit))
        );
        assert!(report.instructions < 2 * INSTRUCTIONS_WITH_FINDINGS);
    }
}
