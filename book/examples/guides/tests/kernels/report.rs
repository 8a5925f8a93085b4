use kernel_test::prelude::*;

#[kernel_test(source = "kernels/glow.cl", global = [64, 48])]
fn glow(#[result(shape = [48, 64], abs = 1e-5)] light: &mut [f32], id: GlobalId) {
    let (dx, dy) = (id.x as f32 - 32.0, id.y as f32 - 24.0);
    light[id.y * 64 + id.x] = 200.0 / (200.0 + dx * dx + dy * dy);
}
