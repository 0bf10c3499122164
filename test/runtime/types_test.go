package runtime

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

// withTypes returns a module with count types that no module of another variety has. It exports a global
// and a function of the last, and a tag.
func withTypes(variety, count int) []byte {
	var b strings.Builder
	fmt.Fprintf(&b, "(module (type (struct (field %s)))", strings.Repeat("i64 ", variety+20))
	for i := range count - 1 {
		fmt.Fprintf(&b, "(type (struct (field (ref null %d))))", i)
	}
	fmt.Fprintf(&b, `(global (export "g") (ref %d) (struct.new_default %[1]d))
		(func (export "f") (param (ref %[1]d))) (tag (export "t") (param (ref %[1]d))))`, count-1)
	return assemble(b.String())
}

func TestClosedModulesKeepNoTypes(t *testing.T) {
	isolated(t, func(t *testing.T) {
		heapAfter := func(variety int) uint64 {
			img := must(pith.Compile(t.Context(), withTypes(variety, 50_000), nil))
			must(img.Instantiate(t.Context(), nil)).Close()
			img.Close()
			runtime.GC()
			runtime.GC()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			return stats.HeapAlloc
		}
		first := heapAfter(0)
		heapAfter(1)
		if last := heapAfter(2); last > first+1<<20 {
			t.Errorf("the heap has grown from %d bytes to %d", first, last)
		}
	})
}

func TestATypeLastsAsLongAsItsUsers(t *testing.T) {
	testenv.NeedRuntime(t)
	users := map[string]func(*pith.Store, *pith.Image, pith.ValueType) error{
		"instance": func(s *pith.Store, img *pith.Image, _ pith.ValueType) error {
			_, err := img.Instantiate(t.Context(), nil, pith.WithStore(s))
			return err
		},
		"table": func(s *pith.Store, _ *pith.Image, typ pith.ValueType) error {
			_, err := s.NewTable(pith.TableType{Elem: typ})
			return err
		},
		"tag": func(s *pith.Store, _ *pith.Image, typ pith.ValueType) error {
			_, err := s.NewTag(pith.TagType{Params: []pith.ValueType{typ}})
			return err
		},
		"object": func(s *pith.Store, _ *pith.Image, typ pith.ValueType) error {
			_, err := s.NewObject(typ, pith.AnyRef(nil))
			return err
		},
	}
	typeOf := func(img *pith.Image) pith.ValueType { return img.Exports()[0].Type.(pith.GlobalType).Value }
	module := withTypes(3, 5)
	for name, use := range users {
		img, store := must(pith.Compile(t.Context(), module, nil)), pith.NewStore(pith.Limits{})
		typ := typeOf(img)
		if err := use(store, img, typ); err != nil {
			t.Fatal(err)
		}
		if img.Close(); typeOf(img) != typ || !typ.Matches(pith.TypeStructRef) {
			t.Errorf("the type has gone from under the %s", name)
		}
		store.Close()
		if _, err := newStore(t, pith.Limits{}).NewObject(typ, pith.AnyRef(nil)); err == nil || !strings.Contains(err.Error(), "the type is gone") {
			t.Errorf("after the %s: %v", name, err)
		}
	}

	img := must(pith.Compile(t.Context(), module, nil))
	typ := typeOf(img)
	f := pith.DynamicHostFunc(pith.FuncType{Params: []pith.ValueType{typ}}, nil)
	img.Close()
	runtime.GC()
	if typeOf(img) != typ {
		t.Error("the type has gone from under a host function")
	}
	runtime.KeepAlive(f)
}
