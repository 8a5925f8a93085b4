__kernel void ifs(__global const int *x, __global int *y)
{
    int i = get_global_id(0);
    if (x[i] < 0)
        y[i] = -1;
    else if (x[i] % 2 == 0 && x[i] != 4)
        y[i] = x[i] / 2;
    else
        y[i] = 3 * x[i] + 1;
}

__kernel void switches(__global const int *x, __global int *y)
{
    int i = get_global_id(0), result = 0;
    switch (x[i]) {
    case -1:
        result += 100; // Falls through.
    case 0:
        result += 10;
        break;
    case 3:
    case 5:
        result = x[i];
        break;
    default:
        result = 7;
    }
    y[i] = result;
}
