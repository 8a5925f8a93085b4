//! The trait for Rust types that have the same bytes on a device.

use super::half::{Bf16, Half};
use super::layout::Layout;
use super::scalar::Scalar;
use std::any::TypeId;
use std::cell::RefCell;
use std::sync::Arc;

/// A type that buffers can hold and kernels can take by value.
///
/// The integers, `f32`, `f64`, [`Half`], [`Bf16`], the vectors and arrays of elements have it; a
/// `#[repr(C)]` struct of elements gets it with [`#[derive(Element)]`](macro@crate::Element).
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// fn zeros<T: Element + Default>(device: &Device, len: usize) -> Result<Buffer<T>> {
///     device.in_out(&vec![T::default(); len])
/// }
/// ```
///
/// # Safety
/// Implement it only by deriving: every bit pattern must be a valid value, and the hidden
/// description must match the type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored on a device",
    note = "use an integer, a float, `Half`, a vector such as `Float4`, or a `#[derive(Element)] \
            #[repr(C)]` struct"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    fn describe() -> Layout;
}

macro_rules! scalars {
    ($($ty:ty => $scalar:ident,)*) => {$(
        // SAFETY: a primitive number, valid for any bits, of the size of its `Scalar`.
        unsafe impl Element for $ty {
            fn describe() -> Layout {
                Layout::scalar(Scalar::$scalar)
            }
        }
    )*};
}
scalars! {
    i8 => I8, u8 => U8, i16 => I16, u16 => U16, i32 => I32, u32 => U32, i64 => I64, u64 => U64,
    Half => F16, Bf16 => Bf16, f32 => F32, f64 => F64,
}

macro_rules! pointer_sized {
    ($($ty:ident => $narrow:ident $wide:ident,)*) => {$(
        // SAFETY: a primitive number, described by the scalar of its own size.
        unsafe impl Element for $ty {
            fn describe() -> Layout {
                let scalar = if size_of::<Self>() == 4 { Scalar::$narrow } else { Scalar::$wide };
                Layout {
                    rust_name: stringify!($ty).to_owned(),
                    pointer_sized: true,
                    ..Layout::scalar(scalar)
                }
            }
        }
    )*};
}
pointer_sized! { usize => U32 U64, isize => I32 I64, }

// SAFETY: an array is its elements, one after another.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    fn describe() -> Layout {
        let item = T::describe();
        let name = format!("[{}; {N}]", item.rust_name);
        let mut array = Layout::composite(&name, size_of::<Self>(), align_of::<Self>());
        for i in 0..N {
            array = array.field(&format!("[{i}]"), i * item.size, item.clone());
        }
        array
    }
}

thread_local! {
    /// The layout of each type that this thread has described.
    static LAYOUTS: RefCell<Vec<(TypeId, &'static Layout)>> = const { RefCell::new(Vec::new()) };
}

/// `T`'s layout, described once per thread.
pub fn layout_of<T: Element>() -> &'static Layout {
    cached_layout(TypeId::of::<T>(), T::describe)
}

/// This is not generic, so that it is not compiled again for each of the user's types.
fn cached_layout(id: TypeId, describe: fn() -> Layout) -> &'static Layout {
    if let Some(layout) = LAYOUTS.with_borrow(|layouts| find_layout(layouts, id)) {
        return layout;
    }
    let layout: &'static Layout = Box::leak(Box::new(describe()));
    LAYOUTS.with_borrow_mut(|layouts| layouts.push((id, layout)));
    layout
}

fn find_layout(layouts: &[(TypeId, &'static Layout)], wanted: TypeId) -> Option<&'static Layout> {
    for &(id, layout) in layouts {
        if id == wanted {
            return Some(layout);
        }
    }
    None
}

/// The element at the start of `bytes`.
pub fn from_bytes<T: Element>(bytes: &[u8]) -> T {
    assert!(bytes.len() >= size_of::<T>());
    // SAFETY: enough bytes are there, any bits are a valid `T`, and the read needs no alignment.
    unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }
}

impl Layout {
    /// Gives a field of type `T` the `with = f` of its `#[result(..)]`.
    pub fn judged<T: Element>(
        mut self,
        with: impl Fn(&T, &T) -> bool + Send + Sync + 'static,
    ) -> Self {
        let judge = Arc::new(move |got: &[u8], expected: &[u8]| {
            with(&from_bytes(got), &from_bytes(expected))
        });
        for leaf in &mut self.leaves {
            leaf.judge = Some((0, judge.clone()));
        }
        self
    }
}
