//! The gallery's WGSL shaders.

use kernel_test::prelude::*;

#[kernel_test(source = "kernels/wgsl/reduce.wgsl", global = n)]
fn reduce(
    #[values(16, 64)]
    #[define(THREADS)]
    threads: u32,
    #[sizes(1..=2000)] n: usize,
    #[random(len = n, range = -1000..1000)] x: &[i32],
    #[init([0])]
    #[result]
    total: &mut [i32],
) {
    total[0] = x.iter().sum();
}

// ANCHOR: fall
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Particle {
    position: Float3,
    #[random(range = 1.0..10.0)]
    mass: f32,
    velocity: Float3,
}

#[kernel_test(source = "kernels/wgsl/particles.wgsl", global = count)]
fn fall(
    #[sizes(1..=300)] count: usize,
    #[random] gravity: Float3,
    #[random(range = 0.01..0.1)] seconds: f32,
    #[random(len = count)]
    #[result(abs = 1e-6)]
    particles: &mut [Particle],
) {
    for particle in particles {
        particle.velocity += (gravity - 0.5 * particle.velocity / particle.mass) * seconds;
        particle.position += particle.velocity * seconds;
    }
}
// ANCHOR_END: fall

#[kernel_test(source = "kernels/wgsl/particles.wgsl", function = "drag")]
#[result(ulp = 3)]
fn drag(
    #[random(range = -9.0..9.0)] velocity: Float3,
    #[random(range = 1.0..10.0)] mass: f32,
) -> Float3 {
    -0.5 * velocity / mass
}

#[kernel_test(source = "kernels/wgsl/mirror.wgsl", global = [width, height])]
fn mirror(
    id: GlobalId,
    #[sizes(1..=70)] width: usize,
    #[sizes(1..=20)] height: usize,
    #[random(shape = [height, width], any)]
    #[normalized]
    picture: &Image2d<Uchar4>,
    #[result(shape = [height, width])]
    #[normalized]
    mirrored: &mut Image2d<Uchar4>,
) {
    mirrored[id.y * width + id.x] = !picture[id.y * width + width - 1 - id.x];
}

#[kernel_test(source = "kernels/wgsl/count.wgsl", global = n / 2)]
fn count_above(
    #[sizes(2..=1000, step = 2)] n: usize,
    #[values(0.25)] threshold: f32,
    #[random(len = n)] x: &[Half],
    #[init([0])]
    #[result]
    count: &mut [u32],
) {
    count[0] = x.iter().filter(|x| x.to_f32() > threshold).count() as u32;
}
