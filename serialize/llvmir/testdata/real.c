/* Control flow of every kind that C gives LLVM. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pair { long low, high; };
static atomic_int hits;
static jmp_buf escape;

static int twice(int x) { return 2 * x; }
static int square(int x) { return x * x % 1000; }
static int (*volatile operations[])(int) = {twice, square};

int interpret(const unsigned char *code) {
  static void *handlers[] = {&&add, &&negate, &&stop};
  int value = 0;
  goto *handlers[*code++];
add:
  value++;
  goto *handlers[*code++];
negate:
  value = -value;
  goto *handlers[*code++];
stop:
  return value;
}

int patched(int x) {
  asm goto("" : : "r"(x) : : first, second);
  return x;
first:
  return 1;
second:
  return 2;
}

struct pair classify(int x) {
  switch (x % 11) {
  case 0: case 5: return (struct pair){x, twice(x)};
  case 1: atomic_fetch_add(&hits, 1); break;
  case 2: atomic_fetch_xor(&hits, x); break;
  case 7: if (__builtin_expect(x < 0, 0)) abort(); break;
  }
  return (struct pair){0, x > 50 ? x : 50};
}

long total(int n, ...) {
  va_list arguments;
  long sum = 0;
  va_start(arguments, n);
  while (n--) sum += va_arg(arguments, long);
  va_end(arguments);
  return sum;
}

int main(int argc, char **argv) {
  char from[64] = "br label %x; \"}", to[64];
  long sum = 0;
  if (setjmp(escape)) return 0;
  for (int i = 0; i < 2000; i++) {
    struct pair p = classify(i);
    memcpy(to, from, (i * argc) % 9 ? 8 : 32);
    sum += operations[i % 10 == 0](i) + total(2, p.low, p.high) + patched(i) + to[i % 8];
  }
  printf("%ld %d\n", sum, interpret((const unsigned char[]){0, 0, 1, 0, 2}));
  longjmp(escape, 1);
}
