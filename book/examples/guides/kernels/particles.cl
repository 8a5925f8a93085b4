typedef struct {
    float3 position;
    float3 velocity;
    float mass;
} Particle;

typedef struct {
    float3 gravity;
    float seconds;
} Tick;

__kernel void fall(Tick tick, __global Particle *particles)
{
    __global Particle *p = &particles[get_global_id(0)];
    p->velocity += tick.gravity * tick.seconds;
    p->position += p->velocity * tick.seconds;
}
