package components

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/setup"
)

var stress = flag.Duration("stress", 4*time.Second, "how long pith serve is kept busy")

func TestMain(m *testing.M) { setup.Main(m) }

// A server is a process of pith serve, with testdata/handler.wat.
type server struct {
	*exec.Cmd
	url string
	// logged is closed when its standard error is. Then traps and timeouts count those that it has told of.
	logged          chan struct{}
	traps, timeouts int64
}

func startServer(t *testing.T) *server {
	path := testenv.WriteFile(t, t.TempDir(), "handler.wasm", must(wat.Assemble(string(must(os.ReadFile("testdata/handler.wat"))))))
	s := &server{logged: make(chan struct{})}
	s.Cmd = exec.CommandContext(t.Context(), setup.Command(), "serve", "--no-cache", "--addr", "127.0.0.1:0", "--timeout", "3s", path)
	log := bufio.NewScanner(must(s.StderrPipe()))
	if err := s.Start(); err != nil {
		t.Fatal(err)
	}
	log.Scan()
	_, s.url, _ = strings.Cut(log.Text(), " at ")
	go func() {
		defer close(s.logged)
		for log.Scan() {
			if strings.HasPrefix(log.Text(), "  #0 crash ") {
				s.traps++
			} else if strings.HasPrefix(log.Text(), "  #0 spin ") {
				s.timeouts++
			}
		}
	}()
	return s
}

// residentKB leaves out the pages of files.
func (s *server) residentKB() (kB int) {
	_, line, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Pid)))), "RssAnon:")
	must(fmt.Sscan(line, &kB))
	return kB
}

// A load counts the requests of all connections.
type load struct{ hellos, traps, spins atomic.Int64 }

// keepAsking uses one connection. One request in fifty traps, and the first connection's others spin.
func (l *load) keepAsking(t *testing.T, url string, connection int, until time.Time) {
	client := &http.Client{Transport: new(http.Transport)}
	defer client.CloseIdleConnections()
	for n := 0; time.Now().Before(until); n++ {
		path, want, count := fmt.Sprintf("%d/%d", connection, n), "500 Internal Server Error\n", &l.hellos
		switch {
		case (n+connection)%50 == 49:
			path, count = "trap", &l.traps
		case connection == 0:
			path, count = "spin", &l.spins
		default:
			want = "200 hello /" + path
		}
		response, err := client.Post(url+path, "", nil) // A GET that failed would be repeated.
		if err != nil {
			t.Error(err)
			return
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		if got := fmt.Sprintf("%d %s", response.StatusCode, body); got != want || err != nil {
			t.Errorf("/%s gives %q, %v", path, got, err)
			return
		}
		count.Add(1)
	}
}

func TestABusyServerGivesNoWrongReply(t *testing.T) {
	testenv.NeedRuntime(t)
	testenv.Slow(t)
	const connections, samples = 64, 100
	s := startServer(t)
	var l load
	var asking sync.WaitGroup
	until := time.Now().Add(*stress)
	for i := range connections {
		asking.Go(func() { l.keepAsking(t, s.url, i, until) })
	}
	var resident []int
	for range samples {
		time.Sleep(*stress / samples)
		resident = append(resident, s.residentKB())
	}
	asking.Wait()
	if err := s.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	<-s.logged
	if err := s.Wait(); err != nil {
		t.Error(err)
	}

	early, late := slices.Max(resident[:samples/2]), slices.Max(resident[samples/2:])
	t.Logf("%d replies, %d traps and %d spins; at most %d kB in the first half, and %d kB in the second",
		l.hellos.Load(), l.traps.Load(), l.spins.Load(), early, late)
	if s.traps != l.traps.Load() || s.timeouts != l.spins.Load() || s.timeouts == 0 {
		t.Errorf("the log has %d traps and %d spins", s.traps, s.timeouts)
	}
	const slackKB = 16 << 10 // for the moments at which Go collects
	if late > early+slackKB {
		t.Error("its memory grows")
	}
}
