//! How generated code asks what a type can do, which a macro cannot see.
//!
//! It calls a `kt_` method on `&Probe(..)`. Method resolution finds the impl on `Probe`, which has
//! a bound, if the type meets that bound, and otherwise the fallback on `&Probe`. The technique is
//! known as autoref specialisation.

use super::case::Case;
use super::inputs::{BufferSpec, Contents, TypedBuffer};
use super::listing::Needs;
use crate::api::Arg;
use crate::compare::{ByFields, ByLayout, Results};
use crate::data::{Dims, Element};
use crate::failure::Result;
use crate::session::Argument;
use std::any::type_name;
use std::fmt::Debug;
use std::marker::PhantomData;

/// Asks about the type of a value.
pub struct Probe<'a, T: ?Sized>(pub &'a T);
/// Asks about a type, where there is no value.
pub struct TypeProbe<T>(pub PhantomData<T>);

/// Each entry defines a method twice: with its first body for a type that meets the bound, and with
/// the body after `else` for any other.
macro_rules! probes {
    ($($able:ident $unable:ident: $probe:ty where $bound:path {
        fn $method:ident(&$this:ident $(, $arg:ident: $ty:ty)*) -> $output:ty $yes:block else $no:block
    })*) => {$(
        pub trait $able<T> {
            fn $method(&$this $(, $arg: $ty)*) -> $output;
        }
        impl<T: $bound> $able<T> for $probe {
            fn $method(&$this $(, $arg: $ty)*) -> $output $yes
        }
        pub trait $unable<T> {
            fn $method(&$this $(, $arg: $ty)*) -> $output;
        }
        impl<T> $unable<T> for &$probe {
            fn $method(&$this $(, $arg: $ty)*) -> $output {
                $(let _ = &$arg;)*
                $no
            }
        }
    )*};
}

probes! {
    IsArg NotArg: Probe<'_, T> where Arg {
        fn kt_argument(&self) -> Option<Argument> { Some(self.0.argument()) } else { None }
    }
    IsClone NotClone: Probe<'_, T> where Clone {
        fn kt_clone(&self) -> Option<T> { Some(self.0.clone()) } else { None }
    }
    IsDebug NotDebug: Probe<'_, T> where Debug {
        // A function pointer is not shown, because its address changes from run to run.
        fn kt_show(&self) -> Option<String> {
            (!type_name::<T>().contains("fn(")).then(|| format!("{:?}", self.0))
        } else {
            None
        }
    }
    IsNeeded NotNeeded: TypeProbe<T> where Element {
        fn kt_need(&self, needs: &mut Needs) -> () { needs.element::<T>() } else {}
    }
    IsStored NotStored: TypeProbe<T> where Element {
        // A slice whose items no device can hold is a fixture, and has no slot among the buffers.
        fn kt_hold(
            &self, case: &mut Case, spec: BufferSpec, dims: Option<&dyn Dims>, items: Vec<T>
        ) -> Result<TypedBuffer<T>> {
            case.given(spec, dims, &items)
        } else {
            case.value(spec.name, None, false);
            let contents = Contents::Plain(items);
            Ok(TypedBuffer { slot: usize::MAX, is_present: true, contents, strides: None })
        }
    }
}

/// A struct that derives `Results` is compared by its fields, even if it is an `Element` too.
pub trait HasFields {
    fn kt_by(&self) -> PhantomData<ByFields> {
        PhantomData
    }
}
impl<T: Results<ByFields> + ?Sized> HasFields for Probe<'_, T> {}

/// Any other value is compared by its layout.
pub trait HasLayout {
    fn kt_by(&self) -> PhantomData<ByLayout> {
        PhantomData
    }
}
impl<T: ?Sized> HasLayout for &Probe<'_, T> {}
