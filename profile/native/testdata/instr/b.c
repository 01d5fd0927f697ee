__attribute__((weak)) int shared(int x) { return x > 3 && x < 9 ? 1 : 2; }

int other(int x) { return shared(x + 1); }
