#include "check.h"

#include <dirent.h>
#include <sys/stat.h>

#define WASI(...) (&(pith_wasi_options){.size = sizeof(pith_wasi_options), __VA_ARGS__})
#define LIST(...) ((const char *[]){__VA_ARGS__, NULL})

static pith_instance *new_command(const pith_wasi_options *wasi) {
	pith_instance *instance;
	OK(instantiate("command.pith", NULL, OPTIONS(.wasi = wasi), &instance));
	return instance;
}

TEST(a_command_has_arguments_streams_and_an_exit_code) {
	int in[2], out[2];
	CHECK(pipe(in) == 0 && pipe(out) == 0 && write(in[1], "typed", 5) == 5);
	pith_instance *instance = new_command(WASI(.args = LIST("app", "x", "y"), .env = LIST("A=b"), .stdio = (int[]){in[0], out[1], -1}));
	CHECK(close(out[1]) == 0);
	pith_error *error = pith_instance_start(instance);
	CHECK(pith_error_exit_code(error) == 2);
	FAILS(error, PITH_ERROR_EXIT, "");
	pith_instance_close(instance);

	static const char want[] = "app\0x\0y\0A=b\0typed";
	char got[100];
	CHECK(read(out[0], got, sizeof got) == sizeof want - 1 && memcmp(got, want, sizeof want - 1) == 0);
	CHECK(read(out[0], got, sizeof got) == 0 && close(in[0]) == 0);

	instance = new_command(WASI(.args = LIST("app")));
	OK(pith_instance_start(instance));
	pith_instance_close(instance);
}

TEST(a_broken_pipe_is_the_guests_error) {
	int out[2];
	pith_value result;
	CHECK(pipe(out) == 0 && close(out[0]) == 0 && dup2(out[1], 1) == 1);
	pith_instance *instance = new_command(WASI(.stdio = (int[]){-1, 1, -1}));
	OK(pith_memory_write(instance, 4, "\1", 1));
	OK(pith_instance_call(instance, "print", NULL, 0, &result, 1));
	CHECK(result.of.i32 == 64);
	pith_instance_close(instance);
}

TEST(a_guest_that_waits_for_input_times_out) {
	int in[2];
	CHECK(pipe(in) == 0);
	pith_instance *instance = new_command(WASI(.stdio = (int[]){in[0], -1, -1}));
	OK(pith_instance_set_timeout(instance, 50000000));
	TRAPS(pith_instance_start(instance), PITH_TRAP_TIMEOUT, "timed out");
	pith_instance_close(instance);
}

TEST(a_mount_may_be_read_only) {
	char dir[] = "mount-XXXXXX", made[100];
	struct stat info;
	CHECK(mkdtemp(dir) != NULL);
	snprintf(made, sizeof made, "%s/made", dir);
	pith_mount mounts[] = {{"/a", dir, PITH_MOUNT_READ_ONLY}, {"/b", dir, 0}};
	pith_instance *instance = new_command(WASI(.mounts = mounts, .mount_count = 2));
	CHECK(apply(instance, "mkdir", 3) != 0 && stat(made, &info) != 0);
	CHECK(apply(instance, "mkdir", 4) == 0 && stat(made, &info) == 0);
	pith_instance_close(instance);
}

static int count_descriptors(void) {
	DIR *dir = opendir("/proc/self/fd");
	int count = 0;
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

static pith_error *try_wasi(const pith_wasi_options *wasi) {
	pith_instance *instance;
	pith_error *error = instantiate("command.pith", NULL, OPTIONS(.wasi = wasi), &instance);
	pith_instance_close(instance);
	return error;
}

TEST(bad_wasi_options_are_refused_and_leave_nothing_open) {
	const int stdio[] = {0, 1, 2};
	OK(try_wasi(WASI(.stdio = stdio, .mounts = &(pith_mount){"/", ".", 0}, .mount_count = 1)));
	int before = count_descriptors();
	OK(try_wasi(WASI(.stdio = stdio, .mounts = &(pith_mount){"/", ".", 0}, .mount_count = 1)));
	FAILS(try_wasi(NULL), PITH_ERROR_LINK, "wasi_snapshot_preview1");
	FAILS(try_wasi(&(pith_wasi_options){0}), PITH_ERROR_ARGUMENT, "pith_wasi_options");
	FAILS(try_wasi(WASI(.stdio = (int[]){0, 1, 999})), PITH_ERROR_ARGUMENT, "stdio[2]");
	FAILS(try_wasi(WASI(.stdio = stdio, .env = LIST("A"))), PITH_ERROR_OTHER, "NAME=value");
	FAILS(try_wasi(WASI(.mount_count = 1)), PITH_ERROR_ARGUMENT, "mounts is NULL");
	FAILS(try_wasi(WASI(.mounts = &(pith_mount){"/", NULL, 0}, .mount_count = 1)), PITH_ERROR_ARGUMENT, "NULL");
	FAILS(try_wasi(WASI(.mounts = &(pith_mount){"/", ".", 2}, .mount_count = 1)), PITH_ERROR_UNSUPPORTED, "flags");
	FAILS(try_wasi(WASI(.stdio = stdio, .mounts = &(pith_mount){"/", "missing", 0}, .mount_count = 1)), PITH_ERROR_OTHER, "missing");
	CHECK(count_descriptors() == before);
}
