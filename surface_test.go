package pith_test

import (
	"errors"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

// publicPackages returns the packages of Pith that another module can import.
func publicPackages(t *testing.T) (public []*types.Package) {
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Name}}\t{{.ImportPath}}\t{{.Dir}}\t{{.Export}}", "./...")
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		words := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		name, path, dir, exportData := words[0], words[1], words[2], words[3]
		if name == "main" || isInternal(path) {
			continue
		}
		open := func(string) (io.ReadCloser, error) { return os.Open(exportData) }
		pkg, importErr := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		_, readErr := os.ReadDir(dir) // so that go test does not reuse its result once the package has changed
		if err := errors.Join(importErr, readErr); err != nil {
			t.Fatal(err)
		}
		public = append(public, pkg)
	}
	return public
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// A surface lists all that users can write with some packages, one fact a line.
type surface struct {
	lines []string
	// prefix starts the lines of the name in hand.
	prefix string
}

func (s *surface) add(format string, args ...any) {
	s.lines = append(s.lines, s.prefix+" "+fmt.Sprintf(format, args...))
}

func spell(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if isInternal(p.Path()) {
			return p.Path()
		}
		return p.Name()
	})
}

// spellFunc leaves out the names of parameters and results, which may change.
func spellFunc(sig *types.Signature) string {
	var typeParams []string
	for p := range sig.TypeParams().TypeParams() {
		typeParams = append(typeParams, spell(p)+" "+spell(p.Constraint()))
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", v.Type()))
		}
		return types.NewTuple(vars...)
	}
	text := spell(types.NewSignatureType(nil, nil, nil, unnamed(sig.Params()), unnamed(sig.Results()), sig.Variadic()))
	if typeParams != nil {
		return "func[" + strings.Join(typeParams, ", ") + "]" + strings.TrimPrefix(text, "func")
	}
	return text
}

func (s *surface) addObject(o types.Object) {
	s.prefix = o.Pkg().Name() + "." + o.Name()
	switch o := o.(type) {
	case *types.Const:
		if _, isEnumeration := o.Type().(*types.Named); isEnumeration {
			s.add("const %s = %v", spell(o.Type()), o.Val())
		} else {
			s.add("const %s", spell(o.Type()))
		}
	case *types.Var:
		s.add("var %s", spell(o.Type()))
	case *types.Func:
		s.add("%s", spellFunc(o.Signature()))
	case *types.TypeName:
		if o.IsAlias() {
			s.add("= %s", spell(types.Unalias(o.Type())))
		} else {
			s.addType(o.Type())
		}
	}
}

func (s *surface) addType(t types.Type) {
	switch u := t.Underlying().(type) {
	case *types.Struct:
		s.add("struct")
		open := true
		for f := range u.Fields() {
			// Even an unexported one promotes its fields.
			if open = open && f.Exported(); f.Exported() || f.Embedded() {
				s.add("field %s %s", f.Name(), spell(f.Type()))
			}
		}
		if isValue := open || types.NewMethodSet(t).Len() > 0; isValue && types.Comparable(t) {
			s.add("comparable")
		}
	case *types.Interface:
		s.add("interface")
	case *types.Signature:
		s.add("func") // an option, which only its package can make
	default:
		s.add("%s", spell(u))
	}
	methods := types.NewMethodSet(t)
	for m := range methods.Methods() {
		if m.Obj().Exported() {
			s.add("method %s %s", m.Obj().Name(), spellFunc(m.Type().(*types.Signature)))
		}
	}
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if m.Obj().Exported() && methods.Lookup(nil, m.Obj().Name()) == nil {
			s.add("pointer method %s %s", m.Obj().Name(), spellFunc(m.Type().(*types.Signature)))
		}
	}
}

var (
	qualified = regexp.MustCompile(`\w+\.[A-Z]\w*`)
	member    = regexp.MustCompile(`^\S+ (?:field|method|pointer method) (\w+)`)
)

// shown returns the lines for what the docs name. A type is also shown by a line that mentions it, and a
// field or a method only if its type is.
func (s *surface) shown(docs testenv.UserDocs) (lines []string) {
	mentioned := map[string]bool{}
	for known := -1; known < len(mentioned); {
		known, lines = len(mentioned), nil
		for _, line := range s.lines {
			names, m := qualified.FindAllString(line, -1), member.FindStringSubmatch(line)
			isShown := mentioned[names[0]] || docs.Show(strings.Split(names[0], ".")...)
			if !isShown || m != nil && !docs.Show(m[1]) {
				continue
			}
			lines = append(lines, line)
			for _, name := range names {
				mentioned[name] = true
			}
		}
	}
	return lines
}

func TestWhatTheDocsShowOfTheAPI(t *testing.T) {
	shown := []string{"p.Result struct", "p.Result field Count int", "p.Run func() p.Result"}
	others := []string{"p.Result method Reset func()", "p.Other struct", "p.Other field Count int", "q.Run func()"}
	s := surface{lines: slices.Concat(others, shown)}
	if got := s.shown(testenv.UserDocs{"p": true, "Run": true, "Count": true}); !slices.Equal(got, shown) {
		t.Errorf("got %q, want %q", got, shown)
	}
}

// unnameable matches a type of an internal package, or one that is not exported.
var unnameable = regexp.MustCompile(`/internal\b|\w\.[a-z_]`)

func TestTheGoAPI(t *testing.T) {
	var s surface
	for _, pkg := range publicPackages(t) {
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				s.addObject(pkg.Scope().Lookup(name))
			}
		}
	}
	for _, line := range s.lines {
		if unnameable.MatchString(line) {
			t.Errorf("users cannot name a type in: %s", line)
		}
	}
	testenv.Pinned(t, "testdata/api.txt", s.lines, s.shown(testenv.ReadUserDocs(t, ".")))
}
