//! The built-in functions of OpenCL C, which clang leaves as calls with mangled names.
//!
//! Each file is a family, whose `find` gives the [`Action`] for a name once, when the module is
//! parsed. The instructions of [`crate::cuda`] run through the same [`Action`] and [`Call`].
//!
//! A lane is a component of a vector here, and not a thread of a warp.

mod atomic;
mod collective;
mod convert;
mod image;
mod integer;
mod mangling;
mod math;
pub mod printf;
mod vector;
mod work_item;

pub use collective::{Collective, Meeting, Scope, together};
pub use mangling::{plain_name, source_name};

use crate::exec::{Machine, Thread};
use crate::finding::{Kind, Mistake};
use crate::float;
use crate::ptx::CallSite;
use crate::value::{Scalar, Site, Value};
use mangling::Type;

pub struct Builtin {
    pub params: Vec<Type>,
    pub action: Action,
}

/// What a call of a built-in does.
pub enum Action {
    /// The work-item that calls it goes straight on.
    Alone(Box<dyn Fn(&mut Call)>),
    /// The work-item waits for the others, and the function then runs once for them all.
    Together(Collective),
}

/// The built-in of one family that has this name and these parameters, if there is one.
type Family = fn(&str, &[Type]) -> Option<Action>;

const FAMILIES: [Family; 9] = [
    work_item::find,
    collective::find,
    atomic::find,
    image::find,
    convert::find,
    vector::find,
    printf::find,
    math::find,
    integer::find,
];

impl Builtin {
    pub fn find(symbol: &str) -> Option<Self> {
        let params = mangling::params(symbol)?;
        let action = FAMILIES
            .iter()
            .find_map(|find| find(plain_name(symbol), &params))?;
        Some(Self { params, action })
    }
}

/// An [`Action::Alone`], in the form that a `find` returns.
pub fn alone(run: impl Fn(&mut Call) + 'static) -> Option<Action> {
    Some(Action::Alone(Box::new(run)))
}

/// A built-in that computes each lane of its result from that lane of its arguments.
fn by_lane(result: Type, compute: impl Fn(&mut Call, usize) -> u64 + 'static) -> Option<Action> {
    alone(move |call| {
        for lane in 0..result.lanes {
            let value = Value::of(compute(call, lane)).depending_on(call.inputs(lane));
            call.set(result, lane, value);
        }
    })
}

/// Whether all of `votes` are true if `wants_all`, and otherwise whether any is.
fn vote(votes: impl Iterator<Item = Value> + Clone, wants_all: bool) -> Value {
    let is_true = |vote: Value| vote.bits != 0;
    let outcome = if wants_all {
        votes.clone().all(is_true)
    } else {
        votes.clone().any(is_true)
    };
    votes.fold(Value::of(outcome.into()), Value::depending_on)
}

/// One work-item's call of a built-in.
pub struct Call<'c, 'm> {
    pub machine: &'c mut Machine<'m>,
    pub thread: &'c mut Thread,
    /// Where its arguments and its result lie in the work-item's stack.
    pub slots: &'c CallSite,
    pub params: &'c [Type],
    pub site: Site,
}

impl Call<'_, '_> {
    /// One lane of an argument. A scalar stands for every lane.
    fn argument(&self, position: usize, lane: usize) -> Value {
        let param = self.params[position];
        if param.is_address() {
            return self.raw_argument(position, Scalar::U64, 0);
        }
        self.raw_argument(
            position,
            param.scalar,
            if param.lanes == 1 { 0 } else { lane },
        )
    }

    /// One lane of an argument, read as `ty`, for a function whose symbol gives no types.
    pub fn raw_argument(&self, position: usize, ty: Scalar, lane: usize) -> Value {
        let at = self.slots.arguments[position].offset + lane * ty.size();
        self.thread.stack.load(at, ty.size()).read_as(ty)
    }

    fn float(&self, position: usize, lane: usize) -> f64 {
        float::decode(
            self.params[position].scalar,
            self.argument(position, lane).bits,
        )
    }

    fn integer(&self, position: usize, lane: usize) -> i128 {
        self.params[position]
            .scalar
            .integer(self.argument(position, lane).bits)
    }

    /// A value that is undefined if this lane of any argument is.
    fn inputs(&self, lane: usize) -> Value {
        let arguments = (0..self.params.len()).map(|position| self.argument(position, lane));
        arguments.fold(Value::default(), Value::depending_on)
    }

    /// Sets one lane of the result. A narrow scalar is returned in a whole word.
    fn set(&mut self, ty: Type, lane: usize, value: Value) {
        let slot = self.slots.result;
        let size = if ty.lanes == 1 {
            slot.size.min(8)
        } else {
            ty.scalar.size()
        };
        if size > 0 {
            self.thread
                .stack
                .store(slot.offset + lane * size, size, value.read_as(ty.scalar));
        }
    }

    fn set_scalar(&mut self, ty: Scalar, value: Value) {
        self.set(Type::of(ty, 1), 0, value);
    }

    /// The address of a scalar, counted from where an argument points.
    fn element(&self, pointer: usize, index: Value) -> Value {
        let (base, size) = (
            self.argument(pointer, 0),
            self.params[pointer].scalar.size() as u64,
        );
        Value {
            bits: base.bits.wrapping_add(index.bits.wrapping_mul(size)),
            ..base
        }
        .depending_on(index)
    }

    fn load(&mut self, pointer: usize, index: Value) -> Value {
        let (address, size) = (
            self.element(pointer, index),
            self.params[pointer].scalar.size(),
        );
        self.machine
            .load(self.thread, address, size, size, self.site)
    }

    fn store(&mut self, pointer: usize, index: Value, value: Value) {
        let (address, ty) = (self.element(pointer, index), self.params[pointer].scalar);
        self.machine.store(
            self.thread,
            address,
            ty.size(),
            ty.size(),
            value.read_as(ty),
            self.site,
        );
    }

    pub fn report(&mut self, kind: Kind, title: &str, advice: &str) {
        self.machine.report(
            Mistake::at(kind, self.site),
            self.thread.index,
            title,
            advice,
        );
    }
}
