//! What the expressions in `args(..)` pass to a kernel.

use crate::api::Arg;
use crate::data::{Image, Span, Tensor};
use crate::failure::{Result, bail};
use crate::session::Argument;
use std::ptr;

/// One entry of `args(..)`.
pub enum ArgSource {
    /// The test's parameter with this name.
    Param(&'static str),
    /// A part of a buffer parameter.
    View(&'static str, Span),
    /// Any other expression.
    Value(Argument),
}

impl ArgSource {
    /// The source for what an expression has come to. `buffers` are the buffer parameters that the
    /// expression names, and a buffer must be one of them.
    pub fn of(passed: Passed, buffers: &[(&'static str, Passed)]) -> Result<Self> {
        let wanted = match passed {
            Passed::Value(argument) => return Ok(Self::Value(argument)),
            Passed::Buffer(place) => place,
        };
        match buffers
            .iter()
            .find(|(_, buffer)| matches!(buffer, Passed::Buffer(place) if *place == wanted))
        {
            Some((name, _)) => Ok(Self::Param(name)),
            None => bail!(
                "an expression in `args(..)` gives a buffer that is not a whole parameter of the test"
            ),
        }
    }
}

/// What an expression in `args(..)` comes to.
pub enum Passed {
    Value(Argument),
    /// The address and the size of what it refers to, which tell one of the test's buffers from
    /// another.
    Buffer((usize, usize)),
}

/// The type of an expression in `args(..)`.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed to a kernel")]
pub trait Passable {
    fn passed(&self) -> Passed;
}

#[diagnostic::do_not_recommend]
impl<A: Arg> Passable for A {
    fn passed(&self) -> Passed {
        Passed::Value(self.argument())
    }
}

fn buffer_at<B: ?Sized>(buffer: &B) -> Passed {
    Passed::Buffer((ptr::from_ref(buffer).addr(), size_of_val(buffer)))
}

#[diagnostic::do_not_recommend]
impl<T> Passable for &[T] {
    fn passed(&self) -> Passed {
        buffer_at(*self)
    }
}

#[diagnostic::do_not_recommend]
impl<T> Passable for &Tensor<T> {
    fn passed(&self) -> Passed {
        buffer_at(*self)
    }
}

#[diagnostic::do_not_recommend]
impl<T, const RANK: usize> Passable for &Image<T, RANK> {
    fn passed(&self) -> Passed {
        buffer_at(*self)
    }
}

#[diagnostic::do_not_recommend]
impl<'a, B: ?Sized> Passable for Option<&'a B>
where
    &'a B: Passable,
{
    fn passed(&self) -> Passed {
        self.as_ref()
            .map_or(Passed::Value(Argument::Null), Passable::passed)
    }
}
