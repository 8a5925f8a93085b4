// Counts the halves that are above a threshold, with one atomic for each subgroup.
enable f16;
enable subgroups;

var<immediate> threshold: f32;
@group(0) @binding(0) var<storage, read> x: array<vec2<f16>>;
@group(0) @binding(1) var<storage, read_write> count: atomic<u32>;

@compute @workgroup_size(64)
fn count_above(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_invocation_id) lane: u32) {
    var above = vec2u();
    if id.x < arrayLength(&x) {
        above = vec2u(vec2f(x[id.x]) > vec2(threshold));
    }
    let sum = subgroupAdd(above.x + above.y);
    if lane == 0 {
        atomicAdd(&count, sum);
    }
}
