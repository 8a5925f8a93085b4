//! Rust values as kernel arguments.

use crate::data::Number;
use crate::data::{Array, Element, Sampler, layout_of};
use crate::session::Argument;
use std::marker::PhantomData;
use std::rc::Rc;

/// What a kernel can be given: an [`Element`], a `bool`, a `&`[`Buffer`](super::Buffer), a
/// [`View`](super::View), [`Local`], [`Null`], a [`Sampler`], or one of those in [`Unchecked`].
///
/// ```no_run
/// use kernel_test::{Arg, Kernel, Result};
///
/// fn run_with_bias(kernel: &Kernel, bias: impl Arg) -> Result {
///     kernel.arg("bias", bias).run(())
/// }
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed to a kernel")]
pub trait Arg {
    #[doc(hidden)]
    fn argument(&self) -> Argument;
}

impl<T: Element> Arg for T {
    fn argument(&self) -> Argument {
        Argument::Value(Rc::new(Array::from_slice(&[*self])))
    }
}

/// A `bool` is 0 or 1, in whichever type the kernel takes.
impl Arg for bool {
    fn argument(&self) -> Argument {
        Argument::Literal(Number::Int((*self).into()))
    }
}

/// A `__local` array of `T`.
///
/// A test declares one with `#[local]`, and host code passes `Local::<u32>::new(64)`.
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// #[kernel_test(source = "kernels/sum.cl", global = 64, local = 64)]
/// fn sum(
///     #[random(len = 64, range = 0..100)] x: &[u32],
///     #[local(len = 64)] partial: Local<u32>,
///     #[result(len = 1)] total: &mut [u32],
/// ) {
///     total[0] = x.iter().sum();
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Local<T> {
    len: usize,
    element: PhantomData<T>,
}

impl<T> Local<T> {
    /// Room for `len` elements in each work-group.
    pub const fn new(len: usize) -> Self {
        Self {
            len,
            element: PhantomData,
        }
    }

    /// The number of elements.
    pub const fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub const fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl<T: Element> Arg for Local<T> {
    fn argument(&self) -> Argument {
        Argument::Local(layout_of::<T>(), self.len)
    }
}

/// A null pointer, for a `__global` or `__constant` parameter.
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// #[kernel_test(source = "kernels/add_bias.cl", global = 64, args(bias = Null))]
/// fn add_bias(#[random(len = 64)] x: &[f32], #[result(len = 64)] y: &mut [f32]) {
///     y.copy_from_slice(x);
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Null;

impl Arg for Null {
    fn argument(&self) -> Argument {
        Argument::Null
    }
}

impl Arg for Sampler {
    fn argument(&self) -> Argument {
        Argument::Sampler(*self)
    }
}

/// Passes an argument's bytes without checking its type, as `#[unchecked]` does.
///
/// ```no_run
/// use kernel_test::{Buffer, Kernel, Result, Unchecked};
///
/// // The kernel takes `__global uint *`, and looks at the bits of each float.
/// fn run_on_bits(kernel: &Kernel, x: &Buffer<f32>) -> Result {
///     kernel.global(x.len()).run((Unchecked(x),))
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Unchecked<A>(pub A);

impl<A: Arg> Arg for Unchecked<A> {
    fn argument(&self) -> Argument {
        Argument::Unchecked(Box::new(self.0.argument()))
    }
}

/// The arguments of [`Kernel::run`](super::Kernel::run): a tuple of up to 24 [`Arg`]s, or one
/// buffer.
///
/// ```no_run
/// use kernel_test::{Args, Kernel, Result};
///
/// fn run_one_group(kernel: &Kernel, args: impl Args) -> Result {
///     kernel.global(64).local(64).run(args)
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "expected a tuple of kernel arguments, such as `(&x, &y, n)`, found `{Self}`"
)]
pub trait Args {
    #[doc(hidden)]
    fn arguments(&self) -> Vec<Argument>;
}

impl Args for () {
    fn arguments(&self) -> Vec<Argument> {
        Vec::new()
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Arg, $($rest: Arg),*> Args for ($first, $($rest),*) {
            #[allow(non_snake_case)]
            fn arguments(&self) -> Vec<Argument> {
                let ($first, $($rest),*) = self;
                vec![$first.argument(), $($rest.argument()),*]
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X);
