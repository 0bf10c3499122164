package parsers

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/shapes"
	"github.com/pithwasm/pith/internal/size"
	"github.com/pithwasm/pith/internal/testenv"
)

// These targets replace one record of a real file, and write the file again, so that neither its
// checksum nor its sizes stop a change before it is parsed.

// built is an image and its debug file.
type built struct{ image, debug []byte }

// sampleBuilds have every kind of record between them.
func sampleBuilds(f *testing.F) (builds []built) {
	var all []shapes.Shape
	for _, s := range shapes.All() {
		if s.Size > 1000 { // The others are wide at any size.
			all = append(all, s.At(2))
		}
	}
	for _, sample := range []struct {
		module   []byte
		features string
	}{
		{shapes.Module(all...), "all"},
		{must(os.ReadFile("../../symbolize/testdata/crash.wasm")), "all"},
		{assemble("../../examples/fibers/scheduler.wat"), "all,locals"},
		{assemble("../../bench/gc/graph.wat"), "all,values,bounds-checks"},
	} {
		options := must(build.Request{Features: []string{sample.features}}.Options())
		out := must(build.Compile(f.Context(), sample.module, build.Config{Options: options}))
		builds = append(builds, built{bytes.Clone(out.Image.Bytes()), must(out.DebugFile())})
		out.Image.Close()
	}
	return builds
}

// takeApart returns a file as it would be written, less the sections for outside tools.
func takeApart(file []byte, kind container.Kind, code []byte) *container.File {
	pre := must(container.ReadPreamble(file, uint64(len(file)), kind))
	var records container.Records
	records.Read(file[pre.Records:][:pre.RecordsSize])
	return &container.File{Kind: kind, BuildID: pre.BuildID, Code: code, Records: &records}
}

func fuzzRecords(f *testing.F, kind container.Kind, fileOf func(*built) *[]byte) {
	builds := sampleBuilds(f)
	apart := func(b built) *container.File {
		return takeApart(*fileOf(&b), kind, must(image.Load(b.image, image.OpenOptions{})).Program.Code)
	}
	for i, b := range builds {
		for tag, record := range apart(b).Records {
			if len(record) > 0 {
				f.Add(uint8(i), uint8(tag), record)
			}
		}
	}
	f.Fuzz(func(t *testing.T, which, tag uint8, record []byte) {
		testenv.Guard(t, len(record))
		b := builds[int(which)%len(builds)]
		file := apart(b)
		file.Records[int(tag)%len(file.Records)] = record
		*fileOf(&b) = must(file.Encode())
		b.use(t)
	})
}

func FuzzImageRecords(f *testing.F) {
	fuzzRecords(f, container.Image, func(b *built) *[]byte { return &b.image })
}

func FuzzDebugRecords(f *testing.F) {
	fuzzRecords(f, container.DebugFile, func(b *built) *[]byte { return &b.debug })
}

// use does all that can be done without running the code, which is trusted.
func (b built) use(t *testing.T) {
	debug, err := debuginfo.Load(b.debug)
	if err != nil {
		if !errors.Is(err, container.ErrDamaged) && !strings.Contains(err.Error(), "which this Pith does not support") {
			t.Error(err)
		}
		return
	}
	img, err := image.Load(b.image, image.OpenOptions{})
	if err != nil {
		return
	}
	defer img.Close()
	if opened, err := pith.Load(b.image, nil); err == nil {
		opened.Imports()
		opened.Exports()
		opened.Close()
	}
	ask(debuginfo.ForImage(img), img.Program)
	ask(&debug.Resolver, img.Program)
	debug.Bodies().FuncAt(10)
	for _, debug := range []*debuginfo.File{nil, debug} {
		model, err := size.New("app.pith", img, debug)
		if err != nil || debug == nil {
			continue
		}
		model.ChargesBySource()
		model.Fingerprints()
		model.DataRuns()
	}
}

// ask looks up places all over the code.
func ask(r *debuginfo.Resolver, p *image.Program) {
	const places = 24
	r.TypeNames()
	for i := range places {
		pc := uint32(len(p.Code) * i / places)
		for _, frame := range r.Resolve(pc, frametable.SpanKind(i)%(frametable.Trap+1)) {
			r.Locals(frame.Func)
			r.Access(frame.Offset)
		}
	}
}
