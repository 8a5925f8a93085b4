// Adds every element to `total`. A workgroup sums in its own memory, and the dispatch with an atomic.
override THREADS: u32 = 64;

@group(0) @binding(0) var<storage, read> x: array<i32>;
@group(0) @binding(1) var<storage, read_write> total: atomic<i32>;

var<workgroup> sums: array<i32, THREADS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) here: u32) {
    sums[here] = select(0, x[id.x], id.x < arrayLength(&x));
    for (var gap = THREADS / 2; gap > 0; gap /= 2) {
        workgroupBarrier();
        if here < gap {
            sums[here] += sums[here + gap];
        }
    }
    if here == 0 {
        atomicAdd(&total, sums[0]);
    }
}
