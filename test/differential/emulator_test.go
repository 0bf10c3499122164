package differential

// Code for another processor runs in copies of this test that were built for it, without Wasmtime, and
// that run under qemu-user. They only run images. All else is many times quicker here.

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

var (
	target = flag.String("target", runtime.GOOS+"/"+runtime.GOARCH, "compile for this target, and emulate it if need be")
	serves = flag.Bool("serve", false, "run the jobs on standard input, in place of any test")
)

func isEmulated() bool { return path.Base(*target) != runtime.GOARCH }

func TestMain(m *testing.M) {
	if err := runMain(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// scratch is a folder that lasts as long as the process.
var scratch string

func runMain(m *testing.M) (err error) {
	flag.Parse()
	if scratch, err = os.MkdirTemp("", "differential"); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if *serves {
		return serve()
	}
	m.Run()
	for _, e := range idle.list {
		err = errors.Join(err, e.stop())
	}
	return err
}

// A job is one build of a program.
type job struct {
	Program       program
	Main, Support *files
	Stress        stress
}

type reply struct {
	Effects []effect
	Error   string
}

// files are an image and its debug file, if it has one.
type files struct{ Image, Debug []byte }

func (f *files) load() (*pith.Image, error) {
	img, err := pith.Load(f.Image, nil)
	if err != nil || f.Debug == nil {
		return img, err
	}
	path := filepath.Join(scratch, img.BuildID())
	defer os.Remove(path)
	if err = os.WriteFile(path, f.Debug, 0o666); err == nil {
		err = img.LoadDebugFile(path)
	}
	if err != nil {
		return nil, errors.Join(err, img.Close())
	}
	return img, nil
}

func serve() error {
	debug.SetGCPercent(gcPercent)
	jobs, replies := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var j job
		if err := jobs.Decode(&j); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		effects, err := j.run()
		r := reply{Effects: effects}
		if err != nil {
			r.Error = err.Error()
		}
		if err := replies.Encode(r); err != nil {
			return err
		}
	}
}

// Little stays alive, so at its usual pace Go's collector would run for every program.
const gcPercent = 1600

func (j job) run() ([]effect, error) {
	main, err := j.Main.load()
	if err != nil {
		return nil, err
	}
	defer main.Close()
	var support *pith.Image
	if j.Support != nil {
		if support, err = j.Support.load(); err != nil {
			return nil, err
		}
		defer support.Close()
	}
	return runInPith(context.Background(), j.Program, main, support, j.Stress)
}

// An emulator is a process that serves one job at a time, so that its death names a seed.
type emulator struct {
	cmd      *exec.Cmd
	stdin    io.Closer
	problems bytes.Buffer
	jobs     *gob.Encoder
	replies  *gob.Decoder
	served   int
}

// maxServed bounds the life of an emulator, since qemu-user never frees what it has taken for an address.
const maxServed = 2000

var idle struct {
	sync.Mutex
	list []*emulator
}

func emulate(j job) ([]effect, error) {
	e, err := takeEmulator()
	if err != nil {
		return nil, err
	}
	// Wrong code can keep a deadline from stopping it.
	defer time.AfterFunc(emulatedHang+hang, func() { _ = e.cmd.Process.Kill() }).Stop()
	var r reply
	if err = e.jobs.Encode(j); err == nil {
		err = e.replies.Decode(&r)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the emulator has ended: %w", err), e.stop())
	}
	err = e.release()
	if r.Error != "" {
		return nil, errors.New(r.Error)
	}
	return r.Effects, err
}

func (e *emulator) release() error {
	e.served++
	if e.served == maxServed {
		return e.stop()
	}
	idle.Lock()
	defer idle.Unlock()
	idle.list = append(idle.list, e)
	return nil
}

// server returns the path of this test, built for the one processor that is not this one.
var server = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(scratch, "server")
	cmd := exec.Command("go", "test", "-c", "-vet=off", "-o", binary)
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOARCH="+path.Base(*target))
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building for %s: %w\n%s", *target, err, output)
	}
	return binary, nil
})

func takeEmulator() (*emulator, error) {
	binary, err := server()
	if err != nil {
		return nil, err
	}
	idle.Lock()
	defer idle.Unlock()
	if last := len(idle.list) - 1; last >= 0 {
		e := idle.list[last]
		idle.list = idle.list[:last]
		return e, nil
	}
	e := &emulator{cmd: exec.Command(testenv.Emulator(path.Base(*target)), binary, "-serve")}
	e.cmd.Env, e.cmd.Stderr = append(e.cmd.Environ(), "TMPDIR="+scratch), &e.problems
	stdin, err := e.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := e.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	e.stdin, e.jobs, e.replies = stdin, gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	return e, e.cmd.Start()
}

func (e *emulator) stop() error {
	e.stdin.Close()
	if err := e.cmd.Wait(); err != nil {
		return fmt.Errorf("%w: %.2000s", err, &e.problems)
	}
	return nil
}
