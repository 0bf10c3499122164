package main

/*
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void *fault(void *p) { return *(void *volatile *)p; }

static void handle(int sig) { _exit(write(1, "handled in C\n", 13)); }

// Go passes on a fault of C code to a handler that was there before its own.
__attribute__((constructor)) static void install(void) {
	struct sigaction action = {.sa_handler = handle, .sa_flags = SA_ONSTACK};
	if (getenv("HANDLE_IN_C")) sigaction(SIGSEGV, &action, 0);
}

static void faultHere(void) { fault(0); }

static void faultOnAThread(void) {
	pthread_t thread;
	pthread_create(&thread, 0, fault, 0);
	pthread_join(thread, 0);
}
*/
import "C"

func init() {
	mishaps["C"] = func() { C.faultHere() }
	mishaps["thread"] = func() { C.faultOnAThread() }
}
