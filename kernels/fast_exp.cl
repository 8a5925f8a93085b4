// exp for moderate x: a power of two times a short polynomial.
float fast_exp(float x)
{
    float k = rint(x * M_LOG2E_F);
    float r = (x - k * 0.693145751953125f) - k * 1.428606765330187e-6f;
    float p = 1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120)))));
    return ldexp(p, (int)k);
}
