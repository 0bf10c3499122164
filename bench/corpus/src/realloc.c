// Gives WASI's adapter its memory from the program's own heap.
// Link it with --export=cabi_realloc --wrap=__original_main.
#include <stdlib.h>

void *cabi_realloc(void *old, size_t old_size, size_t align, size_t size) {
  void *p = realloc(old, size);
  if (!p && size) abort();
  return p;
}

void __wasm_call_ctors(void);
int __real___original_main(void);

// Unless something calls the constructors, the linker runs them and the destructors around every export.
int __wrap___original_main(void) {
  __wasm_call_ctors();
  exit(__real___original_main());
}
