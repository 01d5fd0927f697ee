// Runs work.c as an ordinary program.
#include <stdio.h>
#include <stdlib.h>

unsigned long work(unsigned long rounds);

int main(int count, char **arguments) { printf("%lu\n", work(atol(arguments[1]))); }
