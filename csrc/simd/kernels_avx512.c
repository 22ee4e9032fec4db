#include "kernels.h"

#ifdef __x86_64__
#define LANES 16
#define REGISTERS 32
#define TARGET __attribute__((target("avx512f,avx512dq,avx512vl,fma")))
#include "kernels_body.h"

const Blocks *avx512_blocks(void) {
    return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") ? &blocks : 0;
}
#else
const Blocks *avx512_blocks(void) { return 0; }
#endif
