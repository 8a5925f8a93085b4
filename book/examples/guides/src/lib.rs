//! Limits the loudness of audio.

/// The size of a work-group, for the host code and for the test.
pub const GROUP: usize = 64;

#[cfg(test)]
mod tests {
    use super::GROUP;
    use kernel_test::prelude::*;

    #[test]
    fn a_group_is_a_power_of_two() {
        assert!(GROUP.is_power_of_two());
    }

    #[kernel_test(source = "kernels/clip.cl", global = n, local = GROUP)]
    fn clip(
        #[values(100, 30000)] limit: i16,
        #[sizes(1..=1000)] n: usize,
        #[random(len = n, any)]
        #[result]
        samples: &mut [i16],
    ) {
        for sample in samples {
            *sample = (*sample).clamp(-limit, limit);
        }
    }
}
