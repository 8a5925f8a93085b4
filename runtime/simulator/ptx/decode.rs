//! Turning the statements of one function into instructions.
//!
//! A method that returns `None` has met something that the engine lacks. The whole statement then
//! becomes an [`Op::Unsupported`].

use super::body::{Body, Symbol};
use super::instruction::{Comparison, FloatOp, IntegerOp, Op, Register};
use super::lex::number;
use super::statement::Statement;
use super::{CallSite, Callee, Module, Slot};
use crate::HAS_CUDA;
use crate::cuda::WARP_SIZE;
use crate::dialect::Dialect;
use crate::float::{self, Rounding};
use crate::llvm::UNDEFINED;
use crate::memory::{self, STACK_OBJECT};
use crate::value::Scalar;
use std::collections::HashMap;

impl<'a> Body<'a> {
    /// Emits the instructions of one statement. `objects` gives the object of each of the module's
    /// symbols.
    pub fn decode(
        &mut self,
        tokens: &[&'a str],
        objects: &HashMap<&'a str, usize>,
        module: &mut Module,
    ) {
        let start = self.code.len();
        let decoded = match *tokens {
            ["@", "!", condition, "bra" | "bra.uni", label] => {
                self.jump(Op::JumpIf(false), condition, label)
            }
            ["@", condition, "bra" | "bra.uni", label] => {
                self.jump(Op::JumpIf(true), condition, label)
            }
            ["bra" | "bra.uni", label] => self.jump(Op::Jump, "_", label),
            ["@", "!", condition, ref rest @ ..] => {
                return self.guarded(condition, false, rest, objects, module);
            }
            ["@", condition, ref rest @ ..] => {
                return self.guarded(condition, true, rest, objects, module);
            }
            // The frame pointer is a constant here, so a statement that sets it is dropped.
            [_, "%SP" | "%SPL", ..] => Some(()),
            _ => Statement::new(tokens, objects)
                .and_then(|statement| self.statement(&statement, module)),
        };
        if decoded.is_none() {
            self.code.truncate(start);
            self.emit(
                Op::Unsupported,
                Scalar::U64,
                0,
                &[],
                module.unsupported.len() as i32,
            );
            // A move fails to decode only if it reads a special register.
            module
                .unsupported
                .push(match tokens.last().filter(|word| word.starts_with('%')) {
                    Some(register) if tokens[0].starts_with("mov.") => {
                        format!("the register `{register}`")
                    }
                    _ => format!("the instruction `{}`", tokens[0]),
                });
        }
    }

    /// Decodes a statement that runs only if `condition` has this value.
    fn guarded(
        &mut self,
        condition: &'a str,
        value: bool,
        tokens: &[&'a str],
        objects: &HashMap<&'a str, usize>,
        module: &mut Module,
    ) {
        let (jump, condition) = (self.code.len(), self.register(condition));
        self.emit(Op::JumpIf(!value), Scalar::PREDICATE, 0, &[condition], 0);
        if !tokens.is_empty() {
            self.decode(tokens, objects, module);
        }
        self.code[jump].immediate = self.code.len() as i32;
    }

    /// The register that holds a word's value, which for a symbol is its address.
    pub(super) fn value(
        &mut self,
        word: &'a str,
        statement: &Statement<'_, 'a>,
    ) -> Option<Register> {
        let bits = if let Some(&Symbol::Stack(slot)) = self.symbols.get(word) {
            // An address in the frame may reach any byte from there on, so those cannot be
            // promoted.
            if slot.offset == self.frame.offset {
                let offset = statement
                    .word(2)
                    .filter(|_| statement.name == "add")
                    .and_then(number);
                let addressed = slot.offset.saturating_add(offset.unwrap_or(0) as usize);
                self.unaddressed.end = self.unaddressed.end.min(addressed);
            }
            memory::address(STACK_OBJECT, slot.offset)
        } else if let Some(&object) = statement.objects.get(word) {
            self.function.objects.insert(object);
            memory::address(object, 0)
        } else if let Some(bits) = number(word) {
            bits
        } else if word == "WARP_SZ" {
            WARP_SIZE as u64
        } else if let (Ok(decimal), Some(ty)) = (
            word.parse(),
            statement.types().next_back().filter(|ty| ty.is_float()),
        ) {
            float::encode(ty, decimal)
        } else {
            // The numbered registers are declared as a range. Any other name is a special register.
            let prefix = word.trim_end_matches(|c: char| c.is_ascii_digit());
            let is_numbered = prefix != word
                && ["%r", "%rs", "%rd", "%rq", "%f", "%fd", "%h", "%hh", "%p"].contains(&prefix);
            let is_known = is_numbered || self.symbols.contains_key(word);
            return is_known.then(|| self.register(word));
        };
        Some(self.constant(bits))
    }

    fn statement(&mut self, statement: &Statement<'_, 'a>, module: &mut Module) -> Option<()> {
        if HAS_CUDA
            && module.dialect == Dialect::Cuda
            && let Some(form) = self.cuda_form(statement, module)
        {
            return self.lower_cuda(form, statement, module);
        }
        match statement.name {
            "ret" => self.emit(Op::Return, Scalar::U64, 0, &[], 0),
            "trap" => self.emit(Op::Trap, Scalar::U64, 0, &[], 0),
            "exit" => self.emit(Op::Exit, Scalar::U64, 0, &[], 0),
            "call" => self.call(statement, module)?,
            "ld" | "ldu" | "st" => self.access(statement, module)?,
            "mov" | "cvta" => self.mov(statement)?,
            _ if statement.has("cc") || statement.has("sat") || statement.has("clamp") => {
                return None;
            }
            _ => self.arithmetic(statement)?,
        }
        Some(())
    }

    fn call(&mut self, statement: &Statement<'_, 'a>, module: &mut Module) -> Option<()> {
        let slots = |position| -> Option<Vec<Slot>> {
            let slot = |word| match self.symbols.get(word)? {
                Symbol::Stack(slot) => Some(*slot),
                Symbol::Register(_) => None,
            };
            statement.words(position).into_iter().map(slot).collect()
        };
        let result = slots(0).and_then(|mut slots| slots.pop());
        let callee = usize::from(result.is_some());
        let name = statement.word(callee)?.to_owned();
        let arguments = slots(callee + 1)?;
        // A call through a pointer names a prototype after its arguments.
        let (callee, pointer) = if statement.operands.len() > callee + 2 {
            self.function.calls_through_pointer = true;
            (
                Callee::Pointer,
                self.value(statement.word(callee)?, statement)?,
            )
        } else {
            self.function.callees.insert(name.clone());
            (Callee::Unknown, 0)
        };
        self.emit(
            Op::Call,
            Scalar::U64,
            0,
            &[pointer],
            module.calls.len() as i32,
        );
        module.calls.push(CallSite {
            name,
            callee,
            arguments,
            result: result.unwrap_or_default(),
        });
        Some(())
    }

    /// A load or a store. That of a vector becomes one for each lane, of which the first is checked
    /// for the alignment of the whole.
    fn access(&mut self, statement: &Statement<'_, 'a>, module: &Module) -> Option<()> {
        let ty = statement.types().next_back()?;
        let is_store = statement.name == "st";
        let lanes = statement.words(usize::from(is_store));
        let (base, offset) = match *statement.words(usize::from(!is_store)) {
            [base] => (base, 0),
            [base, "+", offset] => (base, number(offset)? as i64),
            _ => return None,
        };
        let size = ty.size() as i64;
        for (lane, &word) in lanes.iter().enumerate() {
            let offset = offset.checked_add(lane as i64 * size)?;
            let alignment = (ty.size() * if lane == 0 { lanes.len() } else { 1 })
                .try_into()
                .ok()?;
            let data = if is_store {
                self.value(word, statement)?
            } else {
                self.register(word)
            };
            match self.symbols.get(base) {
                Some(Symbol::Stack(slot)) if (0..=slot.size as i64 - size).contains(&offset) => {
                    let at = slot.offset as i32 + offset as i32;
                    if is_store {
                        self.emit(Op::StoreStack, ty, 0, &[data], at);
                    } else {
                        self.emit(Op::LoadStack, ty, data, &[], at);
                    }
                }
                _ if base == UNDEFINED => self.emit(Op::Undefined, ty, data, &[], 0),
                _ => {
                    let (address, offset) = (
                        self.base_address(base, statement, module)?,
                        offset.try_into().ok()?,
                    );
                    if is_store {
                        self.emit(Op::Store { alignment }, ty, 0, &[data, address], offset);
                    } else {
                        self.emit(Op::Load { alignment }, ty, data, &[address], offset);
                    }
                }
            }
        }
        Some(())
    }

    /// A `mov` also packs and unpacks vectors. An address means the same in every state space.
    fn mov(&mut self, statement: &Statement<'_, 'a>) -> Option<()> {
        let ty = statement.types().next_back()?;
        let (results, sources) = (statement.words(0), statement.words(1));
        let lane_width = u64::from(ty.width).checked_div(results.len().max(sources.len()) as u64)?;
        let mut whole = self.value(sources.first()?, statement)?;
        for (lane, &word) in (0..).zip(&sources).skip(1) {
            let (part, field) = (
                self.value(word, statement)?,
                self.constant(lane_width << 8 | (lane * lane_width)),
            );
            let packed = self.temporary();
            self.emit_integer(IntegerOp::Insert, ty, packed, &[part, whole, field]);
            whole = packed;
        }
        for (lane, &word) in (0..).zip(&results) {
            let result = self.register(word);
            if lane == 0 {
                self.emit(Op::Move, ty, result, &[whole], 0);
            } else {
                let shift = self.constant(lane * lane_width);
                self.emit_integer(IntegerOp::ShiftRight, ty, result, &[whole, shift]);
            }
        }
        Some(())
    }

    fn arithmetic(&mut self, statement: &Statement<'_, 'a>) -> Option<()> {
        let ty = statement.types().next_back()?;
        let mut operands = Vec::new();
        for position in 1..statement.operands.len() {
            operands.push(self.value(statement.word(position)?, statement)?);
        }
        if statement.name == "setp" {
            return self.compare(statement, ty, &operands);
        }
        let result = self.register(statement.word(0)?);
        let op = match statement.name {
            "selp" => Op::Select,
            "cvt" => conversion(statement).filter(|_| operands.len() == 1)?,
            _ if statement.has("f16x2") => Op::HalfPair(float_op(statement)?),
            "rcp" => {
                operands.insert(0, self.constant(float::encode(ty, 1.0)));
                Op::Float(FloatOp::Divide)
            }
            _ if ty.is_float() => Op::Float(float_op(statement)?),
            "neg" => {
                operands.insert(0, self.constant(0));
                Op::Integer(IntegerOp::Subtract)
            }
            "not" => {
                operands.push(self.constant(!0));
                Op::Integer(IntegerOp::Xor)
            }
            "mad" if !statement.has("hi") => {
                let (product, addend) = (self.temporary(), operands.pop()?);
                self.emit_integer(IntegerOp::Multiply, ty, product, &operands);
                let width = if statement.has("wide") {
                    ty.width.min(32) * 2
                } else {
                    ty.width
                };
                self.emit_integer(
                    IntegerOp::Add,
                    Scalar { width, ..ty },
                    result,
                    &[product, addend],
                );
                return Some(());
            }
            "bfi" => {
                let field =
                    (number(statement.word(4)?)? & 0xff) << 8 | number(statement.word(3)?)? & 0xff;
                operands[2] = self.constant(field);
                Op::Integer(IntegerOp::Insert)
            }
            _ => Op::Integer(integer_op(statement)?),
        };
        self.emit(op, ty, result, &operands, 0);
        Some(())
    }

    fn compare(
        &mut self,
        statement: &Statement<'_, 'a>,
        ty: Scalar,
        operands: &[Register],
    ) -> Option<()> {
        let op = Op::Compare(Comparison::named(statement.modifiers.first()?)?);
        let operands: [Register; 2] = operands.try_into().ok()?;
        match *statement.words(0) {
            [result] => {
                let result = self.register(result);
                self.emit(op, ty, result, &operands, 0);
            }
            [low, high] if statement.has("f16x2") => {
                let high_halves = operands.map(|pair| {
                    let (half, shift) = (self.temporary(), self.constant(16));
                    self.emit_integer(IntegerOp::ShiftRight, ty, half, &[pair, shift]);
                    half
                });
                for (result, operands) in [(low, operands), (high, high_halves)] {
                    let result = self.register(result);
                    self.emit(op, Scalar::F16, result, &operands, 0);
                }
            }
            _ => return None,
        }
        Some(())
    }
}

fn conversion(statement: &Statement) -> Option<Op> {
    let [to, from] = Vec::from_iter(statement.types()).try_into().ok()?;
    let rounding = statement.rounding();
    let is_integral = ["rni", "rzi", "rpi", "rmi"]
        .iter()
        .any(|mode| statement.has(mode));
    Some(if to == from && is_integral {
        Op::Float(FloatOp::Round(rounding))
    } else {
        Op::Convert { to, rounding }
    })
}

fn float_op(statement: &Statement) -> Option<FloatOp> {
    Some(match statement.name {
        _ if statement.rounding() != Rounding::Nearest => return None,
        "add" => FloatOp::Add,
        "sub" => FloatOp::Subtract,
        "mul" => FloatOp::Multiply,
        "div" => FloatOp::Divide,
        "fma" | "mad" => FloatOp::MultiplyAdd,
        "neg" => FloatOp::Negate,
        "abs" => FloatOp::Abs,
        "min" => FloatOp::Min,
        "max" => FloatOp::Max,
        "sqrt" => FloatOp::Sqrt,
        _ => return None,
    })
}

fn integer_op(statement: &Statement) -> Option<IntegerOp> {
    Some(match statement.name {
        "add" => IntegerOp::Add,
        "sub" => IntegerOp::Subtract,
        "mul" if statement.has("hi") => IntegerOp::MultiplyHigh,
        "mul" => IntegerOp::Multiply,
        "div" => IntegerOp::Divide,
        "rem" => IntegerOp::Remainder,
        "min" => IntegerOp::Min,
        "max" => IntegerOp::Max,
        "abs" => IntegerOp::Abs,
        "and" => IntegerOp::And,
        "or" => IntegerOp::Or,
        "xor" => IntegerOp::Xor,
        "shl" => IntegerOp::ShiftLeft,
        "shr" => IntegerOp::ShiftRight,
        "shf" if statement.has("l") => IntegerOp::FunnelLeft,
        "shf" => IntegerOp::FunnelRight,
        "bfe" => IntegerOp::Extract,
        "prmt" if statement.modifiers.len() == 1 => IntegerOp::Permute,
        "popc" => IntegerOp::CountOnes,
        "clz" => IntegerOp::LeadingZeros,
        _ => return None,
    })
}
