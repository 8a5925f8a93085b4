// Flips a picture from left to right, and inverts its colours.
@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var mirrored: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(8, 8)
fn mirror(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(picture);
    if all(id.xy < size) {
        textureStore(mirrored, id.xy, 1 - textureLoad(picture, vec2(size.x - 1 - id.x, id.y), 0));
    }
}
