/* These kernels use 128-bit vectors, which every 64-bit processor has: SSE2 on x86, NEON on ARM. */
#define LANES 4
#define REGISTERS 16
#define TARGET
#include "kernels_body.h"

const Kernels *portable_kernels(void) { return &kernels; }
