//! The checks of one access: each index against its length, and the bytes that it touches against
//! other invocations' accesses.

use wgpu::naga::{
    self, AddressSpace, ArraySize, Block, Expression, Span, StorageAccess, TypeInner,
};

use super::super::log::{CheckKind, MOST_SITES, Shadow};
use super::{Editor, Value, emit};

/// Races are looked for in this many granules of one access.
const GRANULES_PER_ACCESS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Write,
    /// Only its indices are checked.
    Address,
}

/// A read that is checked only if a `select` chooses it, since `select(0, a[i], i < n)` is an
/// idiom.
#[derive(Clone)]
pub struct Deferred {
    /// The outermost `select`.
    select: Value,
    target: Value,
    usage: Use,
    span: Span,
    /// The condition of each `select` on the way there, and the value that chooses the read.
    conditions: Vec<(Value, bool)>,
}

/// A `select` with a read in one of its operands.
struct Choice {
    select: Value,
    /// The text of that operand.
    operand: Span,
    condition: Value,
    /// The value of the condition that chooses that operand.
    wanted: bool,
}

#[derive(Clone, Copy)]
enum Index {
    Constant(usize),
    Computed(Value),
}

fn contains(outer: Span, inner: Span) -> bool {
    outer
        .to_range()
        .zip(inner.to_range())
        .is_some_and(|(outer, inner)| outer.start <= inner.start && inner.end <= outer.end)
}

impl<'a> Editor<'_, 'a> {
    fn type_of(&self, value: Value) -> &'a TypeInner {
        self.info[value].ty.inner_with(&self.shared.module.types)
    }

    pub(super) fn is_pointer(&self, value: Value) -> bool {
        self.type_of(value).pointer_space().is_some()
    }

    /// The type of a value, or the one that it points to.
    fn pointee(&self, value: Value) -> TypeInner {
        let ty = self.type_of(value);
        ty.pointer_base_type().map_or(ty.clone(), |base| {
            base.inner_with(&self.shared.module.types).clone()
        })
    }

    fn span_of(&self, value: Value) -> Span {
        self.original.expressions.get_span(value)
    }

    /// Emits one of the shader's own expressions, with the checks that are due there.
    pub(super) fn emit_checked(&mut self, block: &mut Block, value: Value) {
        let span = self.span_of(value);
        let read = match self.original.expressions[value] {
            Expression::Load { pointer } => Some((pointer, Use::Read)),
            Expression::Access { .. } if !self.is_pointer(value) => Some((value, Use::Address)),
            _ => None,
        };
        let is_indexed = |&(target, _): &(Value, Use)| {
            !matches!(
                self.original.expressions[target],
                Expression::LocalVariable(_)
            )
        };
        if let Some((target, usage)) = read.filter(is_indexed)
            && !self.defer(value, target, usage)
        {
            self.check_now(block, target, usage, span);
        }
        block.push(emit(value), span);
        let is_due = |deferred: &mut Deferred| deferred.select == value;
        let due: Vec<_> = self.deferred.extract_if(.., is_due).collect();
        for deferred in due {
            if let Some(is_used) = self.all_hold(block, &deferred.conditions) {
                self.check(
                    block,
                    deferred.target,
                    deferred.usage,
                    deferred.span,
                    is_used,
                );
            }
        }
    }

    /// An expression for whether each condition has its wanted value, unless there are none.
    fn all_hold(&mut self, block: &mut Block, conditions: &[(Value, bool)]) -> Option<Value> {
        let mut all = None;
        for &(condition, wanted) in conditions {
            let mut holds = condition;
            if !wanted {
                let op = naga::UnaryOperator::LogicalNot;
                holds = self.append(block, Expression::Unary { op, expr: holds });
            }
            if let Some(left) = all {
                let (op, right) = (naga::BinaryOperator::LogicalAnd, holds);
                holds = self.append(block, Expression::Binary { op, left, right });
            }
            all = Some(holds);
        }
        all
    }

    /// The `select`s that have `value` as an operand, or within the text of one.
    fn choices_of(&self, value: Value) -> Vec<Choice> {
        let span = self.span_of(value);
        let holds_value = |operand: Value| {
            operand == value || (operand > value && contains(self.span_of(operand), span))
        };
        let mut choices = Vec::new();
        for (select, expression) in self.original.expressions.iter() {
            let &Expression::Select {
                condition,
                accept,
                reject,
            } = expression
            else {
                continue;
            };
            let (operand, wanted) = match (holds_value(accept), holds_value(reject)) {
                (true, _) => (accept, true),
                (_, true) => (reject, false),
                _ => continue,
            };
            choices.push(Choice {
                select,
                operand: self.span_of(operand),
                condition,
                wanted,
            });
        }
        choices
    }

    /// Leaves the check of `value` to the `select`s whose operands it is written in, and returns
    /// whether there are any.
    fn defer(&mut self, value: Value, target: Value, usage: Use) -> bool {
        let span = self.span_of(value);
        let choices = self.choices_of(value);
        let is_within =
            |inner: &Choice, outer: &Choice| contains(outer.operand, self.span_of(inner.select));
        let is_outermost = |this: &&Choice| {
            !choices
                .iter()
                .any(|other| other.select != this.select && is_within(this, other))
        };
        let is_scalar = |value| matches!(self.type_of(value), TypeInner::Scalar(_));
        let mut deferred = Vec::new();
        for outermost in choices.iter().filter(is_outermost) {
            let select = outermost.select;
            let mut conditions: Vec<_> = choices
                .iter()
                .filter(|other| other.select == select || is_within(other, outermost))
                .map(|choice| (choice.condition, choice.wanted))
                .collect();
            // A `select` by lanes may or may not use the read, so that goes unchecked.
            if !conditions
                .iter()
                .all(|&(condition, _)| is_scalar(condition))
            {
                conditions.clear();
            }
            // A barrier may stand between a `let` and its `select`.
            let usage = if contains(self.span_of(select), span) {
                usage
            } else {
                Use::Address
            };
            deferred.push(Deferred {
                select,
                target,
                usage,
                span,
                conditions,
            });
        }
        self.deferred.append(&mut deferred);
        !choices.is_empty()
    }

    pub(super) fn check_now(&mut self, block: &mut Block, target: Value, usage: Use, span: Span) {
        if !matches!(
            self.original.expressions[target],
            Expression::LocalVariable(_)
        ) {
            let always = self.flag(true);
            self.check(block, target, usage, span, always);
        }
    }

    /// `target` is a pointer, or the result of indexing a value.
    fn check(&mut self, block: &mut Block, target: Value, usage: Use, span: Span, is_used: Value) {
        // The walk from the access back to its variable adds up the constant part of its offset,
        // and collects the indices that can be out of range.
        let (mut root, mut offset, mut indices) = (target, 0, Vec::new());
        while root == target || self.is_pointer(root) {
            let (base, index) = match self.original.expressions[root] {
                Expression::Access { base, index } => (base, Index::Computed(index)),
                Expression::AccessIndex { base, index } => (base, Index::Constant(index as usize)),
                _ => break,
            };
            root = base;
            let (len, stride) = match self.pointee(base) {
                TypeInner::Struct { members, .. } => {
                    if let Index::Constant(index) = index {
                        offset += members[index].offset as usize;
                    }
                    continue;
                }
                TypeInner::Array {
                    size: ArraySize::Constant(len),
                    stride,
                    ..
                } => (Some(len.get() as usize), stride as usize),
                TypeInner::Array {
                    size: ArraySize::Dynamic,
                    stride,
                    ..
                } => (None, stride as usize),
                TypeInner::Vector { size, scalar } => (Some(size as usize), scalar.width.into()),
                TypeInner::Matrix {
                    columns,
                    rows,
                    scalar,
                } => (
                    Some(columns as usize),
                    (rows as usize).next_power_of_two() * usize::from(scalar.width),
                ),
                _ => return,
            };
            match (index, len) {
                (Index::Constant(index), Some(_)) => offset += index * stride,
                _ => indices.push((base, index, len, stride)),
            }
        }
        let is_plain =
            usage != Use::Address && !matches!(self.pointee(target), TypeInner::Atomic(_));
        let shadow = is_plain.then(|| self.shadow_of(root)).flatten();
        if shadow.is_some() {
            let offset = self.number(offset);
            self.call(block, "kt_start", &[offset]);
        }
        let is_write = usage == Use::Write;
        for (base, index, len, stride) in indices.into_iter().rev() {
            let slot = self.add_check(
                span,
                CheckKind::Index {
                    variable: self.name_of(root),
                    is_write,
                },
            );
            let index = match index {
                Index::Constant(index) => self.number(index),
                Index::Computed(expr) => self.append(
                    block,
                    Expression::As {
                        expr,
                        target: naga::Scalar::U32,
                    },
                ),
            };
            let len = match len {
                Some(len) => self.number(len),
                None => self.append(block, Expression::ArrayLength(base)),
            };
            let stride = self.number(stride);
            self.call(block, "kt_index", &[slot, index, len, stride, is_used]);
        }
        if let Some(shadow) = shadow {
            self.check_races(block, target, shadow, is_write, span, is_used);
        }
    }

    fn check_races(
        &mut self,
        block: &mut Block,
        target: Value,
        shadow: usize,
        is_write: bool,
        span: Span,
        is_used: Value,
    ) {
        let line = self.line(span).unwrap_or(1);
        let sites = &mut self.shared.log.sites;
        if !sites.contains(&line) && sites.len() < MOST_SITES {
            sites.push(line);
        }
        let Some(site) = sites.iter().position(|&known| known == line) else {
            return;
        };
        let Shadow {
            table,
            granule_size,
            workgroup_bytes,
            ..
        } = self.shared.log.shadows[shadow];
        let slot = self.add_check(span, CheckKind::Access { shadow, is_write });
        let [is_write, is_storage] =
            [is_write, workgroup_bytes.is_none()].map(|flag| self.flag(flag));
        let granules =
            self.pointee(target).size(self.shared.module.to_ctx()) as usize / granule_size;
        for nth in 0..granules.min(GRANULES_PER_ACCESS) {
            let [site, table, granule_size, nth] =
                [site + 1, table, granule_size, nth].map(|number| self.number(number));
            self.call(
                block,
                "kt_access",
                &[
                    slot,
                    site,
                    table,
                    granule_size,
                    nth,
                    is_write,
                    is_storage,
                    is_used,
                ],
            );
        }
    }

    /// The position of a variable's shadow, if invocations share it and can write it.
    fn shadow_of(&mut self, root: Value) -> Option<usize> {
        let (module, log) = (self.shared.module, &mut self.shared.log);
        let &Expression::GlobalVariable(handle) =
            Some(&self.original.expressions[root]).filter(|_| self.shared.finds_races)?
        else {
            return None;
        };
        if let Some(known) = log
            .shadows
            .iter()
            .position(|shadow| shadow.variable == handle)
        {
            return Some(known);
        }
        let variable = &module.global_variables[handle];
        let workgroup_bytes = match variable.space {
            AddressSpace::WorkGroup => {
                Some(module.types[variable.ty].inner.size(module.to_ctx()) as usize)
            }
            AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => None,
            _ => return None,
        };
        let shadow = Shadow {
            variable: handle,
            name: variable.name.clone().unwrap_or_default(),
            table: log.allocate(3),
            granule_size: narrowest(module, variable.ty),
            workgroup_bytes,
        };
        log.shadows.push(shadow);
        Some(log.shadows.len() - 1)
    }

    fn name_of(&self, root: Value) -> String {
        let name = match self.original.expressions[root] {
            Expression::GlobalVariable(variable) => {
                self.shared.module.global_variables[variable].name.as_ref()
            }
            Expression::LocalVariable(variable) => {
                self.original.local_variables[variable].name.as_ref()
            }
            Expression::Constant(constant) => self.shared.module.constants[constant].name.as_ref(),
            _ => self.original.named_expressions.get(&root),
        };
        name.map_or("a value".to_owned(), |name| format!("`{name}`"))
    }
}

/// The bytes of the narrowest scalar in a type.
fn narrowest(module: &naga::Module, ty: naga::Handle<naga::Type>) -> usize {
    match &module.types[ty].inner {
        TypeInner::Array { base, .. } => narrowest(module, *base),
        TypeInner::Struct { members, .. } => members
            .iter()
            .map(|member| narrowest(module, member.ty))
            .min()
            .unwrap_or(4),
        other => other.scalar().map_or(4, |scalar| scalar.width.into()),
    }
}
