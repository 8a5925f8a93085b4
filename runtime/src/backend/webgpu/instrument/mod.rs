//! Adding calls of `checks.wgsl` to naga's IR. A device hides a stray access, so the shader must
//! report it itself.
//!
//! Expressions are only appended, and each is emitted by itself, so nothing is renumbered.

mod access;

use std::collections::HashMap;

use wgpu::naga::valid::{FunctionInfo, ModuleInfo};
use wgpu::naga::{
    self, Barrier, Binding, Block, BuiltIn, Expression, Function, Handle, Literal, Module, Span,
    Statement, TypeInner,
};

use super::log::{Check, CheckKind, Log};

type Value = Handle<Expression>;

/// The module with only this entry point, in which every function is instrumented, and the layout
/// of its log.
pub fn instrument(module: &Module, info: &ModuleInfo, entry: usize, text: &str) -> (Module, Log) {
    let named = |(handle, function): (_, &Function)| {
        Some((
            function
                .name
                .clone()
                .filter(|name| name.starts_with("kt_"))?,
            handle,
        ))
    };
    let mut shared = Shared {
        module,
        checks: module.functions.iter().filter_map(named).collect(),
        line_starts: text.match_indices('\n').map(|(at, _)| at + 1).collect(),
        group_size: module.entry_points[entry].workgroup_size.iter().product(),
        finds_races: !text.contains("subgroupBarrier"),
        has_loops: false,
        log: Log::default(),
    };
    let mut edited = module.clone();
    for (handle, function) in module
        .functions
        .iter()
        .filter(|&pair| named(pair).is_none())
    {
        let mut editor = Editor::new(&mut shared, function, &info[handle], false);
        editor.function.body = editor.block(&function.body).0;
        edited.functions[handle] = editor.function;
    }
    let mut entry_point = edited.entry_points.swap_remove(entry);
    let original = &module.entry_points[entry].function;
    let mut editor = Editor::new(&mut shared, original, info.get_entry_point(entry), true);
    let mut body = editor.begin(&mut edited);
    body.extend_block(editor.block(&original.body).0);
    if !matches!(body.last(), Some(Statement::Return { .. })) {
        editor.end(&mut body);
    }
    entry_point.function = Function {
        body,
        ..editor.function
    };
    edited.entry_points = vec![entry_point];
    (edited, shared.log)
}

fn has_loop(block: &Block) -> bool {
    block.iter().any(|statement| match statement {
        Statement::Loop { .. } => true,
        Statement::Block(inner) => has_loop(inner),
        Statement::If { accept, reject, .. } => has_loop(accept) || has_loop(reject),
        Statement::Switch { cases, .. } => cases.iter().any(|case| has_loop(&case.body)),
        _ => false,
    })
}

/// What the editors of one module's functions share.
struct Shared<'a> {
    module: &'a Module,
    /// The functions of `checks.wgsl`, by name.
    checks: HashMap<String, Handle<Function>>,
    /// The offset of each line but the first.
    line_starts: Vec<usize>,
    group_size: u32,
    /// Epochs count the barriers of whole workgroups, so they cannot follow one of a subgroup.
    finds_races: bool,
    has_loops: bool,
    log: Log,
}

/// Makes the instrumented copy of one function.
struct Editor<'s, 'a> {
    shared: &'s mut Shared<'a>,
    original: &'a Function,
    info: &'a FunctionInfo,
    /// The copy that gains the expressions.
    function: Function,
    is_entry_point: bool,
    /// The checks that wait for a `select`.
    deferred: Vec<access::Deferred>,
}

impl<'s, 'a> Editor<'s, 'a> {
    fn new(
        shared: &'s mut Shared<'a>,
        original: &'a Function,
        info: &'a FunctionInfo,
        is_entry_point: bool,
    ) -> Self {
        shared.has_loops |= has_loop(&original.body);
        Self {
            shared,
            original,
            info,
            function: original.clone(),
            is_entry_point,
            deferred: Vec::new(),
        }
    }

    fn line(&self, span: Span) -> Option<usize> {
        span.to_range().map(|range| {
            1 + self
                .shared
                .line_starts
                .partition_point(|&start| start <= range.start)
        })
    }

    fn append(&mut self, block: &mut Block, expression: Expression) -> Value {
        let is_emitted = !expression.needs_pre_emit();
        let value = self
            .function
            .expressions
            .append(expression, Span::UNDEFINED);
        block.extend(is_emitted.then(|| (emit(value), Span::UNDEFINED)));
        value
    }

    fn number(&mut self, number: usize) -> Value {
        self.function.expressions.append(
            Expression::Literal(Literal::U32(number as u32)),
            Span::UNDEFINED,
        )
    }

    fn flag(&mut self, flag: bool) -> Value {
        self.function
            .expressions
            .append(Expression::Literal(Literal::Bool(flag)), Span::UNDEFINED)
    }

    fn call(&self, block: &mut Block, name: &str, arguments: &[Value]) {
        block.push(
            Statement::Call {
                function: self.shared.checks[name],
                arguments: arguments.to_vec(),
                result: None,
            },
            Span::UNDEFINED,
        );
    }

    /// Adds a check to the log, and gives its slot.
    fn add_check(&mut self, span: Span, kind: CheckKind) -> Value {
        let (slot, line) = (
            self.shared.log.allocate(super::log::REPORT_WORDS),
            self.line(span).unwrap_or(1),
        );
        self.shared.log.checks.push(Check { slot, line, kind });
        self.number(slot)
    }

    /// The statements with which an entry point starts. It gains those built-in arguments that it
    /// lacks.
    fn begin(&mut self, edited: &mut Module) -> Block {
        let mut block = Block::new();
        let triple = TypeInner::Vector {
            size: naga::VectorSize::Tri,
            scalar: naga::Scalar::U32,
        };
        let wanted = [
            (
                BuiltIn::LocalInvocationIndex,
                TypeInner::Scalar(naga::Scalar::U32),
            ),
            (BuiltIn::WorkGroupId, triple.clone()),
            (BuiltIn::NumWorkGroups, triple),
        ];
        let ids = wanted.map(|(built_in, ty)| self.built_in(&mut block, edited, built_in, ty));
        self.call(&mut block, "kt_begin", &ids);
        block
    }

    /// The value of a built-in input: an argument, a member of one, or else a new argument of the
    /// type `inner`.
    fn built_in(
        &mut self,
        block: &mut Block,
        edited: &mut Module,
        built_in: BuiltIn,
        inner: TypeInner,
    ) -> Value {
        let binding = Some(Binding::BuiltIn(built_in));
        for (position, argument) in (0..).zip(&self.original.arguments) {
            if argument.binding == binding {
                return self.append(block, Expression::FunctionArgument(position));
            }
            if let TypeInner::Struct { members, .. } = &edited.types[argument.ty].inner
                && let Some(index) = members.iter().position(|member| member.binding == binding)
            {
                let base = self.append(block, Expression::FunctionArgument(position));
                let index = index as u32;
                return self.append(block, Expression::AccessIndex { base, index });
            }
        }
        let ty = edited
            .types
            .insert(naga::Type { name: None, inner }, Span::UNDEFINED);
        let position = self.function.arguments.len() as u32;
        self.function.arguments.push(naga::FunctionArgument {
            name: None,
            ty,
            binding,
        });
        self.append(block, Expression::FunctionArgument(position))
    }

    /// Has the entry point, before it returns, check that the driver has not cut a loop short.
    fn end(&self, block: &mut Block) {
        if self.is_entry_point && self.shared.has_loops {
            self.call(block, "kt_end", &[]);
        }
    }

    /// Adds a counter of how often this place is reached, and gives its slot.
    fn count(&mut self, block: &mut Block) -> usize {
        let slot = self.shared.log.allocate(1);
        let argument = self.number(slot);
        self.call(block, "kt_count", &[argument]);
        slot
    }

    fn barrier(&mut self, block: &mut Block, fences: Barrier, span: Span) {
        if fences.contains(Barrier::SUB_GROUP) {
            return;
        }
        let slot = self.add_check(span, CheckKind::Barrier);
        let [size, workgroup, storage] = [
            self.shared.group_size as usize,
            fences.contains(Barrier::WORK_GROUP).into(),
            fences.contains(Barrier::STORAGE).into(),
        ]
        .map(|number| self.number(number));
        self.call(block, "kt_barrier", &[slot, size, workgroup, storage]);
    }

    /// The instrumented block, and the slot that counts how often it is entered.
    fn block(&mut self, original: &Block) -> (Block, usize) {
        let mut block = Block::new();
        let first = self.count(&mut block);
        let mut counter = Some(first);
        for (statement, &span) in original.span_iter() {
            if let Some(line) = self.line(span) {
                let slot = *counter.get_or_insert_with(|| self.count(&mut block));
                self.shared.log.lines.push((line, slot));
            }
            // Fewer invocations may come out of these than went in.
            if matches!(
                statement,
                Statement::Block(_)
                    | Statement::If { .. }
                    | Statement::Switch { .. }
                    | Statement::Loop { .. }
            ) {
                counter = None;
            }
            self.statement(&mut block, statement, span);
        }
        (block, first)
    }

    fn statement(&mut self, block: &mut Block, original: &Statement, span: Span) {
        let mut statement = original.clone();
        match &mut statement {
            Statement::Emit(values) => {
                return values
                    .clone()
                    .for_each(|value| self.emit_checked(block, value));
            }
            Statement::Block(inner) => *inner = self.block(inner).0,
            Statement::If { accept, reject, .. } => {
                let ways = [accept, reject].map(|way| {
                    let slot;
                    (*way, slot) = self.block(way);
                    slot
                });
                let branch = self.line(span).map(|line| (line, ways));
                self.shared.log.branches.extend(branch);
            }
            Statement::Switch { cases, .. } => cases
                .iter_mut()
                .filter(|case| !case.fall_through)
                .for_each(|case| case.body = self.block(&case.body).0),
            Statement::Loop {
                body, continuing, ..
            } => (*body, *continuing) = (self.block(body).0, self.block(continuing).0),
            Statement::Return { .. } => self.end(block),
            Statement::ControlBarrier(fences) => self.barrier(block, *fences, span),
            Statement::WorkGroupUniformLoad { pointer, .. } => {
                self.barrier(block, Barrier::WORK_GROUP, span);
                self.check_now(block, *pointer, access::Use::Address, span);
            }
            Statement::Store { pointer, .. } | Statement::Atomic { pointer, .. } => {
                self.check_now(block, *pointer, access::Use::Write, span)
            }
            Statement::Call { arguments, .. } => {
                for &argument in arguments
                    .iter()
                    .filter(|&&argument| self.is_pointer(argument))
                    .collect::<Vec<_>>()
                {
                    self.check_now(block, argument, access::Use::Address, span);
                }
            }
            _ => {}
        }
        block.push(statement, span);
    }
}

fn emit(value: Value) -> Statement {
    Statement::Emit(naga::Range::new_from_bounds(value, value))
}
