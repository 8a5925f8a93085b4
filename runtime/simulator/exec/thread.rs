//! One work-item, and the loop that executes its instructions.

use super::{Machine, arithmetic, coordinates};
use crate::builtins::{Action, Call};
use crate::bytes::Bytes;
use crate::coverage::Compared;
use crate::cuda::AsyncCopy;
use crate::finding::{Kind, Mistake};
use crate::launch::Stop;
use crate::memory;
use crate::ptx::{CallSite, Callee, FloatOp, Module, Op};
use crate::ptx::{Function, Instruction};
use crate::value::{Scalar, Site, Value};

/// A work-item gives way to the others at its first loop after this many instructions, in case it
/// is waiting for one of them.
const TIME_SLICE: u64 = 1 << 13;

/// The state of one work-item.
#[derive(Hash)]
pub struct Thread {
    /// Its linear id in its group.
    pub index: usize,
    pub local_id: [usize; 3],
    pub stack: Bytes,
    registers: Vec<Value>,
    /// The position of its next instruction.
    pub(super) next: usize,
    /// The position of each call that it is in.
    pub(super) calls: Vec<usize>,
    /// The user's line that has made the last call, which stands for any line that is not the
    /// user's.
    caller: Site,
    /// The words of its `cp.async` instructions that it has not waited for.
    pub copies: Vec<AsyncCopy>,
}

/// Why a work-item has stopped running.
#[derive(Clone, Copy, PartialEq)]
pub enum Pause {
    Ended,
    /// It can run: it has not started, has used up its time slice, or has been let through a call.
    Preempted,
    /// Its last instruction has called a function that other work-items must call too.
    Waiting,
}

impl Thread {
    pub(super) fn new(module: &Module) -> Self {
        let mut stack = Bytes::zeroed(module.stack_bytes);
        stack.undefine(0..module.stack_bytes, Site::default());
        Self {
            index: 0,
            local_id: [0; 3],
            stack,
            registers: module.registers.clone(),
            next: 0,
            calls: Vec::new(),
            caller: Site::default(),
            copies: Vec::new(),
        }
    }

    /// An operand of an instruction that runs as a built-in.
    pub fn operand(&self, call: &CallSite, position: usize) -> Value {
        self.stack.load(call.arguments[0].offset + 8 * position, 8)
    }

    /// The user's line that an instruction counts as.
    #[inline]
    pub(super) fn site_of(&self, instruction: &Instruction) -> Site {
        if instruction.site == Site::default() {
            self.caller
        } else {
            instruction.site
        }
    }

    fn enter(&mut self, function: &Function, module: &Module) {
        self.next = function.start;
        module.counters[self.next].entered.update(|count| count + 1);
        if function.frame.size > 0 {
            self.stack.undefine(
                function.frame.offset..function.frame.offset + function.frame.size,
                Site::default(),
            );
        }
        for &register in &function.variables {
            self.registers[register as usize] = Value::undefined(Site::default());
        }
    }
}

impl Module {
    /// The call that the instruction at this position makes.
    pub(super) fn call_at(&self, position: usize) -> &CallSite {
        &self.calls[self.code[position].immediate as usize]
    }
}

impl Machine<'_> {
    /// Makes `thread` the work-item at `index`, about to enter the kernel.
    pub(super) fn start(&self, thread: &mut Thread, index: usize) {
        thread.index = index;
        thread.local_id = coordinates(index, self.group_size);
        thread.enter(self.kernel, self.module);
        thread.copies.clear();
        thread.calls.clear();
        for (slot, bytes) in self.kernel.params.iter().zip(&self.params) {
            thread
                .stack
                .write(slot.offset, &bytes[..bytes.len().min(slot.size)]);
        }
    }

    /// Runs a work-item until it ends, waits for others, or has used up its time slice.
    pub(super) fn run_thread(&mut self, thread: &mut Thread) -> Result<Pause, Stop> {
        let (module, behaviour) = (self.module, &self.launch.behaviour);
        let mut executed = 0;
        let mut compared = Compared {
            ty: Scalar::U64,
            bits: [0; 2],
        };
        let pause = loop {
            let instruction = &module.code[thread.next];
            thread.next += 1;
            executed += 1;
            let (ty, site, immediate) = (
                instruction.ty,
                thread.site_of(instruction),
                instruction.immediate,
            );
            let operand =
                |position: usize| thread.registers[instruction.operands[position] as usize];
            let operands = || [operand(0), operand(1), operand(2)];
            let displaced = |base: Value| Value {
                bits: base.bits.wrapping_add(immediate as u64),
                ..base
            };
            let result = match instruction.op {
                Op::Move => operand(0).read_as(ty),
                Op::Undefined => Value::undefined(site),
                Op::FromWindow => Value {
                    bits: memory::from_window(operand(0).bits, &module.shared),
                    ..operand(0).read_as(Scalar::U32)
                },
                Op::ToWindow => Value {
                    bits: memory::to_window(operand(0).bits, &module.shared),
                    ..operand(0)
                },
                Op::Exit => break Pause::Ended,
                Op::Integer(op) => arithmetic::integer(op, ty, operands(), site),
                Op::Float(op) => {
                    self.dependence.on_fusing |= op == FloatOp::MultiplyAdd;
                    arithmetic::float(op, ty, operands(), behaviour)
                }
                Op::HalfPair(op) => {
                    self.dependence.on_fusing |= op == FloatOp::MultiplyAdd;
                    arithmetic::half_pair(op, operands(), behaviour)
                }
                Op::Compare(comparison) => {
                    compared = Compared {
                        ty,
                        bits: [operand(0).bits, operand(1).bits],
                    };
                    arithmetic::compare(comparison, ty, operand(0), operand(1))
                }
                Op::Convert { to, rounding } => arithmetic::convert(operand(0), ty, to, rounding),
                Op::Select => {
                    let condition = operand(2).read_as(Scalar::PREDICATE);
                    operand(usize::from(condition.bits == 0)).depending_on(condition)
                }
                Op::LoadStack => thread.stack.load(immediate as usize, ty.size()).read_as(ty),
                Op::Load { alignment } => self
                    .load(
                        thread,
                        displaced(operand(0)),
                        ty.size(),
                        alignment.into(),
                        site,
                    )
                    .read_as(ty),
                Op::StoreStack => {
                    thread
                        .stack
                        .store(immediate as usize, ty.size(), operand(0).read_as(ty));
                    continue;
                }
                Op::Store { alignment } => {
                    let (value, address) = (operand(0).read_as(ty), displaced(operand(1)));
                    self.store(thread, address, ty.size(), alignment.into(), value, site);
                    continue;
                }
                Op::Jump | Op::JumpIf(_) => {
                    let counter = &module.counters[thread.next - 1];
                    if let Op::JumpIf(wanted) = instruction.op {
                        let condition = operand(0).read_as(Scalar::PREDICATE);
                        self.require_defined(condition, thread.index, site, "a branch");
                        let is_taken = (condition.bits != 0) == wanted;
                        counter.branch(is_taken, compared);
                        if !is_taken {
                            continue;
                        }
                    } else {
                        counter.went[1].update(|count| count + 1);
                    }
                    let is_loop = (immediate as usize) < thread.next;
                    thread.next = immediate as usize;
                    if is_loop && executed > TIME_SLICE {
                        break Pause::Preempted;
                    }
                    continue;
                }
                Op::Call => {
                    let (call, pointer) = (&module.calls[immediate as usize], operand(0));
                    match self.call(thread, call, pointer, site)? {
                        Some(pause) => break pause,
                        None => continue,
                    }
                }
                Op::Return => {
                    let Some(position) = thread.calls.pop() else {
                        break Pause::Ended;
                    };
                    let call = module.call_at(position);
                    let returned = match call.callee {
                        Callee::Function(callee) => module.functions[callee].result,
                        _ => module.function_at(thread.next - 1).result,
                    };
                    thread.stack.copy_within(
                        returned.offset,
                        call.result.offset,
                        returned.size.min(call.result.size),
                    );
                    thread.next = position + 1;
                    continue;
                }
                Op::Trap => {
                    let title = "a trap, or code that is marked unreachable, is reached";
                    self.report(Mistake::at(Kind::Undefined, site), thread.index, title, "");
                    break Pause::Ended;
                }
                Op::Unsupported => {
                    return Err(Stop::Unsupported(
                        module.unsupported[immediate as usize].clone(),
                    ));
                }
            };
            // A copy of the whole would read the fields in wider words than they were just written
            // in, and the processor would stall on that for half of the loop's time.
            let register = &mut thread.registers[instruction.result as usize];
            register.bits = result.bits;
            register.origin = result.origin;
            register.undefined = result.undefined;
        };
        self.instructions += executed;
        Ok(pause)
    }

    /// Makes a call, and returns why the work-item must stop, if it must.
    fn call(
        &mut self,
        thread: &mut Thread,
        call: &CallSite,
        pointer: Value,
        site: Site,
    ) -> Result<Option<Pause>, Stop> {
        match &call.callee {
            Callee::Function(position) => self.descend(thread, call, *position, site)?,
            Callee::Pointer => {
                let module = self.module;
                self.require_defined(pointer, thread.index, site, "a call");
                let is_it = |&&target: &&usize| {
                    memory::address(module.functions[target].object, 0) == pointer.bits
                };
                let Some(&target) = module.pointer_targets.iter().find(is_it) else {
                    let title = "a call through a pointer to no function";
                    self.report(Mistake::at(Kind::Undefined, site), thread.index, title, "");
                    return Ok(Some(Pause::Ended));
                };
                self.descend(thread, call, target, site)?;
            }
            Callee::Builtin(builtin) => match &builtin.action {
                Action::Alone(run) => run(&mut Call {
                    machine: self,
                    thread,
                    slots: call,
                    params: &builtin.params,
                    site,
                }),
                Action::Together(_) => return Ok(Some(Pause::Waiting)),
            },
            Callee::Unknown => {
                return Err(Stop::Unsupported(format!(
                    "the function `{}`",
                    crate::builtins::plain_name(&call.name)
                )));
            }
        }
        Ok(None)
    }

    /// Enters the module's function at this position.
    fn descend(
        &self,
        thread: &mut Thread,
        call: &CallSite,
        position: usize,
        site: Site,
    ) -> Result<(), Stop> {
        let functions = &self.module.functions;
        let callee = &functions[position];
        let code = callee.start
            ..functions
                .get(position + 1)
                .map_or(usize::MAX, |next| next.start);
        thread.calls.push(thread.next - 1);
        if thread.calls.iter().any(|outer| code.contains(outer)) {
            return Err(Stop::Unsupported(format!(
                "recursion, which `{}` uses",
                callee.name
            )));
        }
        for (argument, param) in call.arguments.iter().zip(&callee.params) {
            thread
                .stack
                .copy_within(argument.offset, param.offset, argument.size.min(param.size));
        }
        thread.caller = site;
        thread.enter(callee, self.module);
        Ok(())
    }
}
