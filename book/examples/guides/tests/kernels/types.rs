use kernel_test::prelude::*;

#[kernel_test(source = "kernels/quantise.cl", global = n)]
fn quantise(
    #[sizes(1..=1000)] n: usize,
    #[values(255.0)] scale: f32,
    #[random(len = n, range = -0.5..1.5)] x: &[f32],
    #[result(len = n)] y: &mut [u8],
    id: GlobalId,
) {
    let i = id.x;
    y[i] = (x[i] * scale).round_ties_even() as u8;
}
