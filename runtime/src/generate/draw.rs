//! What a test has asked of the generator.

use super::domain::Domain;
use crate::data::Layout;

/// What one `#[random]` parameter has drawn.
#[derive(Clone, Copy)]
pub struct Draw {
    pub layout: &'static Layout,
    pub domain: Domain,
    /// The number of elements.
    pub len: usize,
}

impl Draw {
    /// Whether any scalar of its elements can be both negative and positive.
    pub(super) fn has_both_signs(&self) -> bool {
        self.layout.leaves.iter().any(|leaf| {
            self.domain.resolve(leaf.scalar).is_ok_and(|values| {
                let [least, greatest] = values.ends(leaf.scalar);
                least.to_f64() < 0.0 && greatest.to_f64() > 0.0
            })
        })
    }
}
