package main

// #include "bridge.h"
import "C"

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/signal"
	"syscall"
	"unsafe"

	"github.com/pithwasm/pith"
)

//export goImageOpen
func goImageOpen(path *C.const_char, options *C.pith_image_options, out *handle) (failure *C.pith_error) {
	defer finish(&failure)
	return toC(newImage(options, out, func(opts *pith.OpenOptions) (*pith.Image, error) {
		return openFile(C.GoString(path), opts)
	}))
}

// sigio is never read. Open would ask for the signal a little later, when it might take a handler that the host has installed since.
var sigio = make(chan os.Signal, 1)

// openFile maps an image, unless that would take SIGIO from the host.
func openFile(path string, opts *pith.OpenOptions) (*pith.Image, error) {
	if !C.sigio_is_the_hosts() {
		signal.Notify(sigio, syscall.SIGIO)
		return pith.Open(path, opts)
	}
	// Reading a pipe or a device might never end.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	contents, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	img, err := pith.Load(contents, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return img, nil
}

//export goImageLoad
func goImageLoad(start unsafe.Pointer, size C.size_t, options *C.pith_image_options, out *handle) (failure *C.pith_error) {
	defer finish(&failure)
	return toC(newImage(options, out, func(opts *pith.OpenOptions) (*pith.Image, error) {
		if size > math.MaxUint32 {
			return nil, errorf(C.PITH_ERROR_ARGUMENT, "no image has %d bytes", size)
		}
		contents := unsafe.Slice((*byte)(start), size)
		if options.flags&C.PITH_IMAGE_BORROW == 0 {
			contents = bytes.Clone(contents)
		}
		return pith.Load(contents, opts)
	}))
}

func newImage(options *C.pith_image_options, out *handle, open func(*pith.OpenOptions) (*pith.Image, error)) error {
	if err := checkFlags(options.flags, C.PITH_IMAGE_SKIP_CHECKSUM|C.PITH_IMAGE_BORROW, "pith_image_options"); err != nil {
		return err
	}
	opts := &pith.OpenOptions{SkipChecksum: options.flags&C.PITH_IMAGE_SKIP_CHECKSUM != 0}
	if options.sha256 != nil {
		if opts.SHA256 = C.GoString(options.sha256); opts.SHA256 == "" {
			return errorf(C.PITH_ERROR_ARGUMENT, "sha256 is empty: give 64 hexadecimal digits, or NULL for no check")
		}
	}
	img, err := open(opts)
	if err != nil {
		return err
	}
	if *out, err = newHandle(img); err != nil {
		img.Close()
	}
	return err
}

func checkFlags(flags, known C.uint64_t, typeName string) error {
	if flags&^known != 0 {
		return errorf(C.PITH_ERROR_UNSUPPORTED, "the flags %#x of a %s need a later libpith", flags&^known, typeName)
	}
	return nil
}

//export goImageClose
func goImageClose(h handle) (failure *C.pith_error) {
	defer finish(&failure)
	if img, ok := release[pith.Image](h); ok {
		return toC(img.Close())
	}
	return nil
}
