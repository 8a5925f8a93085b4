use kernel_test::prelude::*;
use std::collections::VecDeque;

#[kernel_test(source = "kernels/saxpy.cl", global = n, local = 64)]
fn saxpy(
    #[sizes(1..=4096)] n: usize,
    #[values(0.0, 2.5)] a: f32,
    #[random(len = n)] x: &[f32],
    #[random(len = n)]
    #[result(abs = 1e-6)]
    y: &mut [f32],
) {
    for i in 0..n {
        y[i] += a * x[i];
    }
}

#[kernel_test(
    source = "kernels/reduce.cl",
    launch(global = 4 * 64, local = 64, args(input = x, output = sums)),
    launch(global = 64, local = 64, args(input = sums, output = total, n = 4)),
)]
fn reduce(
    #[sizes(0..=10_000)] n: usize,
    #[random(len = n)] x: &[f32],
    #[local(len = 64)] partial: Local<f32>,
    #[scratch(len = 4)] sums: &mut [f32],
    #[result(len = 1, stored_as = f32, abs = 1e-6 * n as f64)] total: &mut [f64],
) {
    total[0] = x.iter().map(|&term| f64::from(term)).sum();
}

/// In the pipeline, a wrong sign would cancel itself.
#[kernel_test(source = "kernels/reduce.cl", kernel = "reduce", global = 8, local = 8)]
fn reduce_one_stage(
    #[sizes(0..=40)] n: usize,
    #[random(len = n)] input: &[f32],
    #[local(len = 8)] partial: Local<f32>,
    #[result(len = 1, abs = 1e-5)] output: &mut [f32],
) {
    output[0] = input.iter().sum();
}

#[kernel_test(source = "kernels/scan.cl", global = tile, local = tile)]
fn scan(
    #[values(24, 64)]
    #[define(TILE)]
    tile: usize,
    #[sizes(0..=300)] n: usize,
    #[random(len = n, range = -1000..1000)] x: &[i32],
    #[result(len = n)] y: &mut [i32],
) {
    let mut sum = 0;
    for i in 0..n {
        sum += x[i];
        y[i] = sum;
    }
}

#[kernel_test(source = "kernels/histogram.cl", global = n, local = 64)]
fn histogram(
    #[sizes(0..=5000)] n: usize,
    #[random(len = n, any)] data: &[u8],
    #[init([0; 16])]
    #[result]
    bins: &mut [u32],
) {
    for byte in data {
        bins[usize::from(byte >> 4)] += 1;
    }
}

#[kernel_test(source = "kernels/gemm.cl", types(T = [f32, f64]), global = [n, m], local = [tile, tile])]
fn gemm<#[define(REAL)] T: Real>(
    #[values(4, 8)]
    #[define(TILE)]
    tile: usize,
    #[sizes(1..=40)] m: usize,
    #[sizes(1..=40)] n: usize,
    #[sizes(1..=40)] k: usize,
    #[random(shape = [m, k])] a: &[T],
    #[random(shape = [k, n])] b: &[T],
    #[result(shape = [m, n], abs = 4.0 * k as f64 * T::EPSILON.to_f64())] c: &mut [T],
    id: GlobalId,
) {
    c[id.y * n + id.x] = (0..k).map(|i| a[id.y * k + i] * b[i * n + id.x]).sum();
}

#[kernel_test(source = "kernels/transpose.cl", global = [cols, rows], local = [8, 8])]
fn transpose(
    #[sizes(1..=100)] rows: usize,
    #[sizes(1..=100)] cols: usize,
    #[random(shape = [rows, cols], any)] r#in: &[f32],
    #[result(shape = [cols, rows], bits)] out: &mut [f32],
    id: GlobalId,
) {
    out[id.x * rows + id.y] = r#in[id.y * cols + id.x];
}

#[kernel_test(source = "kernels/convolve.cl", global = [w, h], args(sampler = Sampler::nearest(Addressing::ClampToEdge)))]
fn convolve(
    #[sizes(1..=32)] w: usize,
    #[sizes(1..=32)] h: usize,
    #[random(len = 9)] weights: &[f32],
    #[random(shape = [h, w])] source: &Image2d<Float4>,
    #[result(shape = [h, w], abs = 1e-5)] target: &mut Image2d<Float4>,
    id: GlobalId,
) {
    let tap = |i: usize| {
        let (row, col) = (
            (id.y + i / 3).clamp(1, h) - 1,
            (id.x + i % 3).clamp(1, w) - 1,
        );
        source[[row, col]] * weights[i]
    };
    target[[id.y, id.x]] = (0..9)
        .map(tap)
        .fold(Float4::default(), |sum, term| sum + term);
}

#[kernel_test(source = "kernels/softmax.cl", global = rows, local = 16)]
fn softmax(
    #[sizes(1..=40)] rows: usize,
    #[sizes(1..=100)] cols: usize,
    #[random(shape = [rows, cols], range = -200.0..200.0)] x: &[f32],
    #[result(shape = [rows, cols], stored_as = f32, abs = 1e-5)] y: &mut [f64],
) {
    for (x, y) in x.chunks(cols).zip(y.chunks_mut(cols)) {
        let sum: f64 = x.iter().map(|&x| f64::from(x).exp()).sum();
        for i in 0..cols {
            y[i] = f64::from(x[i]).exp() / sum;
        }
    }
}

#[kernel_test(source = "kernels/bitonic.cl", global = size, local = size)]
fn bitonic_sort(
    #[values(2, 32)] size: usize,
    #[sizes(0..=size)] n: usize,
    #[random(len = n, any)]
    #[result]
    keys: &mut [i32],
    #[local(len = size)] tile: Local<i32>,
) {
    keys.sort();
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Body {
    #[result(abs = 1e-5)]
    position: Float3,
    #[result(abs = 1e-4)]
    velocity: Float3,
    #[result]
    mass: f32,
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Step {
    dt: f32,
    softening: f32,
}

#[kernel_test(source = "kernels/nbody.cl", global = n, local = 16)]
fn nbody(
    #[sizes(1..=50)] n: usize,
    #[init(Step { dt: 0.1, softening: 0.5 })] step: Step,
    #[random(len = n)] bodies: &[Body],
    #[result(len = n)] next: &mut [Body],
    id: GlobalId,
) {
    let mut body = bodies[id.x];
    for other in bodies {
        let d = other.position - body.position;
        let distance = ((d * d).iter().sum::<f32>() + step.softening).sqrt();
        body.velocity += d * (other.mass * step.dt / distance.powi(3));
    }
    next[id.x] = Body {
        position: body.position + body.velocity * step.dt,
        ..body
    };
}

#[kernel_test]
fn bfs(
    device: &Device,
    #[sizes(1..=200)] n: usize,
    #[random(len = 2 * n, range = 0..n)] edges: &[i32],
) -> Result {
    let mut start = vec![-1; n];
    start[0] = 0;
    let starts = device.input(&(0..=n as i32).map(|v| 2 * v).collect::<Vec<_>>())?;
    let (targets, depth, changed) = (
        device.input(edges)?,
        device.in_out(&start)?,
        device.in_out(&[0])?,
    );
    let kernel = device
        .program("kernels/bfs.cl")
        .build()?
        .kernel("bfs")?
        .global(n)
        .local(16);
    for level in 0.. {
        changed.write(&[0])?;
        kernel.run((&starts, &targets, &depth, &changed, level, n))?;
        if changed.read()? == [0] {
            break;
        }
    }
    assert_results_eq!(depth.read()?, depths(start, edges));
    Ok(())
}

/// Every vertex has two edges, and the search starts at vertex 0.
fn depths(mut depth: Vec<i32>, edges: &[i32]) -> Vec<i32> {
    let mut queue = VecDeque::from([0]);
    while let Some(v) = queue.pop_front() {
        for next in [edges[2 * v] as usize, edges[2 * v + 1] as usize] {
            if depth[next] == -1 {
                depth[next] = depth[v] + 1;
                queue.push_back(next);
            }
        }
    }
    depth
}
