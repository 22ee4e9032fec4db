/* These kernels use the 256-bit vectors of AVX2, with fused multiply-add. */
#include "kernels.h"

#ifdef __x86_64__
#define LANES 8
#define REGISTERS 16
#define TARGET __attribute__((target("avx2,fma")))
#include "kernels_body.h"

const Kernels *avx2_kernels(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &kernels : 0;
}
#else
const Kernels *avx2_kernels(void) { return 0; }
#endif
