package bindgen_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"reflect"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/component/bindgen"
	"github.com/pithwasm/pith/internal/component/bindgen/sample"
	"github.com/pithwasm/pith/internal/component/fuse"
	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

var update = flag.Bool("update", false, "write package sample anew")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func binary() []byte { return must(wat.Assemble(string(must(os.ReadFile("sample/sample.wat"))))) }

func TestTheSampleIsWhatIsGenerated(t *testing.T) {
	const path = "sample/sample.go"
	m := must(fuse.Decode(binary(), nil))
	source := must(bindgen.Generate(must(manifest.Decode(m.Manifest, len(m.Exports))).World, "sample"))
	if *update {
		if err := os.WriteFile(path, source, 0o666); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(source, must(os.ReadFile(path))) {
		t.Errorf("%s is out of date: run this test with -update", path)
	}
}

// host gives back what it is given, and notes what happens to its pens.
type host struct{ events []string }

type pen struct {
	*host
	colour sample.Colour
}

func (h *host) Mirror(_ *pith.Caller, drawing sample.Drawing) (sample.Drawing, error) {
	return drawing, nil
}

func (h *host) NewPen(_ *pith.Caller, colour sample.Colour) (sample.Pen, error) {
	return pen{h, colour}, nil
}

func (p pen) Draw(_ *pith.Caller, length uint8) error {
	p.events = append(p.events, fmt.Sprint("draw ", p.colour, " ", length))
	return nil
}

func (p pen) Drop() { p.events = append(p.events, "drop") }

func TestBindingsCarryValuesAndResources(t *testing.T) {
	testenv.NeedRuntime(t)
	ctx, h := t.Context(), new(host)
	c := must(component.Compile(ctx, binary(), nil))
	defer c.Close()
	var imports component.Imports
	sample.Imports{Studio: h}.Define(&imports)
	inst := must(c.Instantiate(ctx, &imports))
	defer inst.Close()
	e := must(sample.Bind(inst))

	drawing := sample.Drawing{
		Title: component.Some("Straße"), Style: sample.StyleBold | sample.StyleDashed, Pixels: [][]byte{{1, 2}, {3}},
		Shapes:  []sample.Shape{{Case: sample.ShapeNone}, {Case: sample.ShapeLine}, {Case: sample.ShapeLabel, Label: 'é'}},
		Checked: component.Result[struct{}, sample.Colour]{Failed: true, Err: sample.ColourBlue},
	}
	drawing.Shapes[1].Line.F0, drawing.Shapes[1].Line.F1 = -3, 2.5
	if got, err := e.Mirror(ctx, drawing); !reflect.DeepEqual(got, drawing) {
		t.Errorf("got %+v, %v", got, err)
	}

	easel := must(e.Easels.NewEasel(ctx, 7))
	if err := easel.Sketch(ctx, sample.ColourBlue); err != nil || fmt.Sprint(h.events) != "[draw 1 7 drop]" {
		t.Errorf("got %v, %v", h.events, err)
	}
	if first, second := easel.Drop(ctx), easel.Sketch(ctx, 0); first != nil || second == nil {
		t.Errorf("dropping gives %v, and a later use %v", first, second)
	}
}

func TestOnlyWhatPreview2DefinesIsLeftOut(t *testing.T) {
	m := must(fuse.Decode(must(wat.Assemble(`(component
		(import "wasi:random/random@0.2.0" (instance (export "get-random-u64" (func (result u64)))))
		(import "wasi:logging/logging" (instance (export "log" (func (param "message" string))))))`)), nil))
	source := must(bindgen.Generate(must(manifest.Decode(m.Manifest, len(m.Exports))).World, "p"))
	if bytes.Contains(source, []byte("get-random-u64")) || !bytes.Contains(source, []byte("Log(c *pith.Caller, message string) error")) {
		t.Errorf("got\n%s", source)
	}
}
