#define THIRD 300
