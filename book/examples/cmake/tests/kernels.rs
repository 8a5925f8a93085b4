use kernel_test::prelude::*;

#[kernel_test(source = "src/brighten.cl", global = n, local = 64)]
fn brighten(
    #[sizes(1..=4096)] n: usize,
    #[values(1, 200)] amount: u8,
    #[random(len = n, any)]
    #[result]
    pixels: &mut [u8],
) {
    for pixel in pixels {
        *pixel = pixel.saturating_add(amount);
    }
}
