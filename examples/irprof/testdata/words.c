/* Counts the words and lines of standard input. */
#include <stdio.h>

int main(void) {
  long words = 0, lines = 0;
  int inside = 0, c;
  while ((c = getchar()) != EOF) {
    if (c > ' ') {
      if (!inside)
        words++;
      inside = 1;
    } else {
      if (c == '\n')
        lines++;
      inside = 0;
    }
  }
  printf("%ld words, %ld lines\n", words, lines);
}
