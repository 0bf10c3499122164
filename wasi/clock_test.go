package wasi_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/pithwasm/pith/wasi"
)

const monotonic = 1

func dontSleep(context.Context, time.Duration) error { return nil }

func TestAHostsOwnClock(t *testing.T) {
	now := 5 * time.Second
	p := newProxy(t, wasi.Config{
		Monotonic: func() time.Duration { return now },
		Sleep: func(_ context.Context, d time.Duration) error {
			now += d
			return nil
		},
	})
	events := p.poll(subscribe(1, onClock, monotonic, int64(2*time.Hour)), subscribe(2, onClock, monotonic, int64(time.Hour)))
	equal(t, "only the earlier has expired", slices.Equal(events, []event{{userdata: 2}}), true)
	p.expect(ok, "clock_time_get", monotonic, 0, result)
	equal(t, "the time", time.Duration(p.u64(result)), time.Hour+5*time.Second)

	absolute := subscribe(1, onClock, monotonic, int64(3*time.Hour))
	absolute[40] = 1
	p.poll(absolute)
	equal(t, "the time", now, 3*time.Hour)
}

func TestEitherHalfOfAClockCanBeReplacedAlone(t *testing.T) {
	frozen := newProxy(t, wasi.Config{Monotonic: func() time.Duration { return 0 }})
	equal(t, "events", len(frozen.poll(subscribe(1, onClock, monotonic, 1000))), 1)
	frozen.expect(ok, "clock_time_get", monotonic, 0, result)
	equal(t, "the time, which is never zero", frozen.u64(result), 1)

	sleepless := newProxy(t, wasi.Config{Sleep: dontSleep})
	equal(t, "events", len(sleepless.poll(subscribe(1, onClock, monotonic, int64(time.Hour)))), 1)

	broken := newProxy(t, wasi.Config{Sleep: func(context.Context, time.Duration) error { return errors.ErrUnsupported }})
	broken.expect(eNotsup, "poll_oneoff", broken.put(subscribe(1, onClock, monotonic, 1000)), 64, 1, result)
}

func TestAHostsSleepIsCutShort(t *testing.T) {
	stdin, typed := io.Pipe()
	defer typed.Close()
	p := newProxy(t, wasi.Config{Stdin: stdin, Sleep: func(ctx context.Context, _ time.Duration) error {
		go fmt.Fprint(typed, "x")
		<-ctx.Done()
		return ctx.Err()
	}})
	hour := subscribe(1, onClock, monotonic, int64(time.Hour))
	events := p.poll(hour, subscribe(2, onRead, 0, 0))
	equal(t, "only the input is ready", slices.Equal(events, []event{{userdata: 2, kind: onRead, available: 1}}), true)
	p.expectToWait("poll_oneoff", p.put(hour), 64, 1, result)
}
