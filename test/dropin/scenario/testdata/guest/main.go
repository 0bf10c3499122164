// Guest does what its arguments say, and prints the results.
package main

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"time"
)

func main() {
	for _, command := range os.Args[1:] {
		words := strings.Fields(command)
		fmt.Printf("%s: %v\n", command, do(words[0], append(words[1:], "", "")))
	}
}

func do(verb string, args []string) any {
	switch verb {
	case "env":
		return os.Environ()
	case "stdin":
		data, _ := io.ReadAll(os.Stdin)
		return string(data)
	case "sleep":
		start := time.Now()
		time.Sleep(2 * time.Second)
		return time.Since(start) >= 2*time.Second
	case "year":
		return time.Now().UTC().Year()
	case "read":
		data, err := os.ReadFile(args[0])
		return fmt.Sprint(string(data), err == nil)
	case "write":
		return os.WriteFile(args[0], []byte(args[1]), 0o666) == nil
	case "append":
		f, _ := os.OpenFile(args[0], os.O_WRONLY|os.O_APPEND, 0)
		defer f.Close()
		_, err := f.WriteString(args[1])
		return err == nil
	case "mkdir":
		return os.Mkdir(args[0], 0o777) == nil
	case "move":
		return os.Rename(args[0], args[1]) == nil
	case "remove":
		return os.Remove(args[0]) == nil
	case "walk":
		var names []string
		fs.WalkDir(os.DirFS(args[0]), ".", func(name string, _ fs.DirEntry, _ error) error {
			names = append(names, name)
			return nil
		})
		return names
	case "listener":
		syscall.SetNonblock(3, true)
		_, err := net.FileListener(os.NewFile(3, ""))
		return err == nil
	}
	return nil
}
