/* A CUDA driver for numba-cuda to compile, load and launch against. It runs no kernel: it only
   keeps the last launch's shape, stream and parameters. Build it as libcuda.so.1. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct { unsigned grid[3], block[3], shared; void *stream; } LaunchConfig;
enum { MAX_THREADS = 1, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76, NO_CONTEXT = 201 };

int64_t parameter_count; /* set by the test, as a driver would read it from the code */
int64_t blocks, threads, stream, waits, parameters[64];
static __thread void *context;

static int succeed() { return 0; }
static int new_handle(void **handle) { *handle = malloc(8); return 0; }
static int zero(int *value) { *value = 0; return 0; }
static int count_wait() { waits++; return 0; }

int cuInit() { return 0; }
int cuDriverGetVersion(int *version) { *version = DRIVER_VERSION; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetName(char *name) { strcpy(name, "mock"); return 0; }
int cuDeviceGetUuid(char *uuid) { memset(uuid, 1, 16); return 0; }
int cuDevicePrimaryCtxRetain(void **primary) { *primary = (void *)0x100; return 0; }
int cuStreamGetCtx(void *of, void **owner) { return cuDevicePrimaryCtxRetain(owner); }
int cuCtxGetCurrent(void **current) { *current = context; return 0; }
int cuCtxSetCurrent(void *current) { context = current; return 0; }
int cuCtxPushCurrent(void *current) { context = current; return 0; }
int cuCtxPopCurrent(void **old) { if (old) *old = context; context = 0; return 0; }
int cuCtxGetDevice(int *device) { *device = 0; return context ? 0 : NO_CONTEXT; }
int cuMemGetInfo(size_t *left, size_t *total) { *left = *total = 1ul << 36; return 0; }

int cuDeviceGetAttribute(int *value, int which) {
  *value = which == CAPABILITY_MAJOR ? 9 : which == CAPABILITY_MINOR ? 0 : which == MAX_THREADS ? 1024 : 1;
  return 0;
}

int cuLaunchKernel(void *kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, void *on, int64_t **values) {
  blocks = gx, threads = bx, stream = (int64_t)on;
  for (int i = 0; i < parameter_count; i++) parameters[i] = *values[i];
  return 0;
}

int cuLaunchKernelEx(LaunchConfig *how, void *kernel, int64_t **values) {
  return cuLaunchKernel(kernel, how->grid[0], 1, 1, how->block[0], 1, 1, 0, how->stream, values);
}

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status) {
  Dl_info self;
  dladdr((void *)cuInit, &self);
  void *own = dlsym(dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD), name);
  if (status) *status = 0;
  if (!strcmp(name, "cuGetProcAddress")) *function = cuGetProcAddress_v2;
  else if (own) *function = own;
  else if (strstr(name, "Load") || strstr(name, "GetKernel") || strstr(name, "GetFunction") ||
           strstr(name, "GetModule")) *function = new_handle;
  else if (strstr(name, "FuncGetAttribute") || strstr(name, "KernelGetAttribute")) *function = zero;
  else *function = strstr(name, "Synchronize") ? (void *)count_wait : (void *)succeed;
  return 0;
}
