float small_sin(float x)
{
    float square = x * x;
    return x * fma(square, fma(square, 1.0f / 120, -1.0f / 6), 1.0f);
}
