//! What a reference pays for indexing a `Tensor`, beside slices. It is meant for a debug build, as
//! references get: `cargo run -q --example indexing -- --nocapture`. A body's tensors are dense
//! whatever their layout on the device, so one layout stands for all.

use kernel_test::Tensor;
use kernel_test::prelude::*;
use std::hint::black_box;
use std::time::Instant;

const N: usize = 96;
const RUNS: usize = 15;

fn with_slices(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    for row in 0..n {
        for col in 0..n {
            let mut sum = 0.0;
            for i in 0..n {
                sum += a[row * n + i] * b[i * n + col];
            }
            c[row * n + col] = sum;
        }
    }
}

fn with_tensors(n: usize, a: &Tensor<f32>, b: &Tensor<f32>, c: &mut Tensor<f32>) {
    for row in 0..n {
        for col in 0..n {
            let mut sum = 0.0;
            for i in 0..n {
                sum += a[[row, i]] * b[[i, col]];
            }
            c[[row, col]] = sum;
        }
    }
}

fn with_coordinates(n: usize, a: &Tensor<f32>, b: &Tensor<f32>, c: &mut Tensor<f32>) {
    for at in c.indices() {
        let mut sum = 0.0;
        for i in 0..n {
            sum += a[[at[0], i]] * b[[i, at[1]]];
        }
        c[at] = sum;
    }
}

fn milliseconds(work: &mut dyn FnMut()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1e3
}

#[kernel_test]
fn gemm(#[init((0..N * N).map(|i| (i % 7) as f32), shape = [N, N])] a: &Tensor<f32>) {
    let n = black_box(N);
    let mut results = [a.clone(), a.clone(), a.clone()];
    // They take turns and keep their best times, so that a busy machine favours none.
    let [mut slices, mut tensors, mut coordinates] = [f64::INFINITY; 3];
    for _ in 0..RUNS {
        let [first, second, third] = &mut results;
        slices = slices.min(milliseconds(&mut || with_slices(n, a, a, first)));
        tensors = tensors.min(milliseconds(&mut || with_tensors(n, a, a, second)));
        coordinates = coordinates.min(milliseconds(&mut || with_coordinates(n, a, a, third)));
    }
    assert!(results.iter().all(|c| c.iter().eq(&results[0])));
    println!(
        "GEMM reference, {N} x {N}: slices {slices:.1} ms, tensors {tensors:.1} ms ({:.2}x), \
         tensors through `indices()` {coordinates:.1} ms ({:.2}x)",
        tensors / slices,
        coordinates / slices
    );
}

kernel_test::main!();
