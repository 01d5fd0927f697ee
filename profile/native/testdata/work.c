// A small program with the shapes of code that a converter has to get right. It needs
// no library, so that the executables beside it hold nothing else. The script
// "rebuild" makes them. A line marked "hot" runs over four times as often as the one
// marked "cold" after it.

#define NOINLINE __attribute__((noinline))
typedef unsigned long word;

static volatile word sink;
static word table[64];

static inline word next(word x) {
  x ^= x << 13;
  x ^= x >> 7;
  return x ^ x << 17;
}

static inline word clamp(word x, word limit) {
  if (x % 16 != 0) {
    sink = sink * 3 + (x ^ limit); // hot
    return x % limit;
  }
  table[sink % 64] = sink * 5 + limit; // cold
  return limit;
}

NOINLINE word biased(word x) {
  if (x % 10 == 0) {
    table[x % 64] += sink * 7 + table[(x >> 8) % 64]; // cold
    return x >> 3;
  }
  sink += x * 11 + table[(x >> 16) % 64]; // hot
  return clamp(x >> 20, 1000);
}

NOINLINE word dispatch(word x) {
  switch (x & x >> 8 & x >> 16 & 7) {
  case 0:
    sink += table[x % 61] * 3; // hot
    break;
  case 1:
    sink ^= x >> 5;
    break;
  case 2:
    table[3] -= x;
    break;
  case 3:
    sink = sink * 9 + table[x % 59]; // cold
    break;
  case 4:
    table[4] *= x | 1;
    break;
  case 5:
    sink |= table[5];
    break;
  default:
    return 1;
  }
  return sink;
}

NOINLINE word interpret(word program) {
  static const void *const operations[] = {&&add, &&rotate, &&mix, &&stop};
  word value = 1;
  program |= 3ul << 20;
  goto *operations[program & 3];
add:
  value += table[program % 64];
  goto *operations[(program >>= 2) & 3];
rotate:
  value = value << 9 | value >> 55;
  goto *operations[(program >>= 2) & 3];
mix:
  sink = value = value * 31 - program;
  goto *operations[(program >>= 2) & 3];
stop:
  return value;
}

// Branches on every size and sign of operand.
NOINLINE word compare(word x) {
  static const signed char weights[8] = {3, -4, 100, -128, 0, 7, -1, 55};
  signed char small = x >> 8;
  unsigned short medium = x >> 16;
  int large = x >> 24;
  if (small < weights[x & 7]) sink++;
  if ((unsigned short)(medium + small) > 40000) sink--;
  if ((large >> 3) - small * 70001 <= 0) sink += 2;
  if (0x9a31c4e7u >> (x & 31) & 1) sink += 3;
  if (__builtin_add_overflow(large, (int)x, &large)) sink += 4;
  if ((x > medium * 0x1000000000000ul) + (large < 0) == 1) sink += 5;
  if ((small > 0 ? medium : ~medium & 0xfff) % 3 == 0) sink += 6;
  if (__builtin_bswap32(x) < (unsigned)-large) sink += 7;
  if ((unsigned __int128)x * 3 + ~x * 5 > (unsigned __int128)2 << 64) sink += 8;
  return large;
}

NOINLINE word common(word x) { return sink += x / 7 + table[x % 64]; }
NOINLINE word rare(word x) { return sink -= x / 9 + table[x % 64]; }
NOINLINE word tail(word x) { return biased(x ^ 0x5555); }
NOINLINE word idle(word x) { return sink * x; }

NOINLINE __attribute__((noreturn)) void fail(void) { __builtin_trap(); }

NOINLINE word apply(word x, word (*often)(word), word (*seldom)(word)) {
  return (x % 8 ? often : seldom)(x) + 1;
}

word work(word rounds) {
  word x = 88172645463325252ul, sum = 0;
  for (word round = 0; round < rounds; round++) {
    x = next(x);
    if (x == 0)
      fail();
    if (x == 1)
      sum += idle(x);
    sum += tail(x) + dispatch(x) + interpret(x) + compare(x);
    sum += apply(x >> 4, common, rare);
  }
  return sum;
}

#if !__STDC_HOSTED__
void _start(void) {
  work(ROUNDS);
#ifdef __x86_64__
  __asm__ volatile("rep stosb" : : "D"(table), "c"(sizeof table), "a"(0) : "memory");
  __asm__ volatile("syscall" : : "a"(60), "D"(0));
#else
  __asm__ volatile("mov x0, 0; mov x8, 93; svc 0");
#endif
  __builtin_trap();
}
#endif
