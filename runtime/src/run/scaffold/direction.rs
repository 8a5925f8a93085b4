//! Which buffers a kernel reads, and which it writes. Many kernels leave `const` off their inputs.

use super::kernel::DraftKernel;
use super::naming::{has_word, sounds_like_destination, sounds_like_source};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Input,
    Output,
    InOut,
}

/// The buffers that a kernel seems to write. It is empty only if the kernel can write none.
pub fn results(kernel: &DraftKernel) -> Vec<usize> {
    let mut writable = kernel.buffers();
    writable.retain(|&buffer| !kernel.param(buffer).read_only);
    let mut results = writable.clone();
    results.retain(|&buffer| {
        let name = kernel.name(buffer);
        let access = kernel.body.access(name);
        kernel.param(buffer).write_only
            || access.stores
            || access.updates
            || sounds_like_destination(name)
    });
    if results.is_empty() {
        // Results tend to come last.
        let is_no_source = |buffer: &&usize| !sounds_like_source(kernel.name(**buffer));
        results.extend(writable.iter().rfind(is_no_source).or(writable.last()));
    }
    results
}

pub fn direction(kernel: &DraftKernel, buffer: usize, results: &[usize]) -> Direction {
    if !results.contains(&buffer) {
        return Direction::Input;
    }
    let name = kernel.name(buffer);
    let access = kernel.body.access(name);
    if access.updates || (access.loads && access.stores) {
        return Direction::InOut;
    }
    if kernel.param(buffer).write_only || sounds_like_destination(name) {
        return Direction::Output;
    }
    // BLAS scales the old result by `beta`, and a kernel with one buffer has nothing else to read.
    let names = kernel.signature.names();
    let has_beta = names.iter().any(|name| has_word(name, &["beta"]));
    let works_in_place = kernel.buffers().len() == 1 && !access.stores;
    if access.loads || has_beta || works_in_place {
        Direction::InOut
    } else {
        Direction::Output
    }
}
