package runtime

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pithwasm/pith"
)

// edition returns an image whose code, active data and passive data all hold n.
func edition(t *testing.T, n int) []byte {
	data := strings.Repeat(fmt.Sprintf(`\%02x`, n), 20_000)
	var saved bytes.Buffer
	must(compile(t, fmt.Sprintf(`(module (memory 1) (data (i32.const 0) "%s") (data "%[1]s")
		(func $sum (export "sum") (result i32)
			(memory.init 1 (i32.const 1) (i32.const 19_999) (i32.const 1))
			(i32.add (i32.const %d) (i32.add (i32.load8_u (i32.const 19_999)) (i32.load8_u (i32.const 1)))))
		(func (export "spin") (loop (br_if 0 (i32.eq (call $sum) (i32.const %d))))))`, data, n, 3*n)).WriteTo(&saved))
	return saved.Bytes()
}

func TestAnOpenImageOutlivesChangesToItsFile(t *testing.T) {
	old, updated := edition(t, 1), edition(t, 2)
	for name, change := range map[string]func(path string) error{
		"truncated":   func(path string) error { return os.Truncate(path, 0) },
		"overwritten": func(path string) error { return os.WriteFile(path, updated, 0o600) },
		"overwritten once the lease is watched": func(path string) error {
			time.Sleep(50 * time.Millisecond)
			return os.WriteFile(path, updated, 0o600)
		},
	} {
		// No lease can be had on a file that is open for writing.
		for _, held := range []int{os.O_RDONLY, os.O_WRONLY} {
			t.Run(fmt.Sprint(name, held), func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "app.pith")
				if err := os.WriteFile(path, old, 0o600); err != nil {
					t.Fatal(err)
				}
				defer must(os.OpenFile(path, held, 0)).Close()
				img := must(pith.Open(path, &pith.OpenOptions{SkipChecksum: true}))
				defer img.Close()
				running := must(img.Instantiate(t.Context(), nil))
				defer running.Close()
				ctx, cancel := context.WithCancel(t.Context())
				go func() {
					defer cancel()
					if err := change(path); err != nil {
						t.Error(err)
					}
				}()
				wantIs(t, invoke(ctx, running, "spin"), context.Canceled)

				later := must(img.Instantiate(t.Context(), nil))
				defer later.Close()
				var saved bytes.Buffer
				must(img.WriteTo(&saved))
				if sum := must(later.Call(t.Context(), "sum"))[0].I32(); sum != 3 || !bytes.Equal(saved.Bytes(), old) {
					t.Errorf("the image has changed: its sum is %d", sum)
				}
			})
		}
	}
}

// The kernel takes a lease away from a process that has been suspended for too long.
