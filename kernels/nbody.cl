typedef struct {
    float3 position;
    float3 velocity;
    float mass;
} Body;

typedef struct {
    float dt;
    float softening;
} Step;

__kernel void nbody(__global const Body *bodies, __global Body *next, Step step, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    Body body = bodies[i];
    for (int j = 0; j < n; j++) {
        float3 d = bodies[j].position - body.position;
        float inverse = rsqrt(dot(d, d) + step.softening);
        body.velocity += d * (bodies[j].mass * inverse * inverse * inverse * step.dt);
    }
    body.position += body.velocity * step.dt;
    next[i] = body;
}
