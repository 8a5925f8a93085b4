//! What a `function` test says: the function's operands, its bounds, and the body that gives its
//! expected results.

use crate::data::{Array, Layout, Tolerance};
use crate::generate::Domain;

/// Fills in the expected result for each row of the operands' columns.
pub type FillRows<'a> = dyn Fn(&[Array], &mut Array) + 'a;

pub type SharedFillRows<'a> = dyn Fn(&[Array], &mut Array) + Sync + 'a;

/// The body of a `function` test.
pub enum RowReference<'a> {
    /// Several threads may call it at once.
    Shared(Box<SharedFillRows<'a>>),
    /// It takes a `&Device`, which stays on its thread.
    Local(Box<FillRows<'a>>),
}

/// The name, type and domain of one of a function's parameters.
pub type Operand = (&'static str, &'static Layout, Domain);

/// A test of one function.
pub struct Accuracy<'a> {
    pub function: String,
    pub operands: Vec<Operand>,
    /// The function's return type, if `stored_as` states it.
    pub returns: Option<&'static Layout>,
    /// The type of the expected results.
    pub computes: &'static Layout,
    pub tolerance: Tolerance,
    /// The operation whose bound in the specification applies.
    pub spec: Option<String>,
    pub reference: RowReference<'a>,
}

impl Accuracy<'_> {
    /// The expected result for each row of the columns.
    pub(crate) fn references(&self, columns: &[Array]) -> Array {
        let fill: &FillRows = match &self.reference {
            RowReference::Shared(fill) => fill,
            RowReference::Local(fill) => fill,
        };
        let mut expected = Array::zeroed(self.computes, columns[0].shape);
        fill(columns, &mut expected);
        expected.clear_padding();
        expected
    }
}
