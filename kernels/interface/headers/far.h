#ifndef FAR_H
#define FAR_H
#include "far.h"
#define SECOND 20
#endif
