/*
 * Sharing signals with a host that knows nothing of Go.
 *
 * Go and Pith have handlers for faults and SIGURG, which are "the runtime's" here. Where the host has
 * set an action for one of those, a relay takes its place, and calls whichever of the two the
 * signal is for. A host's handler may call the one that it replaced, and Pith's passes on to the one
 * that it found. So a relay's two targets are fixed when it is made, and both are older than it: no
 * chain of handlers can loop. That takes a function of its own for each relay of a signal.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>

#include "_cgo_export.h"
#include "thread.h"

typedef void handler(int, siginfo_t *, void *);

static const int shared_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGURG};

enum { SHARED_SIGNALS = sizeof shared_signals / sizeof *shared_signals, RELAYS = 16 };

struct relay {
	handler *runtimes; /* NULL for SIGILL, until there is guarded code */
	struct sigaction hosts;
};

static struct shared {
	/* runtimes is Go's handler, and Pith's once that has been seen. */
	handler *runtimes;
	struct relay relays[RELAYS];
	int relay_count;
} shared[SHARED_SIGNALS];

static handler *gos_handler;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct shared *shared_for(int sig) {
	for (int i = 0; i < SHARED_SIGNALS; i++)
		if (shared_signals[i] == sig)
			return &shared[i];
	return NULL;
}

static bool has_handler(const struct sigaction *action) { return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN; }

/* act does what the kernel would with a signal and its action. */
static void act(const struct sigaction *action, int sig, siginfo_t *info, ucontext_t *context) {
	static const struct sigaction default_action = {.sa_handler = SIG_DFL};
	if (!has_handler(action)) {
		bool ignored = sig == SIGURG || (action->sa_handler == SIG_IGN && info->si_code <= 0);
		if (!ignored) {
			sigaction(sig, &default_action, NULL);
			raise(sig);
		}
		return;
	}
	if ((action->sa_flags & SA_RESETHAND) && sig != SIGURG)
		sigaction(sig, &default_action, NULL);
	sigset_t mask = action->sa_mask, all;
	for (int other = 1; other < NSIG; other++)
		if (sigismember(&context->uc_sigmask, other) == 1 || (other == sig && !(action->sa_flags & SA_NODEFER)))
			sigaddset(&mask, other);
	pthread_sigmask(SIG_SETMASK, &mask, &all);
	if (action->sa_flags & SA_SIGINFO)
		action->sa_sigaction(sig, info, context);
	else
		action->sa_handler(sig);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
}

static void run_relay(int index, int sig, siginfo_t *info, void *context) {
	const struct relay *relay = &shared_for(sig)->relays[index];
	bool is_our_fault = sig != SIGURG && info->si_code > 0 && this_thread.in_go && relay->runtimes != NULL;
	/* Nothing tells whose a SIGURG is, and one too many does neither side harm. */
	if (is_our_fault || (sig == SIGURG && relay->runtimes != NULL))
		relay->runtimes(sig, info, context);
	if (!is_our_fault)
		act(&relay->hosts, sig, info, context);
}

#define EACH_RELAY(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define DEFINE_RELAY(n) \
	static void relay_##n(int sig, siginfo_t *info, void *context) { run_relay(n, sig, info, context); }
#define LIST_RELAY(n) relay_##n,

EACH_RELAY(DEFINE_RELAY)
static handler *const relay_handlers[RELAYS] = {EACH_RELAY(LIST_RELAY)};

/* The kernel fills in only the first word of a mask. */
static bool same_action(const struct sigaction *a, const struct sigaction *b) {
	return a->sa_handler == b->sa_handler && a->sa_flags == b->sa_flags && memcmp(&a->sa_mask, &b->sa_mask, NSIG / 8) == 0;
}

/* relay_for returns the handler of a relay to the host's action, or NULL if there can be no more. */
static handler *relay_for(struct shared *s, const struct sigaction *hosts) {
	for (int i = 0; i < s->relay_count; i++)
		if (s->relays[i].runtimes == s->runtimes && same_action(&s->relays[i].hosts, hosts))
			return relay_handlers[i];
	if (s->relay_count == RELAYS)
		return NULL;
	s->relays[s->relay_count] = (struct relay){s->runtimes, *hosts};
	return relay_handlers[s->relay_count++];
}

/* leads_to_runtime is false for an older handler of the library's, which a host has saved and put back. */
static bool leads_to_runtime(const struct shared *s, handler *h) {
	for (int i = 0; i < s->relay_count; i++)
		if (h == relay_handlers[i])
			return s->relays[i].runtimes == s->runtimes;
	return h == s->runtimes;
}

/* replace leaves an action that another thread has set since present was read. */
static void replace(int sig, const struct sigaction *present, const struct sigaction *wanted) {
	struct sigaction replaced;
	if (sigaction(sig, wanted, &replaced) == 0 && !same_action(&replaced, present))
		sigaction(sig, &replaced, NULL);
}

enum { RUNTIME_FLAGS = SA_SIGINFO | SA_ONSTACK | SA_RESTART };

static void install(int sig, const struct sigaction *present, handler *h) {
	struct sigaction wanted = {.sa_sigaction = h, .sa_flags = RUNTIME_FLAGS};
	sigfillset(&wanted.sa_mask);
	replace(sig, present, &wanted);
}

/* adopt_shared returns false if the signal has no more relays. */
static bool adopt_shared(struct shared *s, int sig, const struct sigaction *present) {
	handler *h = present->sa_sigaction;
	if (s->runtimes == NULL && !has_handler(present))
		return true;
	if (h != gos_handler && h != s->runtimes && goIsGoCode((uintptr_t)h))
		s->runtimes = h;
	if (!has_handler(present) || !leads_to_runtime(s, h))
		h = relay_for(s, present);
	if (h == NULL)
		return false;
	/* A host that puts a handler back with signal() loses its flags. */
	if (h != present->sa_sigaction || (present->sa_flags & RUNTIME_FLAGS) != RUNTIME_FLAGS)
		install(sig, present, h);
	return true;
}

static bool adopt(int sig) {
	struct sigaction present;
	if (sigaction(sig, NULL, &present) != 0)
		return true; /* The C library keeps a few for itself. */
	if (shared_for(sig) != NULL)
		return adopt_shared(shared_for(sig), sig, &present);
	/* Neither a goroutine's stack nor a guest's has room for a handler. */
	if (has_handler(&present) && !(present.sa_flags & SA_ONSTACK)) {
		struct sigaction wanted = present;
		wanted.sa_flags |= SA_ONSTACK;
		replace(sig, &present, &wanted);
	}
	return true;
}

pith_error *adopt_signals(void) {
	int failed = 0;
	pthread_mutex_lock(&lock);
	for (int sig = 1; sig < NSIG; sig++)
		if (!adopt(sig))
			failed = sig;
	pthread_mutex_unlock(&lock);
	if (failed == 0)
		return NULL;
	return errorf(PITH_ERROR_LIMIT, PITH_TRAP_NONE, "signal %d has had more than %d different actions", failed, RELAYS);
}

void note_runtimes_handlers(void) {
	pthread_mutex_lock(&lock);
	for (int i = 0; i < SHARED_SIGNALS; i++)
		adopt(shared_signals[i]);
	pthread_mutex_unlock(&lock);
}

bool sigio_is_the_hosts(void) {
	struct sigaction present;
	sigset_t blocked;
	sigaction(SIGIO, NULL, &present);
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	return sigismember(&blocked, SIGIO) || (present.sa_handler != SIG_DFL && present.sa_sigaction != gos_handler);
}

/*
 * Go's own constructor runs between these two: the first has a priority, and the Makefile links the second
 * after Go's. It installs Go's handlers, and starts the thread whose mask all of Go's threads inherit. With
 * signals blocked there, the host's go to the host's threads, and so sigwait and signalfd work.
 *
 * Go then initialises its packages on that thread, where it may preempt them with SIGURG. Loading waits
 * for that to end, or a handler that main() sets at once could run on a goroutine's stack.
 */
static sem_t go_is_ready;
static sigset_t mask_at_load;
static struct sigaction actions_at_load[SHARED_SIGNALS];

__attribute__((constructor(101))) static void before_go(void) {
	sem_init(&go_is_ready, 0, 0);
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask_at_load);
	for (int i = 0; i < SHARED_SIGNALS; i++)
		sigaction(shared_signals[i], NULL, &actions_at_load[i]);
}

__attribute__((constructor)) static void after_go(void) {
	for (int i = 0; i < SHARED_SIGNALS; i++) {
		struct sigaction present;
		sigaction(shared_signals[i], NULL, &present);
		if (present.sa_handler != actions_at_load[i].sa_handler)
			gos_handler = shared[i].runtimes = present.sa_sigaction;
		if (has_handler(&actions_at_load[i]))
			install(shared_signals[i], &present, relay_for(&shared[i], &actions_at_load[i]));
	}
	/* In a Go program, such as this package's test, Go has yet to start. */
	while (gos_handler != NULL && sem_wait(&go_is_ready) != 0)
		continue;
	pthread_sigmask(SIG_SETMASK, &mask_at_load, NULL);
}

void note_go_is_ready(void) { sem_post(&go_is_ready); }
