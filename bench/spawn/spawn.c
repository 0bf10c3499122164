// spawn ROUNDS PROGRAM... runs the programs in turn, and prints a line for each: its least wall-clock and CPU
// seconds from exec to exit, and its least peak of resident bytes.
//
// A child's peak starts at its parent's, so the parent must be smaller than any Go program.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WALL, CPU, PEAK, FIGURES };

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

static double seconds(struct timeval t) { return t.tv_sec + t.tv_usec / 1e6; }

static void measure(const char *program, int output, double figures[FIGURES]) {
  double start = now();
  pid_t child = vfork();
  if (child == 0) {
    dup2(output, STDOUT_FILENO);
    execl(program, program, (char *)NULL);
    _exit(127);
  }
  int status;
  struct rusage usage;
  if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0) {
    fprintf(stderr, "%s has failed\n", program);
    exit(1);
  }
  figures[WALL] = now() - start;
  figures[CPU] = seconds(usage.ru_utime) + seconds(usage.ru_stime);
  figures[PEAK] = usage.ru_maxrss * 1024.0;
}

int main(int argc, char **argv) {
  int rounds = atoi(argv[1]), output = open("/dev/null", O_WRONLY);
  double least[argc][FIGURES], got[FIGURES];
  for (int round = 0; round < rounds; round++) {
    for (int p = 2; p < argc; p++) {
      measure(argv[p], output, got);
      for (int f = 0; f < FIGURES; f++) {
        if (round == 0 || got[f] < least[p][f]) least[p][f] = got[f];
      }
    }
  }
  for (int p = 2; p < argc; p++) printf("%.9f %.9f %.0f\n", least[p][WALL], least[p][CPU], least[p][PEAK]);
}
