// Draws a spot of light in the middle of a picture of 64 by 48 pixels.
__kernel void glow(__global float *light)
{
    int col = get_global_id(0), row = get_global_id(1);
    float dx = col - 32, dy = row - 24;
    light[row * 64 + col] = 200 / (200 + dx * dx + dy * dy);
}
