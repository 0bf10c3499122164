package preview2_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/wasi"
	"github.com/pithwasm/pith/wasi/preview2"
)

func TestNothingIsGrantedByDefault(t *testing.T) {
	g := newGuest(t, preview2.Config{})
	g.gives("[]", "get-arguments")
	g.gives("[]", "get-environment")
	g.gives("[]", "get-directories")
	g.gives("{err {closed <nil>}}", "input-stream.blocking-read", g.call("get-stdin"), 1)
}

func TestTheProcess(t *testing.T) {
	var out strings.Builder
	g := newGuest(t, preview2.Config{Config: wasi.Config{
		Args: []string{"app", "é"}, Env: []string{"A=b=c"}, Stdin: strings.NewReader("input"), Stdout: &out,
		Now: func() time.Time { return time.Unix(5, 7) }, Random: strings.NewReader("abc\x01\x02\x00\x00\x00\x00\x00\x00"),
	}})
	g.gives("[app é]", "get-arguments")
	g.gives("[[A b=c]]", "get-environment")
	g.gives("map[nanoseconds:7 seconds:5]", "now")
	g.gives("[97 98 99]", "get-random-bytes", 3)
	g.gives("513", "get-random-u64")
	stdin, stdout := g.call("get-stdin"), g.call("get-stdout")
	g.gives("{ok 2}", "output-stream.blocking-splice", stdout, stdin, 2)
	g.write(stdout, g.readAll(stdin))
	g.gives("{ok 65536}", "output-stream.check-write", stdout)
	g.ok("output-stream.write-zeroes", stdout, 2)
	if out.String() != "input\x00\x00" {
		t.Errorf("the output is %q", &out)
	}
	_, err := g.try("exit-with-code", 7)
	if exit, ok := errors.AsType[*wasi.ExitError](err); !ok || exit.Code != 7 {
		t.Errorf("exiting gives %v", err)
	}
}

func TestWhatEndsAGuestsCall(t *testing.T) {
	g := newGuest(t, preview2.Config{})
	g.traps(nil, "where check-write allowed 0", "output-stream.write", g.call("get-stdout"), []byte{1})
	newGuest(t, preview2.Config{}).traps(nil, "polled nothing", "poll", list{})
	newGuest(t, preview2.Config{}).traps(pith.ErrLimit, "random bytes", "get-random-bytes", 1<<30)
	g = newGuest(t, preview2.Config{})
	g.traps(component.ErrABI, "of another resource", "pollable.block", g.call("get-stdin"))
}

func TestPolling(t *testing.T) {
	input, feed := io.Pipe()
	defer feed.Close()
	g := newGuest(t, preview2.Config{Config: wasi.Config{Stdin: input}})
	stdin := g.call("get-stdin")
	readable, never := g.call("input-stream.subscribe", stdin), g.call("subscribe-duration", uint64(1<<64-1))
	g.gives("{ok []}", "input-stream.read", stdin, 9)
	g.gives("[2]", "poll", list{readable, never, g.call("subscribe-duration", 1_000_000)})
	go fmt.Fprint(feed, "A")
	g.gives("[1]", "poll", list{never, readable})
	g.gives("{ok [65]}", "input-stream.read", stdin, 9)

	var cancel context.CancelFunc
	g.ctx, cancel = context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := g.try("input-stream.blocking-read", stdin, 1); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("waiting gives %v", err)
	}
}

func TestAHostsOwnSleepPassesTheTime(t *testing.T) {
	var slept time.Duration
	g := newGuest(t, preview2.Config{Config: wasi.Config{
		Monotonic: func() time.Duration { return 1 },
		Sleep:     func(_ context.Context, d time.Duration) error { slept += d; return nil },
	}})
	if g.call("pollable.block", g.call("subscribe-duration", uint64(time.Hour))); slept != time.Hour {
		t.Errorf("slept for %v", slept)
	}
}

func words(text string) []string { return append([]string{}, strings.Fields(text)...) }

func (g guest) mount(i int) value { return g.call("get-directories").(list)[i].(list)[0] }

func (g guest) open(dir value, path, how, flags string) value {
	g.Helper()
	return g.ok("descriptor.open-at", dir, words(""), path, words(how), words(flags))
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	g := newGuest(t, preview2.Config{Config: wasi.Config{Mounts: []wasi.Mount{{Path: "/", Dir: dir}}}})
	root := g.mount(0)
	g.ok("descriptor.create-directory-at", root, "sub")
	file := g.open(root, "sub/a", "create exclusive", "read write")
	writer, appender := g.ok("descriptor.write-via-stream", file, 2), g.ok("descriptor.append-via-stream", file)
	g.write(writer, "cd")
	g.write(appender, "XY")
	g.write(writer, "e")
	g.gives("{ok 2}", "descriptor.write", file, []byte("ab"), 0)
	g.gives("{ok [[89] true]}", "descriptor.read", file, 9, 5)
	reader := g.ok("descriptor.read-via-stream", file, 1)
	for _, handle := range []value{file, writer, appender} { // The last stream keeps it open.
		handle.(io.Closer).Close()
	}
	if got := g.readAll(reader); got != "bcdeY" {
		t.Errorf("read %q", got)
	}
	reader.(io.Closer).Close()

	g.ok("descriptor.rename-at", root, "sub/a", root, "b")
	g.ok("descriptor.set-times-at", root, words(""), "b", variant{Case: "no-change"}, variant{Case: "timestamp", Payload: component.Record{"seconds": 1_000_000, "nanoseconds": 0}})
	stat := g.ok("descriptor.stat-at", root, words(""), "b").(component.Record)
	if got := fmt.Sprint(stat["type"], stat["size"], stat["data-modification-timestamp"]); got != "regular-file6 {some map[nanoseconds:0 seconds:1000000]}" {
		t.Errorf("the file is %s", got)
	}
	g.ok("descriptor.remove-directory-at", root, "sub")
	entries := g.ok("descriptor.read-directory", root)
	g.gives("{ok {some map[name:b type:regular-file]}}", "directory-entry-stream.read-directory-entry", entries)
	g.gives("{ok {none <nil>}}", "directory-entry-stream.read-directory-entry", entries)

	readOnly := g.open(root, "b", "", "read")
	g.gives("{err bad-descriptor}", "descriptor.write", readOnly, []byte("x"), 0)
	g.gives("{err bad-descriptor}", "descriptor.set-size", readOnly, 0)
	g.gives("{err not-directory}", "descriptor.read-directory", readOnly)
	g.gives("{err bad-descriptor}", "descriptor.read-via-stream", root, 0)
	g.gives("{err exist}", "descriptor.open-at", root, words(""), "b", words("create exclusive"), words("write"))
	g.gives("{err no-entry}", "descriptor.unlink-file-at", root, "missing")
	for _, handle := range []value{readOnly, entries, root} {
		handle.(io.Closer).Close()
	}
}

func TestNoPathLeadsOutOfAMountWithLinks(t *testing.T) {
	testenv.NeedLinks(t)
	dir := t.TempDir()
	inside := filepath.Join(dir, "inside")
	testenv.WriteFile(t, dir, "secret", nil)
	if err := errors.Join(os.Mkdir(inside, 0o777), os.Symlink("../secret", filepath.Join(inside, "link"))); err != nil {
		t.Fatal(err)
	}
	g := newGuest(t, preview2.Config{Config: wasi.Config{Mounts: []wasi.Mount{{Path: "/", Dir: inside}}}})
	root := g.mount(0)
	defer root.(io.Closer).Close()
	for _, path := range []string{"../secret", "link", "/secret"} {
		g.gives("{err not-permitted}", "descriptor.open-at", root, words("symlink-follow"), path, words(""), words("read"))
		g.gives("{err not-permitted}", "descriptor.stat-at", root, words("symlink-follow"), path)
	}
	g.gives("{err not-permitted}", "descriptor.rename-at", root, "../secret", root, "mine")
	g.gives("{err invalid}", "descriptor.link-at", root, words("symlink-follow"), "link", root, "mine")
	g.gives("{err not-permitted}", "descriptor.symlink-at", root, "/secret", "absolute")
	g.gives("{err invalid}", "descriptor.stat-at", root, words(""), "a\x00b")
}

func TestReadOnlyMountsAndTheLimitOnDescriptors(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "a", []byte("text"))
	g := newGuest(t, preview2.Config{Config: wasi.Config{MaxDescriptors: 4, Mounts: []wasi.Mount{
		{Path: "/dir", Dir: dir, ReadOnly: true}, {Path: "/fs", FS: fstest.MapFS{"a": {Data: []byte("text")}}}, {Path: "/other", Dir: dir},
	}}})
	mounts := g.call("get-directories").(list)
	other, now := mounts[2].(list)[0], variant{Case: "now"}
	for _, mount := range mounts[:2] {
		root := mount.(list)[0]
		for how, flags := range map[string]string{"": "write", "create": "read", "truncate": "read", "directory": "mutate-directory"} {
			g.gives("{err read-only}", "descriptor.open-at", root, words(""), "a", words(how), words(flags))
		}
		g.gives("{err read-only}", "descriptor.unlink-file-at", root, "a")
		g.gives("{err read-only}", "descriptor.link-at", root, words(""), "a", other, "b")
		g.gives("{err read-only}", "descriptor.rename-at", other, "a", root, "b")
		file := g.open(root, "a", "", "read")
		g.gives("{err read-only}", "descriptor.set-times", file, now, now)
		g.gives("{ok [[116 101] false]}", "descriptor.read", file, 2, 0)
		g.gives("{err insufficient-memory}", "descriptor.open-at", root, words(""), "a", words(""), words("read"))
		g.gives("{err insufficient-memory}", "descriptor.read-directory", root)
		file.(io.Closer).Close()
		listing := g.ok("descriptor.read-directory", root)
		g.gives("{err insufficient-memory}", "descriptor.read-directory", root)
		listing.(io.Closer).Close()
	}
	for _, mount := range mounts {
		mount.(list)[0].(io.Closer).Close()
	}
}
