use kernel_test::prelude::*;

#[kernel_test(source = "kernels/layer.cl", global = rows)]
fn layer(
    #[sizes(32..=100)] rows: usize,
    #[sizes(32..=100)] cols: usize,
    #[random(len = rows * cols)] weights: &[f32],
    #[init(weights.iter().map(|w| (w * 127.0).round() as i8))] packed: &[i8],
    #[random(len = cols)] x: &[f32],
    #[result(len = rows, nmse = 1e-4)] y: &mut [f32],
) {
    for row in 0..rows {
        y[row] = 0.0;
        for col in 0..cols {
            y[row] += weights[row * cols + col] * x[col];
        }
    }
}

#[kernel_test(source = "kernels/in_circle.cl", global = n)]
fn in_circle(
    #[sizes(1000..=5000)] n: usize,
    #[random(len = n)] points: &[Float2],
    #[result(len = n, outliers = 0.01)] inside: &mut [u8],
) {
    for i in 0..n {
        let length = f32::hypot(points[i][0], points[i][1]);
        inside[i] = (length < 0.9) as u8;
    }
}
