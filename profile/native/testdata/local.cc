// C++ functions whose symbols are not their names.
static volatile unsigned long sink;

namespace {
__attribute__((noinline)) unsigned long hidden(unsigned long x) {
  if (x % 8 == 0) {
    sink = sink / 3 + x / (sink | 1); // cold
    return x;
  }
  sink = sink / 5 + x / (sink | 3); // hot
  return x + 1;
}
} // namespace

int main() {
  for (unsigned long i = 0; i < 10000000; i++)
    try {
      if (hidden(i) % 1000000 == 1)
        throw 1;
    } catch (int) {
      sink = 0;
    }
}
