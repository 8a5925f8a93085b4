//! num-complex's `Complex`, which a device holds as a vector of two floats.

use super::arithmetic::Real;
use super::element::Element;
use super::layout::{ComplexPart, Layout};
pub use num_complex::Complex;

// SAFETY: `Complex` is `#[repr(C)]`, and holds the real part and then the imaginary one.
unsafe impl<T: Real> Element for Complex<T> {
    fn describe() -> Layout {
        let part = T::describe();
        let name = format!("Complex<{}>", part.rust_name);
        // On a device, a vector is aligned to its whole size.
        let mut layout = Layout::composite(&name, size_of::<Self>(), size_of::<Self>())
            .field(".re", 0, part.clone())
            .field(".im", part.size, part.clone());
        layout.builtin = part.builtin.map(|(scalar, _)| (scalar, 2));
        layout.leaves[0].complex = Some(ComplexPart::Real);
        layout.leaves[1].complex = Some(ComplexPart::Imaginary);
        layout
    }
}
