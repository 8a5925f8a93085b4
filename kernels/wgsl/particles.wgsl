// Lets particles fall for one tick. WGSL puts `mass` in the fourth lane of `position`.
struct Particle { position: vec3f, mass: f32, velocity: vec3f }
struct Tick { gravity: vec3f, seconds: f32, count: u32 }

@group(0) @binding(0) var<uniform> tick: Tick;
@group(1) @binding(0) var<storage, read_write> particles: array<Particle>;

fn drag(velocity: vec3f, mass: f32) -> vec3f {
    return -0.5 * velocity / mass;
}

@compute @workgroup_size(64)
fn fall(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= tick.count {
        return;
    }
    let particle = &particles[id.x];
    (*particle).velocity += (tick.gravity + drag((*particle).velocity, (*particle).mass)) * tick.seconds;
    (*particle).position += (*particle).velocity * tick.seconds;
}
