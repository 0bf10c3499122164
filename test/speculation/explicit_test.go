package speculation

import (
	"bytes"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
)

// Explicit code has no reservation to stay in. So here a memory is followed by what is abi.Exposed, and then by secrets.

const (
	pages      = `(memory 3)`
	memorySize = 3 * pith.PageSize
	secret     = 0xa5
	// far is an address among the secrets.
	far = 0x20_0000

	load, store = `(i32.load ` + x32 + `)`, `(i32.store ` + x32 + ` (i32.const 1))`
)

// Each of these returns all that it has read, joined by OR.
var explicitCases = []access{
	{"load", pages, load, far},
	{"store", pages, store + `(i32.const 0)`, far},
	{"narrow load", pages, `(i32.load8_u offset=3` + x32 + `)`, far},
	{"vector load", pages, `(i32x4.extract_lane 3 (v128.load` + x32 + `))`, far},
	{"constant address", pages, `(i32.load (i32.const 0x20_0000))`, 0},
	{"large offset", pages, `(i32.load offset=0x20_0000` + x32 + `)`, 8},
	{"large offsets that are close", pages, `(i32.or (i32.load offset=0x20_0000` + x32 + `) (i32.load offset=0x20_0100` + x32 + `))`, 8},
	{"fields", pages, `(i32.or ` + load + ` (i32.or (i32.load offset=100` + x32 + `) (i32.load offset=4000` + x32 + `)))`, far},
	{"a field far from a good one", pages, `(i32.or ` + load + ` (i32.load offset=0x20_0000` + x32 + `))`, 8},
	{"a field that is near the limit", pages, `(i32.or ` + load + ` (i32.load offset=0x4000` + x32 + `))`, 0x3_fffc},
	{"a sum after a good address", pages, `(i32.or ` + load + ` (i32.load (i32.add` + x32 + `(i32.const 0x20_0000))))`, 8},
	{"a sum that is made before the guard", pages + `(global $g (export "g") (mut i32) (i32.const 0))`,
		`(local $sum i32) (global.set $g (local.tee $sum (i32.add` + x32 + `(i32.const 8)))) (i32.or ` + load + ` (i32.load (local.get $sum)))`, far},
	{"short steps", pages, `(local $p i32) (local $all i32) (local.set $p` + x32 + `)` +
		strings.Repeat(`(local.set $all (i32.or (local.get $all) (i32.load (local.tee $p (i32.add (local.get $p) (i32.const 3000))))))`, 40) +
		`(local.get $all)`, memorySize - 4000},
	{"a loop", pages, `(local $p i32) (local $all i32)
		(loop (local.set $all (i32.or (local.get $all) (i32.load (local.get $p))))
			(local.set $p (i32.add (local.get $p) (i32.const 64)))
			(br_if 0 (i64.ne (local.tee $x (i64.sub (local.get $x) (i64.const 64))) (i64.const 0)))) (local.get $all)`, far},
	{"after the guest's own test", pages, `(if (i32.ge_u` + x32 + `(i32.const 1000)) (then unreachable))` + load, far},
	{"on one way of two", pages, `(if (i64.eqz (local.get $x)) (then (drop ` + load + `)))` + load, far},
	{"second memory", `(memory 1) (memory $m 3)`, `(i32.load $m` + x32 + `)`, far},
	{"64-bit memory", `(memory i64 3)`, `(i32.load offset=8` + x64 + `)`, far},
	{"short memory.copy", pages, `(memory.copy (i32.const 8)` + x32 + `(i32.const 4)) (i32.load (i32.const 8))`, far},
	{"memory.copy", pages, `(memory.copy (i32.const 8)` + x32 + `(i32.shr_u` + x32 + `(i32.const 12))) (i32.load (i32.const 8))`, far},
	{"memory.fill", pages, `(memory.fill` + x32 + `(i32.const 1) (i32.shr_u` + x32 + `(i32.const 12))) (i32.const 0)`, far},
}

// A besideSecrets is a pith.MemoryBuffer for a memory that does not grow.
type besideSecrets struct{ secrets []byte }

func (b *besideSecrets) Resize(size uint64) ([]byte, error) {
	all := bytes.Repeat([]byte{secret}, 2*far)
	clear(all[:abi.Exposed(size)])
	b.secrets = all[abi.Exposed(size):]
	return all[:size], nil
}

func (*besideSecrets) Free() {}

func TestExplicitCodeReachesNoSecret(t *testing.T) {
	for _, c := range explicitCases {
		t.Run(c.name, func(t *testing.T) {
			for name, request := range builds {
				request.Checks = "explicit"
				img := c.compile(t, request)
				if _, err := call(t, img, c.index); err == nil {
					t.Fatalf("%s: the address is not out of bounds", name)
				}
				if problem := c.besideSecrets(t, mispredicted(img)); problem != "" {
					t.Errorf("%s: %s", name, problem)
				}
			}
		})
	}
}

func (a access) besideSecrets(t *testing.T, img *image.Image) (problem string) {
	var buffers []*besideSecrets
	got, err := call(t, img, a.index, pith.WithMemoryAllocator(func(pith.MemoryType) (pith.MemoryBuffer, error) {
		buffers = append(buffers, new(besideSecrets))
		return buffers[len(buffers)-1], nil
	}))
	if err != nil {
		return "a check is left: " + err.Error()
	}
	for _, b := range buffers {
		if bytes.Count(b.secrets, []byte{secret}) != len(b.secrets) {
			return "it has written to a secret"
		}
	}
	if got.I32() != 0 {
		return "it has read " + got.String()
	}
	return ""
}
