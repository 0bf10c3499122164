// Dropin runs one workload of a library that uses wazero. The benchmark builds it twice, once with the stand-in.
//
//	dropin NAME
//
// It prints the CPU seconds of the first round, which compiles, and of the rounds after it, and then a digest of their results.
package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"os"
	"syscall"
	"time"
)

// A workload's round does a piece of work of some size, and writes what came of it.
type workload struct {
	round       func(out *meter, size int) error
	small, full int
}

// A meter takes a round's results, and knows when it began.
type meter struct {
	io.Writer
	start time.Duration
}

// restart leaves out the time that making the input has taken.
func (m *meter) restart() { m.start = cpuTime() }

var workloads = map[string]workload{
	"sqlite":  {sqliteRound, 10, 100_000},
	"pdfium":  {pdfiumRound, 1, 30},
	"webp":    {webpRound, 16, 1024},
	"avif":    {avifRound, 16, 1024},
	"re2":     {re2Round, 10, 40_000},
	"pgquery": {pgqueryRound, 1, 5000},
}

func main() {
	log.SetFlags(0)
	w, ok := workloads[os.Args[len(os.Args)-1]]
	if !ok {
		log.Fatal("usage: dropin NAME")
	}
	digest := sha256.New()
	for _, size := range []int{w.small, w.full} {
		m := &meter{digest, cpuTime()}
		if err := w.round(m, size); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%f ", (cpuTime() - m.start).Seconds())
	}
	fmt.Printf("%x\n", digest.Sum(nil))
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
