// Runs a guest through testdata/library, and then has a SIGILL of its own: library IMAGE MISHAP
#include <signal.h>
#include <string.h>
#include <unistd.h>

#ifdef __aarch64__
#define ILLEGAL "udf #0"
#else
#define ILLEGAL "ud2"
#endif

void RunGuest(char *path);

static void handle(int sig) { _exit(write(1, "handled in C", 12)); }

int main(int argc, char **argv) {
	if (strstr(argv[2], "handled")) signal(SIGILL, handle);
	if (strstr(argv[2], "ignored")) signal(SIGILL, SIG_IGN);
	RunGuest(argv[1]);
	if (strstr(argv[2], "raised")) __asm__(ILLEGAL);
	if (strstr(argv[2], "sent")) raise(SIGILL);
	return 0;
}
