//! The statements that only nvcc writes, as the engine's instructions.
//!
//! Most become a call of a built-in from [`crate::cuda`], with their operands and results in two
//! scratch slots of the stack.

use super::body::Body;
use super::instruction::{IntegerOp, Op, Register};
use super::lex::number;
use super::statement::Statement;
use super::{CallSite, Callee, Module};
use crate::builtins::{Action, Builtin};
use crate::cuda::{self, MOST_OPERANDS, Opcode};
use crate::dialect::Dialect;
use crate::memory;
use crate::value::Scalar;

/// The name of the register that stands for the carry flag.
const CARRY: &str = "%carry";

impl<'a> Body<'a> {
    /// Decodes a statement, unless it means what it does in OpenCL C. The inner `None` is for one
    /// that is not understood.
    pub(super) fn cuda_statement(
        &mut self,
        statement: &Statement<'_, 'a>,
        module: &mut Module,
    ) -> Option<Option<()>> {
        let source = statement.word(1).unwrap_or_default();
        let shared = statement
            .objects
            .get(source)
            .filter(|object| module.shared.contains(object));
        match statement.name {
            "mov" if shared.is_some() => {
                self.function.objects.extend(shared);
                let window = memory::to_window(memory::address(*shared?, 0), &module.shared);
                let window = self.constant(window);
                Some(self.unary(Op::Move, window, statement))
            }
            "cvta" if statement.has("shared") && shared.is_none() => {
                let op = if statement.has("to") {
                    Op::ToWindow
                } else {
                    Op::FromWindow
                };
                Some(
                    self.value(source, statement)
                        .and_then(|address| self.unary(op, address, statement)),
                )
            }
            "add" if matches!(source, "%SP" | "%SPL") => {
                let offset = statement.word(2).and_then(number)?;
                let object = *self.frame_objects.get(&(offset as usize))?;
                // That keeps the variable out of the registers.
                self.value(source, statement)?;
                let address = self.constant(memory::address(object, 0));
                Some(self.unary(Op::Move, address, statement))
            }
            "mov" | "cvt"
                if !self.symbols.contains_key(source)
                    && cuda::special_register(source).is_some() =>
            {
                let results = vec![self.register(statement.word(0)?)];
                self.call_builtin(
                    source,
                    cuda::special_register(source)?,
                    &[],
                    &results,
                    module,
                );
                Some(Some(()))
            }
            _ => {
                let counts: Vec<usize> = (0..statement.operands.len())
                    .map(|position| statement.words(position).len())
                    .collect();
                let opcode = Opcode {
                    name: statement.name,
                    modifiers: &statement.modifiers,
                    counts: &counts,
                };
                let action = cuda::instruction(&opcode)?;
                Some(action.and_then(|action| self.lower(statement, &opcode, action, module)))
            }
        }
    }

    fn unary(&mut self, op: Op, operand: Register, statement: &Statement<'_, 'a>) -> Option<()> {
        let result = self.register(statement.word(0)?);
        self.emit(op, Scalar::U64, result, &[operand], 0);
        Some(())
    }

    /// The register that holds the generic address of the base of an access.
    pub(super) fn base_address(
        &mut self,
        base: &'a str,
        statement: &Statement<'_, 'a>,
        module: &Module,
    ) -> Option<Register> {
        let is_window = module.dialect == Dialect::Cuda && statement.has("shared");
        self.generic_address(base, is_window, statement)
    }

    fn generic_address(
        &mut self,
        base: &'a str,
        is_window: bool,
        statement: &Statement<'_, 'a>,
    ) -> Option<Register> {
        let address = self.value(base, statement)?;
        if !is_window || statement.objects.contains_key(base) {
            return Some(address);
        }
        let generic = self.temporary();
        self.emit(Op::FromWindow, Scalar::U64, generic, &[address], 0);
        Some(generic)
    }

    fn with_constant(
        &mut self,
        op: IntegerOp,
        ty: Scalar,
        operand: Register,
        constant: u64,
    ) -> Register {
        let (result, constant) = (self.temporary(), self.constant(constant));
        self.emit_integer(op, ty, result, &[operand, constant]);
        result
    }

    fn lower(
        &mut self,
        statement: &Statement<'_, 'a>,
        opcode: &Opcode,
        action: Action,
        module: &mut Module,
    ) -> Option<()> {
        let (mut operands, mut results) = (Vec::new(), Vec::new());
        for position in 0..statement.operands.len() {
            // The state space is that of the first address. A second one, as `cp.async` has, is
            // global.
            let is_window =
                statement.has("shared") && statement.addresses.first() == Some(&position);
            match (
                statement.addresses.contains(&position),
                &statement.words(position)[..],
            ) {
                (false, words) if position == 0 && opcode.has_result() => {
                    results.extend(words.iter().map(|word| self.register(word)))
                }
                (true, [base]) => operands.push(self.generic_address(base, is_window, statement)?),
                (true, [base, "+", offset]) => {
                    let base = self.generic_address(base, is_window, statement)?;
                    operands.push(self.with_constant(
                        IntegerOp::Add,
                        Scalar::U64,
                        base,
                        number(offset)?,
                    ));
                }
                (true, _) => return None,
                (false, ["!", predicate]) => {
                    let predicate = self.value(predicate, statement)?;
                    operands.push(self.with_constant(
                        IntegerOp::Xor,
                        Scalar::PREDICATE,
                        predicate,
                        1,
                    ));
                }
                (false, words) => {
                    for word in words {
                        operands.push(self.value(word, statement)?);
                    }
                }
            }
        }
        if opcode.takes_carry() {
            operands.push(self.register(CARRY));
        }
        if opcode.has("cc") {
            results.push(self.register(CARRY));
        }
        let name = [&[statement.name], &statement.modifiers[..]]
            .concat()
            .join(".");
        (operands.len().max(results.len()) <= MOST_OPERANDS)
            .then(|| self.call_builtin(&name, action, &operands, &results, module))
    }

    fn call_builtin(
        &mut self,
        name: &str,
        action: Action,
        operands: &[Register],
        results: &[Register],
        module: &mut Module,
    ) {
        let [arguments, result] = module.scratch;
        for (position, &operand) in operands.iter().enumerate() {
            self.emit(
                Op::StoreStack,
                Scalar::U64,
                0,
                &[operand],
                (arguments.offset + 8 * position) as i32,
            );
        }
        self.emit(Op::Call, Scalar::U64, 0, &[], module.calls.len() as i32);
        let callee = Callee::Builtin(Builtin {
            params: Vec::new(),
            action,
        });
        module.calls.push(CallSite {
            name: name.to_owned(),
            callee,
            arguments: vec![arguments],
            result,
        });
        for (position, &register) in results.iter().enumerate() {
            self.emit(
                Op::LoadStack,
                Scalar::U64,
                register,
                &[],
                (result.offset + 8 * position) as i32,
            );
        }
    }
}
