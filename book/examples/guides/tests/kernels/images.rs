use kernel_test::prelude::*;

#[kernel_test(
    source = "kernels/gradient.cl",
    global = [width, height],
    args(sampler = Sampler::nearest(Addressing::ClampToEdge)),
)]
fn gradient(
    #[sizes(1..=40)] width: usize,
    #[sizes(1..=40)] height: usize,
    #[random(shape = [height, width])] photo: &Image2d<Float4>,
    #[result(shape = [height, width])] slope: &mut Image2d<Float4>,
    id: GlobalId,
) {
    let right = (id.x + 1).min(width - 1);
    slope[[id.y, id.x]] = photo[[id.y, right]] - photo[[id.y, id.x]];
}
