// The shared library of threads.c.
volatile unsigned long library_sink;

unsigned long in_library(unsigned long x) {
  if (x % 8 == 0) {
    library_sink = library_sink / 3 + x / (library_sink | 1); // cold
    return x;
  }
  library_sink = library_sink / 5 + x / (library_sink | 3); // hot
  return x + 1;
}
