// The mean of two integers, rounded down, without overflow.
uint average(uint a, uint b)
{
    return (a & b) + ((a ^ b) >> 1);
}
