//! One function while it is decoded: its instructions so far, and its names, blocks and labels.

use super::instruction::{Instruction, IntegerOp, Op, Register};
use super::{Function, Module, Slot};
use crate::value::{Scalar, Site};
use std::collections::HashMap;
use std::ops::Range;

/// What a name stands for inside a function.
#[derive(Clone, Copy)]
pub enum Symbol {
    Register(Register),
    /// A parameter, or the function's frame.
    Stack(Slot),
}

/// A function while it is decoded. Its registers and its jumps are still numbered from zero.
pub struct Body<'a> {
    pub function: Function,
    pub code: Vec<Instruction>,
    pub symbols: HashMap<&'a str, Symbol>,
    /// The value of each register that stands for a constant.
    pub constants: Vec<Option<u64>>,
    /// The bytes of the frame that come before any whose address is taken.
    pub unaddressed: Range<usize>,
    /// The line of the instructions that are being emitted.
    pub site: Site,
    /// The position of the first instruction of each statement, with its line.
    statements: Vec<(usize, Site)>,
    pub frame: Slot,
    /// The object of each variable in the frame, by its offset there.
    pub frame_objects: HashMap<usize, usize>,
    /// Whether the current statement is from a header that is not the user's.
    is_foreign: bool,
    /// The blocks that are open, from the outermost in, and how many there have been.
    blocks: Vec<Block<'a>>,
    block_count: usize,
    /// The position of each label, by its block's number and its name.
    labels: HashMap<(usize, &'a str), usize>,
    /// The position of each jump, its label, and the numbers of the blocks around it.
    jumps: Vec<(usize, &'a str, Vec<usize>)>,
    /// The positions of the jumps that are branches of the user's.
    branches: Vec<usize>,
}

/// A pair of braces. Inline PTX declares its own registers and labels in one.
struct Block<'a> {
    number: usize,
    /// What the names that it declares have meant outside it.
    shadowed: Vec<(&'a str, Option<Symbol>)>,
}

impl<'a> Body<'a> {
    pub fn new(function: Function) -> Self {
        Self {
            function,
            code: Vec::new(),
            symbols: HashMap::new(),
            constants: vec![None],
            unaddressed: 0..0,
            site: Site::default(),
            statements: Vec::new(),
            frame: Slot::default(),
            labels: HashMap::new(),
            jumps: Vec::new(),
            frame_objects: HashMap::new(),
            is_foreign: false,
            blocks: Vec::new(),
            block_count: 0,
            branches: Vec::new(),
        }
    }

    pub fn set_frame(&mut self, name: &'a str, frame: Slot) {
        self.frame = frame;
        self.unaddressed = frame.offset..frame.offset + frame.size;
        self.symbols
            .extend([name, "%SP", "%SPL"].map(|name| (name, Symbol::Stack(frame))));
    }

    /// The instructions that follow are of this line, or of a header that is not the user's.
    pub fn begin_statement(&mut self, site: Option<Site>) {
        self.is_foreign = site.is_none();
        if let Some(site) = site {
            self.site = site;
            self.statements.push((self.code.len(), site));
        }
    }

    pub fn open_block(&mut self) {
        self.block_count += 1;
        self.blocks.push(Block {
            number: self.block_count,
            shadowed: Vec::new(),
        });
    }

    pub fn close_block(&mut self) {
        for (name, outer) in self
            .blocks
            .pop()
            .into_iter()
            .flat_map(|block| block.shadowed)
            .rev()
        {
            self.symbols.remove(name);
            self.symbols.extend(outer.map(|symbol| (name, symbol)));
        }
    }

    pub fn is_in_block(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// Takes the tokens of a `.reg`. A range of registers, and the frame pointer, need no
    /// declaration.
    pub fn declare_registers(&mut self, tokens: &[&'a str]) {
        let is_name = |token: &&&str| {
            !token.starts_with(['.', ',']) && !token.starts_with("%SP") && !tokens.contains(&"<")
        };
        for &name in tokens.iter().filter(is_name) {
            let register = self.temporary();
            let outer = self.symbols.insert(name, Symbol::Register(register));
            self.blocks
                .last_mut()
                .into_iter()
                .for_each(|block| block.shadowed.push((name, outer)));
        }
    }

    pub fn label(&mut self, name: &'a str) {
        self.labels.insert(
            (self.blocks.last().map_or(0, |block| block.number), name),
            self.code.len(),
        );
        // A statement without any instruction must not get the count of the block that follows.
        self.statements
            .pop_if(|(position, _)| *position == self.code.len());
    }

    pub fn resolve_labels(&mut self) -> Result<(), String> {
        // A function may end in a call that does not return.
        self.emit(Op::Trap, Scalar::U64, 0, &[], 0);
        for &(position, label, ref blocks) in &self.jumps {
            let target = blocks
                .iter()
                .rev()
                .find_map(|&block| self.labels.get(&(block, label)))
                .ok_or(format!("the label `{label}` is missing"))?;
            self.code[position].immediate = *target as i32;
        }
        Ok(())
    }

    /// Moves the finished function into the module, where positions count from the module's start.
    pub fn append_to(mut self, module: &mut Module) {
        self.function.start = module.code.len();
        let start = self.function.start;
        for instruction in self
            .code
            .iter_mut()
            .filter(|instruction| matches!(instruction.op, Op::Jump | Op::JumpIf(_)))
        {
            instruction.immediate += start as i32;
        }
        module
            .branches
            .extend(self.branches.iter().map(|position| start + position));
        module.statements.extend(
            self.statements
                .iter()
                .map(|&(position, site)| (start + position, site)),
        );
        module.code.append(&mut self.code);
        module.functions.push(self.function);
    }

    pub fn emit(
        &mut self,
        op: Op,
        ty: Scalar,
        result: Register,
        given: &[Register],
        immediate: i32,
    ) {
        let operands = [0, 1, 2].map(|position| given.get(position).copied().unwrap_or(0));
        self.code.push(Instruction {
            op,
            ty,
            result,
            operands,
            immediate,
            site: self.site,
        });
    }

    pub fn emit_integer(
        &mut self,
        op: IntegerOp,
        ty: Scalar,
        result: Register,
        operands: &[Register],
    ) {
        self.emit(Op::Integer(op), ty, result, operands, 0);
    }

    /// A new register.
    pub fn temporary(&mut self) -> Register {
        self.constants.push(None);
        self.constants.len() as Register - 1
    }

    /// A new register that holds these bits.
    pub fn constant(&mut self, bits: u64) -> Register {
        self.constants.push(Some(bits));
        self.constants.len() as Register - 1
    }

    /// The register with this name, which is made at its first use.
    pub fn register(&mut self, name: &'a str) -> Register {
        if let Some(&Symbol::Register(register)) = self.symbols.get(name) {
            return register;
        }
        let register = self.temporary();
        self.symbols.insert(name, Symbol::Register(register));
        register
    }

    /// Emits a jump whose target [`Self::resolve_labels`] fills in. `condition` is ignored unless
    /// the jump is conditional.
    pub fn jump(&mut self, op: Op, condition: &'a str, label: &'a str) -> Option<()> {
        let condition = if op == Op::Jump {
            0
        } else {
            self.register(condition)
        };
        self.jumps.push((
            self.code.len(),
            label,
            self.blocks.iter().map(|block| block.number).collect(),
        ));
        if op != Op::Jump && !self.is_foreign && self.site != Site::default() {
            self.branches.push(self.code.len());
        }
        self.emit(op, Scalar::PREDICATE, 0, &[condition], 0);
        Some(())
    }
}
