// A C++ program that forks as a daemon does, and only then loads the library.
#include <dlfcn.h>
#include <pith.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

int main(int, char **argv) {
	if (fork() != 0) {
		int status;
		return wait(&status) < 0 || status != 0;
	}
	void *library = dlopen(argv[1], RTLD_NOW);
	if (library == nullptr) {
		std::puts(dlerror());
		return 1;
	}
	auto version = reinterpret_cast<decltype(&pith_version)>(dlsym(library, "pith_version"));
	std::puts(version());
	return dlclose(library);
}
