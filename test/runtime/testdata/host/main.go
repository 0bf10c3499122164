// Host has a mishap of its own, before or after it has run a guest.
//
//	host MISHAP [IMAGE]
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/pithwasm/pith"
)

var null *int

var mishaps = map[string]func(){
	"nil": func() { fmt.Println(*null) },
	"recovered": func() {
		defer func() { fmt.Println("recovered:", recover()) }()
		fmt.Println(*null)
	},
	"notified": func() {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGQUIT)
		raise(syscall.SIGQUIT)
		fmt.Println("got", <-signals)
	},
	"quit":  func() { raise(syscall.SIGQUIT); time.Sleep(time.Minute) },
	"abort": func() { raise(syscall.SIGABRT); time.Sleep(time.Minute) },
	"term":  func() { raise(syscall.SIGTERM); time.Sleep(time.Minute) },
}

func raise(sig syscall.Signal) {
	if err := syscall.Kill(os.Getpid(), sig); err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) > 2 {
		if err := trapOnce(os.Args[2]); err != nil {
			log.Fatal(err)
		}
	}
	mishaps[os.Args[1]]()
}

func trapOnce(path string) error {
	img, err := pith.Open(path, nil)
	if err != nil {
		return err
	}
	_, err = img.Instantiate(context.Background(), nil)
	if trap, ok := errors.AsType[*pith.Trap](err); !ok || trap.Kind != pith.TrapMemoryBounds {
		return fmt.Errorf("the guest gave %w", err)
	}
	return nil
}
