// A program in which some functions run only in a thread, or only in a child.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
typedef unsigned long word;

word in_library(word);
static _Thread_local volatile word sink;

NOINLINE word in_thread(word x) {
  if (x % 8 != 0) {
    sink = sink / 3 + x / (sink | 1); // hot
    return x;
  }
  sink = sink / 5 + x / (sink | 3); // cold
  return x + 1;
}

NOINLINE word in_child(word x) {
  if (x % 8 == 0) {
    sink = sink / 7 + x / (sink | 5); // cold
    return x;
  }
  sink = sink / 9 + x / (sink | 7); // hot
  return x + 1;
}

static void *repeat(void *function) {
  for (word i = 0; i < 8000000; i++)
    sink += ((word(*)(word))function)(i);
  return 0;
}

int main(void) {
  if (fork() == 0) {
    repeat(in_child);
    _exit(0);
  }
  pthread_t thread;
  pthread_create(&thread, 0, repeat, in_thread);
  repeat(in_library);
  pthread_join(thread, 0);
  wait(0);
}
