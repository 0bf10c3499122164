// Bench measures Pith beside Wasmtime, wazero and wazy on a corpus of real programs, and prints
// Markdown tables. README.md gives the method. It runs on linux/amd64.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
)

func main() {
	var err error
	if job := os.Getenv(jobVariable); job != "" {
		err = runChild(job)
	} else {
		err = run(os.Args[1:], os.Stdout, os.Stderr)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run prints the tables that args ask for to out, and its progress to log.
func run(args []string, out, log io.Writer) error {
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	engineList := flags.String("engines", joinNames(engineKinds), "the engines to measure")
	measureList := flags.String("measure", joinNames(measurements), "the measurements to take")
	programList := flags.String("programs", "", "the programs to use (default: the nine of the corpus, and gofmt for the mean of Go's modules)")
	shapeList := flags.String("shapes", joinNames(scaleShapes), "the shapes of module that scale compiles")
	runs := flags.Int("runs", 5, "how many runs to take the minimum of")
	control := flags.Bool("control", true, "measure the baseline engine twice, to show the noise")
	together := flags.Bool("together", false, "run the contenders at once on one core, and take the mean CPU time")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 || *runs < 1 {
		return errors.New("usage: bench [-engines LIST] [-programs LIST] [-measure LIST] [-shapes LIST] [-runs N] [-control=false] [-together]")
	}
	kinds, err := choose("engine", engineKinds, *engineList)
	if err != nil {
		return err
	}
	chosen, err := choose("measurement", measurements, *measureList)
	if err != nil {
		return err
	}
	programs, err := loadCorpus(*programList, log)
	if err != nil {
		return err
	}
	s, err := newSession(kinds, programs, *runs, *control, log)
	if err != nil {
		return err
	}
	defer s.close()
	s.together = *together
	if s.shapes, err = choose("shape", scaleShapes, *shapeList); err != nil {
		return err
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	go func() {
		<-interrupted
		s.close() // it holds hundreds of megabytes
		os.Exit(1)
	}()

	fmt.Fprintln(out, s.describe())
	for _, m := range chosen {
		for _, t := range m.take(s) {
			fmt.Fprintf(out, "\n%s", t.markdown())
		}
	}
	return s.failure()
}

func joinNames[T fmt.Stringer](list []T) string {
	names := make([]string, len(list))
	for i, item := range list {
		names[i] = item.String()
	}
	return strings.Join(names, ",")
}

// choose returns the items of all that a comma-separated list names, in the order of all.
func choose[T fmt.Stringer](what string, all []T, list string) ([]T, error) {
	names := strings.Split(list, ",")
	for _, name := range names {
		if !slices.ContainsFunc(all, func(item T) bool { return item.String() == name }) {
			return nil, fmt.Errorf("there is no %s %q: choose from %s", what, name, joinNames(all))
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool {
		return !slices.Contains(names, item.String())
	}), nil
}
