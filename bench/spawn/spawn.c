// spawn ROUNDS COMMAND... runs the commands, each of which ends with ";", in turn, and prints a line for each: its least wall-clock and CPU
// seconds from exec to exit, its least peak of resident bytes, and the least of those that are
// its own, and no file's, when it exits.
//
// A child's peak starts at its parent's, so the parent must be smaller than any Go program.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WALL, CPU, PEAK, FIGURES };
enum { OWN_ROUNDS = 20 };

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

static double seconds(struct timeval t) { return t.tv_sec + t.tv_usec / 1e6; }

static void measure(char **command, int output, double figures[FIGURES]) {
  double start = now();
  pid_t child = vfork();
  if (child == 0) {
    dup2(output, STDOUT_FILENO);
    execv(command[0], command);
    _exit(127);
  }
  int status;
  struct rusage usage;
  if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0) {
    fprintf(stderr, "%s has failed\n", command[0]);
    exit(1);
  }
  figures[WALL] = now() - start;
  figures[CPU] = seconds(usage.ru_utime) + seconds(usage.ru_stime);
  figures[PEAK] = usage.ru_maxrss * 1024.0;
}

static double anonymous_bytes(pid_t process) {
  char text[256];
  double kib = 0;
  snprintf(text, sizeof text, "/proc/%d/status", process);
  FILE *status = fopen(text, "r");
  while (status != NULL && fgets(text, sizeof text, status) != NULL) sscanf(text, "RssAnon: %lf", &kib);
  if (status != NULL) fclose(status);
  return kib * 1024;
}

// own_bytes stops the program as it exits. That takes time, so it is a run apart. It gives 0 if it cannot.
static double own_bytes(char **command, int output) {
  pid_t child = fork();
  if (child == 0) {
    dup2(output, STDOUT_FILENO);
    ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    execv(command[0], command);
    _exit(127);
  }
  double bytes = 0;
  int status;
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
    if (status >> 16 == PTRACE_EVENT_EXIT) bytes = anonymous_bytes(child);
    ptrace(PTRACE_SETOPTIONS, child, NULL, (long)PTRACE_O_TRACEEXIT);
    ptrace(PTRACE_CONT, child, NULL, (long)(WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status)));
  }
  return bytes;
}

int main(int argc, char **argv) {
  int rounds = atoi(argv[1]), output = open("/dev/null", O_WRONLY);
  char **commands[argc];
  int count = 0;
  for (int first = 2, i = 2; i < argc; i++) {
    if (strcmp(argv[i], ";") == 0) {
      argv[i] = NULL;
      commands[count++] = argv + first;
      first = i + 1;
    }
  }
  double least[argc][FIGURES], got[FIGURES];
  for (int round = 0; round < rounds; round++) {
    for (int p = 0; p < count; p++) {
      measure(commands[p], output, got);
      for (int f = 0; f < FIGURES; f++) {
        if (round == 0 || got[f] < least[p][f]) least[p][f] = got[f];
      }
    }
  }
  for (int p = 0; p < count; p++) {
    double own = 0;
    for (int round = 0; round < OWN_ROUNDS; round++) {
      double bytes = own_bytes(commands[p], output);
      if (own == 0 || (bytes != 0 && bytes < own)) own = bytes;
    }
    printf("%.9f %.9f %.0f %.0f\n", least[p][WALL], least[p][CPU], least[p][PEAK], own);
  }
}
