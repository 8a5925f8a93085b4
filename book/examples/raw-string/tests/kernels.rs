use kernel_test::prelude::*;

fn without_quotes(text: &str) -> String {
    text.replace("R\"(", "").replace("\n)\"", "\n")
}

#[kernel_test(
    source = Source::file("src/offset.opencl").map(without_quotes),
    global = n,
)]
fn offset(
    #[sizes(1..=4096)] n: usize,
    #[values(1, 16)]
    #[define(STEP)]
    step: i32,
    #[random(len = n, range = -100..100)]
    #[result]
    y: &mut [i32],
) {
    for element in y {
        *element += step;
    }
}
