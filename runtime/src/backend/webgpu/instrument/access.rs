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
        for deferred in self
            .deferred
            .extract_if(.., |deferred| deferred.select == value)
            .collect::<Vec<_>>()
        {
            let mut is_used = None;
            for (condition, wanted) in deferred.conditions {
                let right = if wanted {
                    condition
                } else {
                    self.append(
                        block,
                        Expression::Unary {
                            op: naga::UnaryOperator::LogicalNot,
                            expr: condition,
                        },
                    )
                };
                is_used = Some(is_used.map_or(right, |left| {
                    self.append(
                        block,
                        Expression::Binary {
                            op: naga::BinaryOperator::LogicalAnd,
                            left,
                            right,
                        },
                    )
                }));
            }
            if let Some(is_used) = is_used {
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

    /// Leaves the check of `value` to the `select`s whose operands it is written in, and returns
    /// whether there are any.
    fn defer(&mut self, value: Value, target: Value, usage: Use) -> bool {
        let span = self.span_of(value);
        let choose = |(select, expression): (Value, &Expression)| {
            let &Expression::Select {
                condition,
                accept,
                reject,
            } = expression
            else {
                return None;
            };
            let (operand, wanted) =
                [(accept, true), (reject, false)]
                    .into_iter()
                    .find(|&(operand, _)| {
                        operand == value
                            || (operand > value && contains(self.span_of(operand), span))
                    })?;
            Some((select, self.span_of(operand), condition, wanted))
        };
        let selects: Vec<_> = self
            .original
            .expressions
            .iter()
            .filter_map(choose)
            .collect();
        let is_inside = |inner: Value, operand: Span| contains(operand, self.span_of(inner));
        let mut deferred = Vec::new();
        for &(select, operand, ..) in selects.iter().filter(|this| {
            !selects
                .iter()
                .any(|other| other.0 != this.0 && is_inside(this.0, other.1))
        }) {
            let on_the_way = selects
                .iter()
                .filter(|other| other.0 == select || is_inside(other.0, operand));
            let mut conditions: Vec<_> = on_the_way
                .map(|&(_, _, condition, wanted)| (condition, wanted))
                .collect();
            // A `select` by lanes may or may not use the read.
            if conditions
                .iter()
                .any(|&(condition, _)| !matches!(self.type_of(condition), TypeInner::Scalar(_)))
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
        !selects.is_empty()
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
        let (mut root, mut offset, mut indices) = (target, 0, Vec::new());
        while root == target || self.is_pointer(root) {
            let (base, index) = match self.original.expressions[root] {
                Expression::Access { base, index } => (base, Err(index)),
                Expression::AccessIndex { base, index } => (base, Ok(index as usize)),
                _ => break,
            };
            root = base;
            let (len, stride) = match self.pointee(base) {
                TypeInner::Struct { members, .. } => {
                    offset += index.map_or(0, |index| members[index].offset as usize);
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
                (Ok(index), Some(_)) => offset += index * stride,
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
                Ok(index) => self.number(index),
                Err(expr) => self.append(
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
