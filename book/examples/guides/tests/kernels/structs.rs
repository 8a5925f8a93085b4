use kernel_test::prelude::*;

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Particle {
    #[result(abs = 1e-6)]
    position: Float3,
    #[result(abs = 1e-6)]
    velocity: Float3,
    #[result]
    mass: f32,
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Tick {
    gravity: Float3,
    seconds: f32,
}

#[kernel_test(source = "kernels/particles.cl", global = n)]
fn fall(
    #[sizes(1..=500)] n: usize,
    #[init(Tick { gravity: Float3([0.0, -9.8, 0.0]), seconds: 0.1 })] tick: Tick,
    #[random(len = n)]
    #[result]
    particles: &mut [Particle],
) {
    for p in particles {
        p.velocity += tick.gravity * tick.seconds;
        p.position += p.velocity * tick.seconds;
    }
}
