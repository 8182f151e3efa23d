// Stands in for the SQTT compiler pass, which is not part of upstream LLVM:
// these macros emit marker words and the function map directly.
#define GLOBAL __attribute__((global))
#define DEVICE __attribute__((device))

#ifdef __HIP_DEVICE_COMPILE__
#define FUNCMAP(rows) \
  DEVICE static const char funcmap[] __attribute__((used, aligned(1), section(".sqtt_funcmap"))) = rows;
#else
#define FUNCMAP(rows)
#endif

#ifdef NO_NOP
#define WORD(value) asm volatile("s_mov_b32 m0, %0\n\ts_ttracedata" ::"s"(value))
#else
#define WORD(value) asm volatile("s_mov_b32 m0, %0\n\ts_nop 0\n\ts_ttracedata" ::"s"(value))
#endif
#define POINT(id) WORD((id) * 4)
#define ENTER(id) WORD((id) * 4 + 2)
#define EXIT() WORD(1)

// What the host side of a kernel needs from the HIP headers.
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
