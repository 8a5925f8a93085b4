// One level of a breadth-first search. The neighbours of v are edges[starts[v]..starts[v + 1]].
__kernel void bfs(__global const int *starts, __global const int *edges, __global int *depth,
                  __global int *changed, int level, int n)
{
    int v = get_global_id(0);
    // Other work-items write `depth` in this launch, so it is read atomically too.
    if (v >= n || atomic_or(&depth[v], 0) != level)
        return;
    for (int e = starts[v]; e < starts[v + 1]; e++)
        if (atomic_cmpxchg(&depth[edges[e]], -1, level + 1) == -1)
            atomic_inc(changed);
}
