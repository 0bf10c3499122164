package preview2

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// This file has the interfaces of wasi:cli, wasi:clocks and wasi:random.

// does makes a function of something that cannot fail.
func does(do func(call)) func(call) error {
	return func(c call) error {
		do(c)
		return nil
	}
}

func (d *definer) defineProcess() {
	d.in("cli/environment")
	d.function("get-environment", "() -> list<tuple<string, string>>", does(func(c call) {
		list := c.result.SetList(len(c.env))
		for i, entry := range c.env {
			name, value, _ := strings.Cut(entry, "=")
			list.At(i).Field(0).SetText(name)
			list.At(i).Field(1).SetText(value)
		}
	}))
	d.function("get-arguments", "() -> list<string>", does(func(c call) {
		list := c.result.SetList(len(c.System.args))
		for i, arg := range c.System.args {
			list.At(i).SetText(arg)
		}
	}))
	d.function("initial-cwd", "() -> option<string>", does(func(c call) { c.result.SetCase(none) }))

	d.in("cli/exit")
	d.function("exit", "(status: result)", func(c call) error {
		code, _ := c.arg(0).Case()
		return &wasi.ExitError{Code: uint32(code)}
	})
	d.function("exit-with-code", "(status-code: u8)", func(c call) error { return &wasi.ExitError{Code: uint32(c.arg(0).Uint())} })

	d.defineStandardStreams()
	d.defineClocks()
	d.defineRandom()
}

// A terminal is a value of the resources terminal-input and terminal-output, which have no methods.
type terminal struct{}

func (d *definer) defineStandardStreams() {
	for i, name := range []string{"stdin", "stdout", "stderr"} {
		direction := "output"
		if i == 0 {
			direction = "input"
		}
		d.in("cli/" + name)
		d.function("get-"+name, "() -> "+direction+"-stream", does(func(c call) {
			if i == 0 {
				c.result.SetResource(&inputStream{from: hostReader{c.standard[i]}})
			} else {
				c.result.SetResource(c.newOutput(hostWriter{c.standard[i]}, nil))
			}
		}))
		d.in("cli/terminal-" + direction)
		d.resource("terminal-" + direction)
		d.in("cli/terminal-" + name)
		d.function("get-terminal-"+name, "() -> option<terminal-"+direction+">", does(func(c call) {
			if c.standard[i].IsTerminal() {
				c.result.SetCase(some).SetResource(terminal{})
			} else {
				c.result.SetCase(none)
			}
		}))
	}
}

func setTime(out component.Out, t time.Time) {
	if t.Unix() < 0 {
		t = time.Unix(0, 0)
	}
	out.Field(0).SetUint(uint64(t.Unix()))
	out.Field(1).SetUint(uint64(t.Nanosecond()))
}

func durationOf(in component.In) time.Duration { return time.Duration(min(in.Uint(), math.MaxInt64)) }

func (d *definer) defineClocks() {
	d.in("clocks/wall-clock")
	d.function("now", "() -> $datetime", does(func(c call) { setTime(c.result, c.clock.Now()) }))
	d.function("resolution", "() -> $datetime", does(func(c call) { setTime(c.result, time.Unix(0, 1)) }))

	d.in("clocks/monotonic-clock")
	d.function("now", "() -> u64", does(func(c call) { c.result.SetUint(uint64(c.clock.Monotonic())) }))
	d.function("resolution", "() -> u64", does(func(c call) { c.result.SetUint(1) }))
	d.function("subscribe-instant", "(when: u64) -> pollable", does(func(c call) {
		c.result.SetResource(&pollable{deadline: durationOf(c.arg(0))})
	}))
	d.function("subscribe-duration", "(when: u64) -> pollable", does(func(c call) {
		now := c.clock.Monotonic()
		c.result.SetResource(&pollable{deadline: now + min(durationOf(c.arg(0)), math.MaxInt64-now)})
	}))
}

// defineRandom gives the insecure functions the same source as the others.
func (d *definer) defineRandom() {
	d.in("random/random")
	d.function("get-random-bytes", "(len: u64) -> list<u8>", call.randomBytes)
	d.function("get-random-u64", "() -> u64", func(c call) error { return c.randomNumbers(c.result) })
	d.in("random/insecure")
	d.function("get-insecure-random-bytes", "(len: u64) -> list<u8>", call.randomBytes)
	d.function("get-insecure-random-u64", "() -> u64", func(c call) error { return c.randomNumbers(c.result) })
	d.in("random/insecure-seed")
	d.function("insecure-seed", "() -> tuple<u64, u64>", func(c call) error { return c.randomNumbers(c.result.Field(0), c.result.Field(1)) })
}

func (c call) randomBytes() error {
	n := c.arg(0).Uint()
	if n > uint64(c.maxBuffered) {
		return fmt.Errorf("%w: the guest has asked for %d random bytes at once: the limit is %d", pith.ErrLimit, n, c.maxBuffered)
	}
	b := make([]byte, n)
	if err := host.Random(c.op, c.random, b); err != nil {
		return err
	}
	c.result.SetBytes(b)
	return nil
}

func (c call) randomNumbers(places ...component.Out) error {
	b := c.room(8)
	for _, out := range places {
		if err := host.Random(c.op, c.random, b); err != nil {
			return err
		}
		out.SetUint(binary.LittleEndian.Uint64(b))
	}
	return nil
}
