// Guest is an ordinary Go program for the tests to run. Its first argument says what to do. Built
// with -buildmode=c-shared it is a reactor instead.
package main

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"time"
)

var greeting = "hello, " + os.Getenv("NAME")

//go:wasmexport greet
func greet() { fmt.Println(greeting) }

func main() {
	switch os.Args[1] {
	case "shout":
		input := must(io.ReadAll(os.Stdin))
		time.Sleep(time.Millisecond)
		fmt.Printf("%s %q %s", greeting, os.Args[2:], strings.ToUpper(string(input)))
	case "copy":
		check(os.CopyFS("/out/copy", os.DirFS("/in")))
		check(os.Rename("/out/copy", "/out/done"))
		check(fs.WalkDir(os.DirFS("/out"), ".", func(path string, _ fs.DirEntry, err error) error {
			fmt.Println(path)
			return err
		}))
		fmt.Println(os.Remove("/in/a"))
	case "serve":
		serve()
	case "exit":
		os.Exit(42)
	}
}

// serve echoes the lines of many clients at once, until one says "quit".
func serve() {
	check(syscall.SetNonblock(3, true))
	l := must(net.FileListener(os.NewFile(3, "listener")))
	for {
		conn := must(l.Accept())
		go func() {
			for lines := bufio.NewScanner(conn); lines.Scan(); {
				if lines.Text() == "quit" {
					os.Exit(0)
				}
				must(fmt.Fprintln(conn, "echo", lines.Text()))
			}
		}()
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
