package dropin

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

const wazeroPath = "github.com/tetratelabs/wazero"

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func TestTheScenariosPassOnWazero(t *testing.T) {
	testenv.Slow(t)
	goCommand(t, "test", "-vet=off", "-modfile=wazero.mod", "./scenario")
}

func TestTheInterfaceIsWazeros(t *testing.T) {
	testenv.Slow(t)
	want, got := surface(t, "wazero.mod"), surface(t, "go.mod")
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Error("missing:", line)
		}
	}
	for _, line := range got {
		if !slices.Contains(want, line) && !strings.HasPrefix(line, "/pith.") {
			t.Error("added:", line)
		}
	}
	if len(want) < 400 {
		t.Errorf("only %d of wazero's names were found", len(want))
	}
}

// surface lists the exported names of the packages that programs can import, with their types and the values of constants.
func surface(t *testing.T, modfile string) (lines []string) {
	packages := goCommand(t, "list", "-modfile="+modfile, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, wazeroPath+"/...")
	public := slices.DeleteFunc(strings.Fields(packages), func(path string) bool {
		return strings.Contains(path, "/internal/") || strings.Contains(path, "/examples/")
	})
	for line := range strings.Lines(goCommand(t, append([]string{"list", "-modfile=" + modfile, "-export", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...)) {
		path, exportData, _ := strings.Cut(strings.TrimSpace(line), " ")
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(exportData) }).Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				for _, fact := range facts(object) {
					lines = append(lines, strings.TrimPrefix(path, wazeroPath)+"."+name+" "+fact)
				}
			}
		}
	}
	return lines
}

func facts(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{"const " + spell(object.Type()) + " = " + object.Val().ExactString()}
	case *types.TypeName:
		return typeFacts(object.Type())
	}
	return []string{spell(object.Type())}
}

func typeFacts(t types.Type) (list []string) {
	switch under := t.Underlying().(type) {
	case *types.Struct:
		for field := range under.Fields() {
			if field.Exported() {
				list = append(list, fmt.Sprint("field ", len(list), " ", field.Name(), " ", spell(field.Type())))
			}
		}
	case *types.Interface:
		list = append(list, fmt.Sprint("interface of ", under.NumMethods()))
	default:
		_, named := types.Unalias(t).(*types.Named)
		list = append(list, fmt.Sprint("type ", spell(under), ", defined: ", named))
	}
	for prefix, receiver := range map[string]types.Type{"method ": t, "pointer's method ": types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				list = append(list, prefix+method.Obj().Name()+" "+spell(method.Type()))
			}
		}
	}
	return list
}

// spell leaves out the names of parameters, and which of wazero's packages a type is in, since that may be an internal one.
func spell(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		return fmt.Sprint("func", spell(f.Params()), f.Variadic(), spell(f.Results()))
	}
	if tuple, ok := t.(*types.Tuple); ok {
		var parts []string
		for v := range tuple.Variables() {
			parts = append(parts, spell(v.Type()))
		}
		return "(" + strings.Join(parts, ", ") + ")"
	}
	text := types.TypeString(types.Unalias(t), func(p *types.Package) string {
		if strings.HasPrefix(p.Path(), wazeroPath) {
			return ""
		}
		return p.Path()
	})
	return strings.ReplaceAll(text, "interface{}", "any")
}
