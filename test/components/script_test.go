package components

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/component/decode"
	"github.com/pithwasm/pith/internal/component/fuse"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/internal/wat/sexpr"
)

// A mode is a way to compile and open a component.
type mode struct {
	name    string
	fuse    fuse.Options
	compile pith.CompileOptions
	saved   bool
}

var modes = []mode{
	{name: "plain", compile: pith.CompileOptions{Verify: true}},
	{name: "branches", fuse: fuse.Options{BranchAll: true}, compile: pith.CompileOptions{Optimize: "size", Checks: "explicit"}, saved: true},
}

func (m mode) open(t testing.TB, binary []byte) (*component.Component, error) {
	img, err := pith.Compile(build.WithDecoder(context.Background(), m.fuse.Fuse), binary, &m.compile)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { img.Close() })
	if !m.saved {
		return component.FromImage(img)
	}
	var saved strings.Builder
	if _, err := img.WriteTo(&saved); err != nil {
		return nil, err
	}
	c, err := component.Load([]byte(saved.String()), nil)
	if err == nil {
		t.Cleanup(func() { c.Close() })
	}
	return c, err
}

func scripts(t testing.TB) []string {
	paths, _ := filepath.Glob(filepath.Join(testenv.Spec(t), "components", "*", "*.wast"))
	if len(paths) == 0 {
		testenv.Skip(t, "there are no scripts of components")
	}
	return paths
}

func commands(t testing.TB, path string) []sexpr.Node {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	nodes, err := sexpr.Parse(string(text))
	if err != nil {
		t.Fatal(err)
	}
	return nodes
}

// counts sorts commands by outcome. Those that were refused are under the feature's name.
type counts map[string]int

// laterFeatures has how many commands of the scripts need each feature that Pith lacks.
var laterFeatures = counts{
	string(decode.FeatureAsync): 15, string(decode.FeatureStreams): 60, string(decode.FeatureThreads): 1, string(decode.FeatureFixedLists): 1,
}

func TestSpec(t *testing.T) {
	testenv.NeedRuntime(t)
	for _, m := range modes {
		var mu sync.Mutex
		total := counts{}
		t.Run(m.name, func(t *testing.T) {
			for _, path := range scripts(t) {
				t.Run(filepath.Base(path), func(t *testing.T) {
					t.Parallel()
					s := script{t: t, mode: m, definitions: map[string]definition{}}
					for _, n := range commands(t, path) {
						outcome := s.outcome(n)
						mu.Lock()
						total[outcome]++
						mu.Unlock()
					}
				})
			}
		})
		t.Logf("%s: %v", m.name, total)
		for outcome, n := range total {
			if outcome != "passed" && outcome != "failed" && n > laterFeatures[outcome] {
				t.Errorf("%d commands were refused for %s, want %d", n, outcome, laterFeatures[outcome])
			}
		}
	}
}

// A definition is a component, or why there is none.
type definition struct {
	*component.Component
	err error
}

type script struct {
	t           *testing.T
	mode        mode
	definitions map[string]definition
	instance    *component.Instance
	// missing says why there is no instance.
	missing error
}

func (s *script) outcome(n sexpr.Node) string {
	err := s.command(n)
	if refusal, ok := errors.AsType[*decode.Error](err); ok && refusal.Feature != "" {
		return string(refusal.Feature)
	} else if err != nil {
		s.t.Errorf("line %d: %v", n.Line, err)
		return "failed"
	}
	return "passed"
}

func (s *script) command(n sexpr.Node) error {
	switch args := n.Items[1:]; n.Head() {
	case "component":
		return s.component(n)
	case "assert_invalid", "assert_malformed":
		return s.assertRejected(args[0], args[1].Text)
	case "assert_return":
		got, err := s.invoke(args[0])
		var want component.Value
		if len(args) > 1 {
			want = valueOf(args[1].Items)
		}
		if err == nil && !same(got, want) {
			return fmt.Errorf("got %#v, want %#v", got, want)
		}
		return err
	case "assert_trap":
		var err error
		if args[0].Head() == "component" {
			err = s.component(args[0])
		} else {
			_, err = s.invoke(args[0])
		}
		return checkTrap(err, args[1].Text)
	}
	return fmt.Errorf("unknown command %s", n.Head())
}

// binaryOf assembles a component as a script gives it.
func binaryOf(n sexpr.Node) ([]byte, error) {
	n.Items = slices.DeleteFunc(slices.Clone(n.Items), func(n sexpr.Node) bool { return n.Is("definition") })
	for i, item := range n.Items {
		var contents strings.Builder
		for _, part := range n.Items[i+1:] {
			contents.WriteString(part.Text)
		}
		if item.Is("binary") {
			return []byte(contents.String()), nil
		} else if item.Is("quote") {
			return wat.Assemble("(component " + contents.String() + ")")
		}
	}
	return wat.AssembleNodes([]sexpr.Node{n})
}

func (s *script) component(n sexpr.Node) error {
	word := func(i int) string { return append(slices.Clip(n.Items), make([]sexpr.Node, 3)...)[i].Text }
	if word(1) == "instance" {
		return s.instantiate(s.definitions[word(3)])
	}
	binary, err := binaryOf(n)
	if err != nil {
		return err
	}
	var d definition
	d.Component, d.err = s.mode.open(s.t, binary)
	if word(1) != "definition" {
		return s.instantiate(d)
	}
	s.definitions[word(2)] = d
	if d.err != nil && strings.Contains(d.err.Error(), "Pith compiles a component whole") {
		return nil // It is valid, which is all that the script says.
	}
	return d.err
}

func (s *script) instantiate(d definition) error {
	if s.instance != nil {
		s.instance.Close()
	}
	s.instance, s.missing = nil, d.err
	if d.err == nil {
		s.instance, s.missing = d.Instantiate(s.t.Context(), nil)
	}
	if inst := s.instance; inst != nil {
		s.t.Cleanup(func() { inst.Close() })
	}
	return s.missing
}

func (s *script) assertRejected(n sexpr.Node, message string) error {
	binary, err := binaryOf(n)
	if isQuoted := len(n.Items) > 1 && n.Items[1].Is("quote"); err != nil && isQuoted {
		return nil
	} else if err != nil {
		return err
	}
	_, err = s.mode.open(s.t, binary)
	switch refusal, ok := errors.AsType[*decode.Error](err); {
	case !ok:
		return fmt.Errorf("got %w, want %q", cmp.Or(err, errors.New("no error")), message)
	case refusal.Feature != "":
		return err
	}
	if testing.Verbose() && s.mode.name == modes[0].name {
		s.t.Logf("line %d: %q is %v", n.Line, message, err)
	}
	return nil
}

func (s *script) invoke(n sexpr.Node) (component.Value, error) {
	if s.missing != nil {
		return nil, s.missing
	}
	var args []component.Value
	for _, arg := range n.Items[2:] {
		args = append(args, valueOf(arg.Items))
	}
	return s.instance.Call(s.t.Context(), n.Items[1].Text, args...)
}

// trapWords has Pith's words for those of the scripts, which are Wasmtime's.
var trapWords = []struct{ theirs, ours string }{
	{"unreachable", "^unreachable"},
	{"cannot leave component instance", "^cannot leave"},
	{"cannot remove owned resource while borrowed", "while it is borrowed"},
	{"used with the wrong type", "used with the wrong type"},
	{"realloc return: beyond end of memory", "^realloc returned a pointer out of bounds"},
	{"realloc return: result not aligned", "^realloc returned an unaligned pointer"},
	{"unaligned pointer", "unaligned pointer"},
	{"out-of-bounds", "out of bounds"},
	{"out of bounds of memory", "^pointer or length out of bounds"},
	{"invalid `char` bit pattern", "^invalid char"},
	{"utf-8", "^invalid UTF-8"},
}

func checkTrap(err error, message string) error {
	trap, ok := errors.AsType[*pith.Trap](err)
	if !ok {
		return fmt.Errorf("got %w, want the trap %q", cmp.Or(err, errors.New("no error")), message)
	}
	want := "^" + regexp.QuoteMeta(message)
	if i := slices.IndexFunc(trapWords, func(w struct{ theirs, ours string }) bool { return strings.Contains(message, w.theirs) }); i >= 0 {
		want = trapWords[i].ours
	}
	if !regexp.MustCompile(want).MatchString(trap.Message()) {
		return fmt.Errorf("got the trap %q, want %q", trap.Message(), message)
	}
	return nil
}

// valueOf reads the items of a value, the first of which is its keyword.
func valueOf(items []sexpr.Node) component.Value {
	args := items[1:]
	payload := func(args []sexpr.Node) component.Value {
		if len(args) == 0 {
			return nil
		}
		return valueOf(args[0].Items)
	}
	switch kind, variety, _ := strings.Cut(items[0].Text, "."); kind {
	case "bool":
		return args[0].Is("true")
	case "char":
		return []rune(args[0].Text)[0]
	case "str", "enum":
		return args[0].Text
	case "list", "tuple", "map":
		values := []component.Value{}
		for _, arg := range args {
			values = append(values, valueOf(arg.Items))
		}
		return values
	case "flags":
		names := []string{}
		for _, arg := range args {
			names = append(names, arg.Text)
		}
		return names
	case "record":
		r := component.Record{}
		for _, field := range args {
			r[field.Items[1].Text] = valueOf(field.Items[2:])
		}
		return r
	case "variant":
		return component.Variant{Case: args[0].Text, Payload: payload(args[1:])}
	case "option", "result":
		return component.Variant{Case: variety, Payload: payload(args)}
	default:
		return numberOf(kind, args[0].Text)
	}
}

func numberOf(kind, text string) component.Value {
	shape := "i64"
	if kind[0] == 'f' {
		shape = kind
	}
	n, err := sexpr.Shapes[shape+".const"].Parse(text)
	if err != nil {
		panic(err)
	}
	return map[string]component.Value{
		"s8": int8(n), "s16": int16(n), "s32": int32(n), "s64": int64(n), "u8": uint8(n), "u16": uint16(n), "u32": uint32(n), "u64": n,
		"f32": math.Float32frombits(uint32(n)), "f64": math.Float64frombits(n),
	}[kind]
}

// same compares values, of which a list<u8> may have either form.
func same(got, want component.Value) bool {
	if b, ok := got.([]byte); ok {
		if list, ok := want.([]component.Value); ok {
			return slices.EqualFunc(b, list, func(b byte, v component.Value) bool { return v == b })
		}
	}
	return reflect.DeepEqual(got, want)
}
