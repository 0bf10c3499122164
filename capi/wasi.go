package main

// #include "bridge.h"
import "C"

import (
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pithwasm/pith/wasi"
)

// newSystem opens what the options name. The instance owns all of it.
func (inst *instance) newSystem(options *C.pith_wasi_options) (*wasi.System, error) {
	config := wasi.Config{
		Args: stringList(options.args), Env: stringList(options.env), MaxDescriptors: int(min(options.max_descriptors, math.MaxInt32)),
	}
	for _, m := range unsafe.Slice(options.mounts, options.mount_count) {
		if m.guest_path == nil || m.host_path == nil {
			return nil, errorf(C.PITH_ERROR_ARGUMENT, "a path of a pith_mount is NULL")
		}
		if err := checkFlags(m.flags, C.PITH_MOUNT_READ_ONLY, "pith_mount"); err != nil {
			return nil, err
		}
		config.Mounts = append(config.Mounts, wasi.Mount{
			Path: C.GoString(m.guest_path), Dir: C.GoString(m.host_path), ReadOnly: m.flags&C.PITH_MOUNT_READ_ONLY != 0,
		})
	}
	if options.stdio != nil {
		if err := inst.openStreams(&config, unsafe.Slice(options.stdio, 3)); err != nil {
			return nil, err
		}
	}
	system, err := wasi.New(config)
	if err != nil {
		return nil, err
	}
	return system, inst.own(system)
}

func stringList(p **C.char) (list []string) {
	for ; p != nil && *p != nil; p = (**C.char)(unsafe.Add(unsafe.Pointer(p), unsafe.Sizeof(p))) {
		list = append(list, C.GoString(*p))
	}
	return list
}

func (inst *instance) openStreams(config *wasi.Config, descriptors []C.int) error {
	for i, fd := range descriptors {
		if fd == -1 {
			continue
		}
		// The duplicate is above 2, since Go ends the process for a broken pipe on 1 or 2.
		duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
		if err != nil {
			return errorf(C.PITH_ERROR_ARGUMENT, "stdio[%d] is descriptor %d: %v", i, fd, err)
		}
		file := os.NewFile(uintptr(duplicate), "stdio")
		if err := inst.own(file); err != nil {
			return err
		}
		switch i {
		case unix.Stdin:
			config.Stdin = file
		case unix.Stdout:
			config.Stdout = file
		case unix.Stderr:
			config.Stderr = file
		}
	}
	return nil
}

//export goInstanceStart
func goInstanceStart(h handle) *C.pith_error {
	return withInstance(h, func(inst *instance) error {
		guest := inst.guest.Load()
		if guest.Func("_start") == nil {
			return noFunction("_start")
		}
		ctx, cancel := inst.callContext()
		defer cancel()
		return wasi.Start(ctx, guest)
	})
}
