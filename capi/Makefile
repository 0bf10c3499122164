# Builds libpith in OUT, laid out as it is installed. docs/c.md explains the variables.
OUT ?= ../bin/capi
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

# The number changes only if a program that was linked with an earlier library would break.
SONAME := libpith.so.1
VERSION := $(shell sed -n 's/^const Version = "\(.*\)"/\1/p' ../internal/build/identity.go)

# The C compiler decides the processor.
GOARCH := $(if $(filter aarch64%,$(shell $(CC) -dumpmachine)),arm64,amd64)
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

# Packing saves half a megabyte of relocations. It needs glibc 2.36, and binutils 2.38, or 2.43 for arm64.
PACK := -Wl,-z,pack-relative-relocs
PACK_IF_POSSIBLE = $(shell echo '_Static_assert(__GLIBC_PREREQ(2, 36), "");' | \
	$(CC) -include features.h -shared -Wl,--fatal-warnings $(PACK) -o /dev/null -xc - 2>/dev/null && echo $(PACK))

# $(call pkgconfig,PREFIX,LIBDIR)
pkgconfig = sed -e 's|@PREFIX@|$1|' -e 's|@LIBDIR@|$2|' -e 's|@VERSION@|$(VERSION)|' pith.pc.in

.PHONY: build install

# Both libraries are made from one object, in which only pith_* is global. Go's part comes first in it, as signals.c needs.
# Go's code keeps a section of its own: it has no mapping symbols, and ld for arm64 reads past the end of a section that gets them late.
build:
	mkdir -p "$(OUT)/include" "$(OUT)/lib/pkgconfig"
	CGO_ENABLED=1 GOOS=linux GOARCH=$(GOARCH) CC="$(CC)" go build -buildmode=c-archive -trimpath -buildvcs=false \
		-tags netgo,osusergo -ldflags='-w -funcalign=16' -o "$(OUT)/go.a" .
	$(CC) -r -nostdlib -o "$(OUT)/pith.o" -Wl,-d,--unique=.text,--whole-archive "$(OUT)/go.a"
	$(OBJCOPY) --strip-debug --wildcard --keep-global-symbol='pith_*' "$(OUT)/pith.o"
	rm -f "$(OUT)/lib/libpith.a"
	$(AR) crsD "$(OUT)/lib/libpith.a" "$(OUT)/pith.o"
	$(CC) -shared -s -pthread -o "$(OUT)/lib/$(SONAME)" "$(OUT)/pith.o" \
		-Wl,-soname,$(SONAME),--gc-sections,-z,defs,-z,nodelete,-z,relro,-z,now $(PACK_IF_POSSIBLE) $(LDFLAGS)
	ln -sf $(SONAME) "$(OUT)/lib/libpith.so"
	cp pith.h "$(OUT)/include"
	$(call pkgconfig,$${pcfiledir}/../..,$${prefix}/lib) >"$(OUT)/lib/pkgconfig/pith.pc"
	rm -f "$(OUT)/go.a" "$(OUT)/go.h" "$(OUT)/pith.o"

# It only copies, so that root needs no Go.
install:
	@test -e "$(OUT)/lib/$(SONAME)" || { echo "there is nothing to install: run make capi first" >&2; exit 1; }
	install -d "$(DESTDIR)$(PREFIX)/include" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -m 644 "$(OUT)/include/pith.h" "$(DESTDIR)$(PREFIX)/include"
	install -m 644 "$(OUT)/lib/libpith.a" "$(OUT)/lib/$(SONAME)" "$(DESTDIR)$(LIBDIR)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libpith.so"
	$(call pkgconfig,$(PREFIX),$(LIBDIR)) >"$(DESTDIR)$(LIBDIR)/pkgconfig/pith.pc"
