#include "check.h"

#include <fcntl.h>

#define IMAGE_OPTIONS(...) (&(pith_image_options){.size = sizeof(pith_image_options), __VA_ARGS__})

static char contents[1 << 20];

static size_t read_file(const char *path) {
	FILE *file = fopen(path, "r");
	CHECK(file != NULL);
	size_t size = fread(contents, 1, sizeof contents - 1, file);
	contents[size] = 0;
	fclose(file);
	return size;
}

/* check_and_close takes an image of command.wat. */
static void check_and_close(pith_image *image) {
	pith_instance *instance;
	char text[4];
	OK(pith_instance_new(image, NULL, OPTIONS(.wasi = &(pith_wasi_options){.size = sizeof(pith_wasi_options)}), &instance));
	pith_image_close(image);
	OK(pith_memory_read(instance, 32, text, 4));
	CHECK(memcmp(text, "made", 4) == 0 && apply(instance, "mkdir", 3) == 8);
	pith_instance_close(instance);
}

TEST(an_image_in_memory_is_copied_unless_borrowed) {
	pith_image *image;
	size_t size = read_file("command.pith");
	OK(pith_image_load(contents, size, IMAGE_OPTIONS(.flags = PITH_IMAGE_BORROW), &image));
	check_and_close(image);
	OK(pith_image_load(contents, size, NULL, &image));
	memset(contents, 0, size);
	check_and_close(image);
}

TEST(bad_images_are_refused) {
	pith_image *image = (pith_image *)1;
	FAILS(pith_image_open("missing.pith", NULL, &image), PITH_ERROR_OTHER, "missing.pith: no such file");
	CHECK(image == NULL);
	FAILS(pith_image_open("foreign.pith", NULL, &image), PITH_ERROR_UNSUPPORTED, "--target");
	FAILS(pith_image_load(NULL, 0, NULL, &image), PITH_ERROR_OTHER, "");
	size_t size = read_file("command.pith");
	FAILS(pith_image_load(contents, size - 1, NULL, &image), PITH_ERROR_OTHER, "");
	FAILS(pith_image_load(contents, SIZE_MAX, NULL, &image), PITH_ERROR_ARGUMENT, "no image has");
	*(char *)memmem(contents, size, "made", 4) ^= 1;
	FAILS(pith_image_load(contents, size, NULL, &image), PITH_ERROR_OTHER, "checksum");
	OK(pith_image_load(contents, size, IMAGE_OPTIONS(.flags = PITH_IMAGE_SKIP_CHECKSUM), &image));
	pith_image_close(image);
}

TEST(an_image_must_have_its_digest) {
	pith_image *image;
	char digest[65] = "";
	CHECK(read_file("command.sha256") == 64);
	memcpy(digest, contents, 64);
	OK(pith_image_open("command.pith", IMAGE_OPTIONS(.sha256 = digest), &image));
	check_and_close(image);
	FAILS(pith_image_open("guest.pith", IMAGE_OPTIONS(.sha256 = digest), &image), PITH_ERROR_OTHER, "SHA-256");
	FAILS(pith_image_load(contents, read_file("guest.pith"), IMAGE_OPTIONS(.sha256 = digest), &image), PITH_ERROR_OTHER, "SHA-256");
	FAILS(pith_image_open("guest.pith", IMAGE_OPTIONS(.sha256 = ""), &image), PITH_ERROR_ARGUMENT, "empty");
}

TEST(an_open_image_can_be_overwritten) {
	pith_image *image;
	char path[] = "copy-XXXXXX";
	int fd = mkstemp(path);
	ssize_t size = read_file("command.pith");
	CHECK(write(fd, contents, size) == size && close(fd) == 0);
	OK(pith_image_open(path, NULL, &image));
	CHECK(close(open(path, O_WRONLY | O_TRUNC)) == 0);
	check_and_close(image);
}

TEST(options_may_be_older_or_newer) {
	pith_image *image;
	pith_image_options older = {.size = offsetof(pith_image_options, sha256), .sha256 = "not read"};
	OK(pith_image_open("command.pith", &older, &image));
	pith_image_close(image);
	struct {
		pith_image_options known;
		uint64_t later;
	} newer = {.known.size = sizeof newer};
	OK(pith_image_open("command.pith", &newer.known, &image));
	pith_image_close(image);
	newer.later = 1;
	FAILS(pith_image_open("command.pith", &newer.known, &image), PITH_ERROR_UNSUPPORTED, "later libpith");
	FAILS(pith_image_open("command.pith", IMAGE_OPTIONS(.flags = 4), &image), PITH_ERROR_UNSUPPORTED, "flags 0x4");
	FAILS(pith_image_open("command.pith", &(pith_image_options){0}, &image), PITH_ERROR_ARGUMENT, "sizeof");
}
