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

const timeout = 3 * time.Second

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
	s.Cmd = exec.CommandContext(t.Context(), setup.Command(), "serve", "--no-cache", "--addr", "127.0.0.1:0", "--timeout", timeout.String(), path)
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

// A load counts the requests of all connections. Those that are late do not spin, but a busy machine has made them time out.
type load struct{ hellos, traps, spins, late atomic.Int64 }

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
		start := time.Now()
		switch got := ask(client, url+path); {
		case path != "spin" && time.Since(start) >= timeout:
			l.late.Add(1)
		case got != want:
			t.Errorf("/%s gives %q", path, got)
			return
		default:
			count.Add(1)
		}
	}
}

func ask(client *http.Client, url string) string {
	response, err := client.Post(url, "", nil) // A GET that failed would be repeated.
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d %s", response.StatusCode, body)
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
	t.Logf("%d replies, %d traps, %d spins and %d that were late; at most %d kB in the first half, and %d kB in the second",
		l.hellos.Load(), l.traps.Load(), l.spins.Load(), l.late.Load(), early, late)
	if l.hellos.Load() == 0 || s.traps < l.traps.Load() || s.traps > l.traps.Load()+l.late.Load() || s.timeouts > l.spins.Load() || s.timeouts == 0 {
		t.Errorf("the log has %d traps and %d spins", s.traps, s.timeouts)
	}
	const slackKB = 16 << 10 // for the moments at which Go collects
	if late > early+slackKB {
		t.Error("its memory grows")
	}
}
