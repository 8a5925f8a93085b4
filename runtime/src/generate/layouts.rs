//! Drawing the layout of a tensor from those that its kernel claims to handle.

use super::cases::{CaseId, Padding};
use super::pattern::Pattern;
use super::rng::Rng;
use crate::data::{Shape, Strides};

/// The most lanes that a vector has.
const WIDEST_VECTOR: usize = 16;

/// What `#[layout(..)]` says.
#[derive(Clone, Debug, Default)]
pub struct LayoutOptions {
    pub offset: bool,
    pub pitch: bool,
    pub stride: bool,
    pub align: Option<i128>,
    /// The axes from outermost to innermost.
    pub order: Option<Vec<i128>>,
}

/// One thing that the runner has chosen for a buffer: a number of a tensor's layout, or a yes or a
/// no.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub tensor: &'static str,
    pub aspect: Aspect,
    pub padding: Padding,
}

/// What a [`Choice`] is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aspect {
    Offset,
    /// The padding between steps along this axis.
    Stride(usize),
    /// Whether an optional input is left out.
    Absence,
    /// Whether a result shares the buffer of this input.
    Aliasing(&'static str),
}

impl Choice {
    /// For an aspect that is a yes or a no, whether it is a yes.
    pub fn holds(&self) -> bool {
        matches!(self.padding, Padding::Least | Padding::Drawn)
    }
}

/// Makes the choices for one buffer in one case.
pub struct LayoutChooser<'a> {
    pub case: &'a CaseId,
    pub tensor: &'static str,
    /// How many tensors come before this one. It keeps their numbers apart.
    pub ordinal: usize,
    /// The bytes of one of its elements.
    pub element_size: usize,
    pub rng: Rng,
    /// The choices for the earlier buffers, to which this one's are added.
    pub choices: &'a mut Vec<Choice>,
}

impl LayoutChooser<'_> {
    /// Decides an aspect that is a yes or a no.
    pub fn decide(&mut self, aspect: Aspect) -> bool {
        let by_chance = if !self.is_first_case() && self.rng.chance(0.4) {
            Padding::Drawn
        } else {
            Padding::None
        };
        self.choose(aspect, by_chance).holds()
    }

    fn is_first_case(&self) -> bool {
        self.case.pattern == Pattern::Uniform && self.case.round == 0
    }

    /// Notes and returns what the case gives for the next choice, or else what chance has.
    fn choose(&mut self, aspect: Aspect, by_chance: Padding) -> Choice {
        let given = &self.case.layouts;
        let padding = *given
            .get(self.choices.len())
            .or(given.last())
            .unwrap_or(&by_chance);
        let choice = Choice {
            tensor: self.tensor,
            aspect,
            padding,
        };
        self.choices.push(choice);
        choice
    }

    /// Chooses a layout that `layout_options` allows. The error says what is wrong with them.
    pub fn strides(
        &mut self,
        shape: Shape,
        layout_options: &LayoutOptions,
    ) -> Result<Strides, String> {
        let order = order(shape, layout_options)?;
        let align = match layout_options.align.unwrap_or(1) {
            align @ 1..=0xffff_ffff => align as usize,
            other => {
                return Err(format!(
                    "`align = {other}` is not a positive number of elements"
                ));
            }
        };
        let offset = if layout_options.offset {
            self.extra(Aspect::Offset, 3, WIDEST_VECTOR * (1 + self.ordinal)) * align
        } else {
            0
        };
        let unbacked: u64 = match self
            .choices
            .last()
            .filter(|_| layout_options.offset)
            .map(|choice| choice.padding)
        {
            Some(Padding::Past31Bytes) => (1u64 << 31).div_ceil(self.element_size as u64),
            Some(Padding::Past31) => 1 << 31,
            Some(Padding::Past32) => 1 << 32,
            _ => 0,
        };
        let mut strides = Strides {
            shape,
            offset,
            unbacked: unbacked.next_multiple_of((WIDEST_VECTOR * align) as u64) as usize,
            steps: [0; 6],
            pitch: 0,
            len: 0,
        };
        let mut step = 1usize;
        let mut last = 0usize;
        for (depth, &axis) in order.iter().rev().enumerate() {
            if depth == 0 && layout_options.stride {
                step += self.extra(Aspect::Stride(axis), 1, 0);
            } else if depth > 0 && (layout_options.pitch || layout_options.stride) {
                let dense = step.div_ceil(align);
                let extra = self.extra(
                    Aspect::Stride(axis),
                    2,
                    WIDEST_VECTOR - dense % WIDEST_VECTOR,
                );
                step = dense.saturating_add(extra).saturating_mul(align);
            }
            strides.steps[axis] = step;
            last = last.saturating_add(step.saturating_mul(shape.sizes[axis].saturating_sub(1)));
            step = step.saturating_mul(shape.sizes[axis].max(1));
        }
        strides.pitch = order
            .iter()
            .rev()
            .nth(1)
            .map_or(step, |&axis| strides.steps[axis]);
        // The buffer ends with the last element, or with the aligned run that holds it.
        let used = if shape.count() == 0 {
            0
        } else {
            last.saturating_add(1)
        };
        strides.len = used
            .div_ceil(align)
            .saturating_mul(align)
            .saturating_add(offset);
        Ok(strides)
    }

    /// How much to add to one number. `spread` is how many values a drawn one can take, and
    /// `to_align` is what an aligned one needs.
    fn extra(&mut self, aspect: Aspect, spread: u64, to_align: usize) -> usize {
        /// Up to this many tensors are certain to differ.
        const APART: usize = 5;
        let drawn = 1 + self.ordinal + APART * self.rng.below(spread) as usize;
        // Kernels have paths of their own for what is dense, so those come up too.
        let by_chance = if self.rng.chance(0.25) && !self.is_first_case() {
            Padding::None
        } else {
            Padding::Drawn
        };
        match self.choose(aspect, by_chance).padding {
            Padding::None => 0,
            Padding::Least => 1,
            Padding::Drawn | Padding::Past31Bytes | Padding::Past31 | Padding::Past32 => drawn,
            Padding::Aligned => to_align,
        }
    }
}

fn order(shape: Shape, layout_options: &LayoutOptions) -> Result<Vec<usize>, String> {
    let Some(order) = &layout_options.order else {
        return Ok((0..shape.rank).collect());
    };
    if order.len() != shape.rank || !(0..shape.rank as i128).all(|axis| order.contains(&axis)) {
        return Err(format!(
            "`order = {order:?}` must list each of its {} axes once, counting from 0",
            shape.rank
        ));
    }
    Ok(order.iter().map(|&axis| axis as usize).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Rng;
    use proptest::prelude::*;
    use std::collections::HashSet;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn elements_have_aligned_places_of_their_own(sizes in [1..5i128, 1..5, 1..5], flags: [bool; 3], align in 1..5i128, reversed: bool, seed: u64) {
            let [offset, pitch, stride] = flags;
            let order = reversed.then(|| vec![2, 1, 0]);
            let layout_options = LayoutOptions { offset, pitch, stride, align: Some(align), order };
            let shape = Shape::new("shape", &sizes).unwrap();
            let case = CaseId::new(&[], Pattern::Ties, 0);
            let mut chooser = LayoutChooser { case: &case, tensor: "a", ordinal: 1, element_size: 4, rng: Rng::new(seed), choices: &mut Vec::new() };
            let strides = chooser.strides(shape, &layout_options).unwrap();
            let places: HashSet<usize> = (0..shape.count()).map(|index| strides.place_of(index)).collect();
            prop_assert_eq!(places.len(), shape.count());
            prop_assert!(places.iter().all(|&place| place < strides.len));
            prop_assert!(strides.offset.is_multiple_of(align as usize));
            prop_assert!(!(pitch || stride) || strides.pitch.is_multiple_of(align as usize));
            let innermost = if reversed { 0 } else { 2 };
            prop_assert!(stride || strides.steps[innermost] == 1);
        }
    }
}
