#pragma once
int first(void) { return 1; }
