// Runs each argument as JavaScript, in Duktape.
#include <stdio.h>

#include "duktape.h"

int main(int argc, char **argv) {
  duk_context *context = duk_create_heap_default();
  for (int i = 1; i < argc; i++) {
    if (duk_peval_string(context, argv[i]) != 0) {
      fprintf(stderr, "%s: %s\n", argv[i], duk_safe_to_string(context, -1));
      return 1;
    }
    duk_pop(context);
  }
  duk_destroy_heap(context);
  return 0;
}
