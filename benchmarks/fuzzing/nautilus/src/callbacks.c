// What code that is instrumented for libFuzzer calls. Nautilus needs only the counters.
#include <stdint.h>

uint8_t *nautilus_counters_start, *nautilus_counters_stop;
_Thread_local uintptr_t __sancov_lowest_stack;

// Every module passes the bounds of the whole program's counters.
void __sanitizer_cov_8bit_counters_init(uint8_t *start, uint8_t *stop) {
    nautilus_counters_start = start;
    nautilus_counters_stop = stop;
}

#define IGNORE(name) void __sanitizer_cov_##name(void) {}
IGNORE(pcs_init) IGNORE(trace_pc_indir) IGNORE(trace_switch)
IGNORE(trace_cmp1) IGNORE(trace_cmp2) IGNORE(trace_cmp4) IGNORE(trace_cmp8)
IGNORE(trace_const_cmp1) IGNORE(trace_const_cmp2) IGNORE(trace_const_cmp4) IGNORE(trace_const_cmp8)
