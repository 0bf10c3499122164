//go:build ((linux || (darwin && !ios) || freebsd) && (amd64 || arm64)) || (windows && amd64)

package wasi_test

import (
	"context"
	"log"
	"os"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"
)

// hello is a command whose _start calls fd_write(1, 0, 1, 16), with an iovec for "hello\n" at 0.
var hello = []byte("\x00asm\x01\x00\x00\x00" +
	"\x01\x0c\x02\x60\x04\x7f\x7f\x7f\x7f\x01\x7f\x60\x00\x00" +
	"\x02\x23\x01\x16wasi_snapshot_preview1\x08fd_write\x00\x00" +
	"\x03\x02\x01\x01\x05\x03\x01\x00\x01\x07\x0a\x01\x06_start\x00\x01" +
	"\x0a\x0f\x01\x0d\x00\x41\x01\x41\x00\x41\x01\x41\x10\x10\x00\x1a\x0b" +
	"\x0b\x14\x01\x00\x41\x00\x0b\x0e\x08\x00\x00\x00\x06\x00\x00\x00hello\n")

func ExampleRun() {
	ctx := context.Background()
	img, err := pith.Compile(ctx, hello, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer img.Close()

	if err := wasi.Run(ctx, img, wasi.Config{Args: []string{"hello"}, Stdout: os.Stdout}); err != nil {
		log.Print(err)
	}
	// Output: hello
}
