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
use crate::cuda::{self, MOST_OPERANDS, Opcode, Support};
use crate::dialect::Dialect;
use crate::memory;
use crate::value::Scalar;

/// The name of the register that stands for the carry flag.
const CARRY: &str = "%carry";

/// A statement that the decoder of OpenCL C's PTX would get wrong, or does not know.
pub enum CudaForm {
    /// A `mov` of the 32-bit address of this object in shared memory.
    SharedAddress(usize),
    /// A `cvta` between a generic address and a 32-bit one in shared memory.
    ConvertAddress(Op),
    /// An `add` to the frame pointer that gives the address of this object.
    VariableAddress(usize),
    SpecialRegister(Action),
    Builtin(Action),
    Unsupported,
}

impl<'a> Body<'a> {
    /// The form of a statement, or `None` if it means what it does for OpenCL C.
    pub(super) fn cuda_form(
        &self,
        statement: &Statement<'_, 'a>,
        module: &Module,
    ) -> Option<CudaForm> {
        let source = statement.word(1).unwrap_or_default();
        let shared = statement
            .objects
            .get(source)
            .copied()
            .filter(|object| module.shared.contains(object));
        match statement.name {
            "mov" if shared.is_some() => shared.map(CudaForm::SharedAddress),
            "cvta" if statement.has("shared") && shared.is_none() => {
                let op = if statement.has("to") {
                    Op::ToWindow
                } else {
                    Op::FromWindow
                };
                Some(CudaForm::ConvertAddress(op))
            }
            "add" if matches!(source, "%SP" | "%SPL") => {
                let offset = statement.word(2).and_then(number)?;
                let object = *self.frame_objects.get(&(offset as usize))?;
                Some(CudaForm::VariableAddress(object))
            }
            "mov" | "cvt"
                if !self.symbols.contains_key(source)
                    && cuda::special_register(source).is_some() =>
            {
                cuda::special_register(source).map(CudaForm::SpecialRegister)
            }
            _ => match cuda::instruction(&opcode(statement, &statement.word_counts())) {
                Support::Plain => None,
                Support::Builtin(action) => Some(CudaForm::Builtin(action)),
                Support::Missing => Some(CudaForm::Unsupported),
            },
        }
    }

    /// Emits the instructions of a statement. The result is `None` if it is not understood.
    pub(super) fn lower_cuda(
        &mut self,
        form: CudaForm,
        statement: &Statement<'_, 'a>,
        module: &mut Module,
    ) -> Option<()> {
        let source = statement.word(1).unwrap_or_default();
        match form {
            CudaForm::SharedAddress(object) => {
                self.function.objects.insert(object);
                let window = memory::to_window(memory::address(object, 0), &module.shared);
                let window = self.constant(window);
                self.unary(Op::Move, window, statement)
            }
            CudaForm::ConvertAddress(op) => {
                let address = self.value(source, statement)?;
                self.unary(op, address, statement)
            }
            CudaForm::VariableAddress(object) => {
                // Reading the frame pointer marks the variable's address as taken, which keeps
                // the variable from being promoted to a register.
                self.value(source, statement)?;
                let address = self.constant(memory::address(object, 0));
                self.unary(Op::Move, address, statement)
            }
            CudaForm::SpecialRegister(action) => {
                let result = self.register(statement.word(0)?);
                self.call_builtin(source, action, &[], &[result], module);
                Some(())
            }
            CudaForm::Builtin(action) => self.lower_to_builtin(statement, action, module),
            CudaForm::Unsupported => None,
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

    /// Emits an operation on a register and a constant, and returns the register of its result.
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

    /// Flattens the operands and the results of a statement, and calls its built-in with them.
    fn lower_to_builtin(
        &mut self,
        statement: &Statement<'_, 'a>,
        action: Action,
        module: &mut Module,
    ) -> Option<()> {
        let counts = statement.word_counts();
        let opcode = opcode(statement, &counts);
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

fn opcode<'o>(statement: &'o Statement, counts: &'o [usize]) -> Opcode<'o> {
    Opcode {
        name: statement.name,
        modifiers: &statement.modifiers,
        counts,
    }
}
