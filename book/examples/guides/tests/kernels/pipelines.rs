// ANCHOR: fixed
use kernel_test::prelude::*;

#[kernel_test(
    source = "kernels/centre.cl",
    launch(kernel = "row_means", global = rows),
    launch(kernel = "subtract", global = [cols, rows], args(amounts = means)),
)]
fn centre(
    #[sizes(1..=50)] rows: usize,
    #[sizes(1..=50)] cols: usize,
    #[random(shape = [rows, cols])] x: &[f32],
    #[scratch(len = rows)] means: &mut [f32],
    #[result(shape = [rows, cols], abs = 1e-5)] y: &mut [f32],
) {
    for row in 0..rows {
        let (start, end) = (row * cols, (row + 1) * cols);
        let sum: f32 = x[start..end].iter().sum();
        for i in start..end {
            y[i] = x[i] - sum / cols as f32;
        }
    }
}
// ANCHOR_END: fixed

// ANCHOR: loop
#[kernel_test]
fn running_sum(
    device: &Device,
    #[sizes(1..=500)] n: usize,
    #[random(len = n, range = -100..100)] x: &[i32],
) -> Result {
    let program = device.program("kernels/scan.cl").build()?;
    let pass = program.kernel("scan_pass")?.global(n);
    let mut from = device.in_out(x)?;
    let mut to = device.output::<i32>(n)?;
    let mut reach = 1;
    while reach < n {
        pass.run((reach, &from, &to))?;
        (from, to) = (to, from);
        reach *= 2;
    }

    let mut expected = x.to_vec();
    for i in 1..n {
        expected[i] += expected[i - 1];
    }
    assert_results_eq!(from.read()?, expected);
    Ok(())
}
// ANCHOR_END: loop

#[kernel_test]
fn one_program_for_all(platform: &Platform) -> Result {
    let program = platform.program("kernels/scan.cl").build()?;
    let pass = program.kernel("scan_pass")?.global(3);
    for device in platform.devices() {
        let from = device.input(&[1, 2, 3])?;
        let to = device.output::<i32>(3)?;
        pass.on(device).run((1, &from, &to))?;
        assert_results_eq!(to.read()?, [1, 3, 5]);
    }
    Ok(())
}
