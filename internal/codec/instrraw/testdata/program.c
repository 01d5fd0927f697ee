// A small program with each thing that instrumentation counts.
#include <stdlib.h>
#include <string.h>

static int twice(int x) { return 2 * x; }
int square(int x) { return x * x; }
int never(int x) { return x > 3 ? x : -x; }
int (*volatile steps[])(int) = {twice, square, twice, abs, never};

char to[64], from[64];
void copy(int n) { memcpy(to, from, n); }

int accept(int a, int b, int c) {
  if ((a > 2 && b % 3 == 0) || c == 7)
    return 1;
  return 0;
}

// It has too many statements for clang to pack them into its hash.
int classify(int x) {
  int score = 0;
  for (int i = 0; i < x % 5; i++)
    score += i;
  while (x > 40)
    x -= 7;
  switch (x % 4) {
  case 0:
    score++;
    break;
  case 1:
    score += 2;
    break;
  default:
    if (x > 10 && x < 30)
      score = -score;
  }
  if (score == 3)
    return 0;
  return score > 4 ? score : x;
}

int main(int argc, char **argv) {
  int rounds = argc > 1 ? atoi(argv[1]) : 61, sum = 0;
  for (int i = 0; i < rounds; i++) {
    sum += steps[i % 7 < 4 ? i % 7 : 0](i) + classify(i) + accept(i, i + 1, i % 9);
    copy(i % 10 ? 8 : i % 3);
  }
  return sum == -1;
}
