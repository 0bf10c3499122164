#include "check.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE}, others[] = {SIGUSR1, SIGURG, SIGIO, SIGPIPE, SIGPROF, SIGQUIT};
#define EACH(sig, list) for (size_t i = 0, sig; i < sizeof list / sizeof *list && (sig = list[i]); i++)

static volatile sig_atomic_t counts[NSIG];
static sigjmp_buf recovery;
static volatile sig_atomic_t expects_fault;

static void count(int sig) { __atomic_add_fetch(&counts[sig], 1, __ATOMIC_SEQ_CST); }

/* Like a crash reporter, it passes nothing on. */
static void recover(int sig) {
	if (!expects_fault)
		_exit(100 + sig);
	expects_fault = false;
	siglongjmp(recovery, sig);
}

static void set_handlers(void) {
	EACH(sig, faults) signal(sig, recover);
	EACH(sig, others) sigaction(sig, &(struct sigaction){.sa_handler = count, .sa_flags = sig == SIGURG ? SA_ONSTACK : 0}, NULL);
}

static void fault(void) { *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1; }

static void check_own_faults(void) {
	expects_fault = true;
	if (sigsetjmp(recovery, 1) == 0)
		fault();
	CHECK(!expects_fault);
	EACH(sig, faults) {
		static volatile int raised;
		raised = sig;
		expects_fault = true;
		if (sigsetjmp(recovery, 1) == 0)
			raise(raised);
		CHECK(!expects_fault);
	}
}

static pith_error *fault_in_host(pith_instance *caller, void *data, const pith_value *args, pith_value *results) {
	check_own_faults();
	return NULL;
}

static void check_guests_faults(pith_instance *instance) {
	TRAPS(run(instance, "outside"), PITH_TRAP_MEMORY_BOUNDS, "");
	TRAPS(run(instance, "unreachable"), PITH_TRAP_UNREACHABLE, "");
	TRAPS(run(instance, "by_zero"), PITH_TRAP_DIVIDE_BY_ZERO, "");
}

/* check_handlers checks that the host and the guest each get what is theirs, and closes the instance. */
static void check_handlers(pith_instance *instance) {
	check_guests_faults(instance);
	check_own_faults();
	OK(visit(instance, 0, 0, NULL));
	check_guests_faults(instance);

	struct background *call = begin(instance);
	EACH(sig, others) {
		struct sigaction action;
		CHECK(sigaction(sig, NULL, &action) == 0 && (action.sa_flags & SA_ONSTACK));
		int before = counts[sig];
		CHECK(raise(sig) == 0 && counts[sig] > before);
		/* Go takes a SIGPIPE in its own code for a failed write of its own. */
		for (int i = 0; i < 5 && sig != SIGPIPE; i++) {
			before = counts[sig];
			for (pthread_kill(call->thread, sig); counts[sig] == before;)
				usleep(100);
		}
	}
	collect();
	OK(pith_instance_interrupt(instance));
	TRAPS(end(call), PITH_TRAP_INTERRUPTED, "");
	pith_instance_close(instance);
}

static void before_libraries(int argc, char **argv, char **env) {
	if (argc > 1 && strcmp(argv[1], "handlers_from_before_loading") == 0)
		set_handlers();
}

__attribute__((section(".preinit_array"), used)) static void (*preinit)(int, char **, char **) = before_libraries;

TEST(handlers_from_before_loading) { check_handlers(new_guest(fault_in_host, NULL)); }

TEST(handlers_from_after_loading) {
	set_handlers();
	check_handlers(new_guest(fault_in_host, NULL));
}

TEST(handlers_from_between_instances) {
	pith_instance_close(new_guest(NULL, NULL));
	set_handlers();
	check_handlers(new_guest(fault_in_host, NULL));
}

TEST(handlers_from_after_the_last_instance) {
	pith_instance *instance = new_guest(fault_in_host, NULL);
	for (int i = 0; i < 100; i++) {
		set_handlers();
		OK(pith_adopt_signals());
	}
	check_handlers(instance);
}

static struct sigaction replaced;
static volatile sig_atomic_t passed_on;

static void pass_on(int sig, siginfo_t *info, void *context) {
	passed_on++;
	replaced.sa_sigaction(sig, info, context);
}

TEST(a_handler_may_call_the_one_it_replaced_and_put_it_back) {
	set_handlers();
	pith_instance *instance = new_guest(fault_in_host, NULL);
	sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO}, &replaced);
	OK(pith_adopt_signals());
	check_guests_faults(instance);
	CHECK(passed_on == 0);
	check_own_faults();
	CHECK(passed_on == 2);
	sigaction(SIGSEGV, &replaced, NULL);
	check_handlers(instance);
	CHECK(passed_on == 2);
}

TEST(blocked_signals_wait_for_the_host) {
	static const int waited[] = {SIGTERM, SIGIO};
	sigset_t set;
	sigemptyset(&set);
	EACH(sig, waited) sigaddset(&set, sig);
	sigset_t before;
	pthread_sigmask(SIG_BLOCK, &set, &before);
	CHECK(!sigismember(&before, SIGTERM));
	pith_instance *instance = new_guest(NULL, NULL);
	EACH(sig, waited) {
		kill(getpid(), sig);
		collect();
		CHECK(sigtimedwait(&set, NULL, &(struct timespec){0}) == (int)sig);
	}
	pith_instance_close(instance);
}

static void check_that_a_fault_kills(void) {
	int status;
	if (fork() == 0) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){0});
		fault();
		_exit(0);
	}
	CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

TEST(a_fault_that_the_host_does_not_handle_ends_it) {
	pith_instance *instance = new_guest(NULL, NULL);
	const struct sigaction actions[] = {{.sa_handler = SIG_DFL}, {.sa_handler = SIG_IGN}, {.sa_handler = count, .sa_flags = SA_RESETHAND}};
	for (int i = 0; i < 3; i++) {
		sigaction(SIGSEGV, &actions[i], NULL);
		OK(pith_adopt_signals());
		check_guests_faults(instance);
		check_that_a_fault_kills();
	}
	pith_instance_close(instance);
}
