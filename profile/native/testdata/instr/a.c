int other(int);
int imported(int);

static inline int odd(int x) {
  if (x & 1)
    return imported(x);
  return x / 2;
}

__attribute__((weak)) int shared(int x) { return x > 3 && x < 9 ? 1 : 2; }

int work(int x, int (*then)(int)) {
  int y = odd(x);
  y += other(y);
  return then(y) + 1;
}
