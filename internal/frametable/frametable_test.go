package frametable_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/frametable/frametest"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

const allLayers = frametable.Funcs | frametable.Calls | frametable.Traps

func TestPackRoundTrip(t *testing.T) {
	for _, f := range frametest.Random(1, 50) {
		f.Unwind = []frametable.UnwindStep{
			{At: 5, Op: frametable.Saved, Register: 3, Offset: -8},
			{At: 300, Op: frametable.FrameLeft},
			{At: 301, Op: frametable.FrameResumed},
		}
		var got frametable.Function
		frametable.Pack(&f.Function).Unpack(&got)
		if !reflect.DeepEqual(got, f.Function) {
			t.Fatalf("unpacked\n%+v\nwant\n%+v", got, f.Function)
		}
	}
}

func TestPackJoinsPlainSpansAndDropsEmptyOnes(t *testing.T) {
	at := func(start uint32, offset wasm.CodeOffset, kind frametable.SpanKind) frametable.Span {
		return frametable.Span{Start: start, Origin: frametable.Origin{Offset: offset}, Kind: kind}
	}
	f := frametable.Function{Size: 20, Spans: []frametable.Span{
		at(0, 1, frametable.Plain), at(2, 1, frametable.Plain), at(4, 9, frametable.Plain),
		at(4, 1, frametable.Trap), at(8, 1, frametable.Trap),
	}}
	var got frametable.Function
	frametable.Pack(&f).Unpack(&got)
	want := []frametable.Span{at(0, 1, frametable.Plain), at(4, 1, frametable.Trap), at(8, 1, frametable.Trap)}
	if !slices.Equal(got.Spans, want) {
		t.Errorf("spans = %v, want %v", got.Spans, want)
	}
}

func TestFullAnswersEverywhere(t *testing.T) {
	program := frametest.Random(3, 100)
	full := program.Full()
	var end uint32
	for p := range program.Places {
		if p.From > end {
			if got := full.AppendFrames(nil, end, frametable.Plain); got != nil {
				t.Fatalf("offset %d is in no function, but has frames %v", end, got)
			}
		}
		for _, pc := range []uint32{p.From, p.To - 1} {
			if got := full.AppendFrames(nil, pc, p.Kind); !slices.Equal(got, p.Frames) {
				t.Fatalf("frames at %d = %v, want %v", pc, got, p.Frames)
			}
		}
		end = p.To
	}
}

// visible returns the part of a place's frames that a compact table with the given layers holds.
func visible(p frametest.Place, layers frametable.Layers) []frametable.Frame {
	hasFunc, hasOffset := layers&frametable.Funcs != 0, layers.Covers(p.Kind)
	callers := layers&frametable.Calls != 0 && p.Kind == frametable.Trap && len(p.Frames) > 1
	if !hasFunc && !hasOffset && !callers {
		return nil
	}
	frames := slices.Clone(p.Frames)
	if p.Kind == frametable.Plain {
		frames = frames[len(frames)-1:]
	}
	for i := range frames {
		if !hasFunc {
			frames[i].Func, frames[i].HasFunc = 0, false
		}
		if !hasOffset && (i == 0 || !callers) {
			frames[i].Offset, frames[i].HasOffset = 0, false
		}
	}
	return frames
}

func compact(t testing.TB, program frametest.Program, layers frametable.Layers) ([]byte, *frametable.Compact) {
	t.Helper()
	b, err := frametable.EncodeCompact(program.Full(), layers)
	if err != nil {
		t.Fatal(err)
	}
	table, ok := frametable.ReadCompact(b)
	if !ok || table.Layers() != layers {
		t.Fatalf("reading the table gave layers %b, ok %v; want %b", table.Layers(), ok, layers)
	}
	return b, table
}

func TestCompactGivesExactlyItsLayers(t *testing.T) {
	for seed, funcs := range []int{1, 2, 5, 40, 150, 150} {
		program := frametest.Random(uint64(seed), funcs)
		for layers := range allLayers + 1 {
			_, table := compact(t, program, layers)
			for p := range program.Places {
				if got, want := table.AppendFrames(nil, p.PC, p.Kind), visible(p, layers); !slices.Equal(got, want) {
					t.Fatalf("seed %d, layers %03b, kind %d at %d:\ngot  %v\nwant %v", seed, layers, p.Kind, p.PC, got, want)
				}
			}
		}
	}
}

func TestCompactListsItsContents(t *testing.T) {
	program := frametest.Random(5, 300)
	_, table := compact(t, program, frametable.Funcs|frametable.Calls)

	i := 0
	for start, index := range table.Funcs() {
		if want := program[i]; start != want.Start || index != want.Index {
			t.Fatalf("function %d is %d at %d, want %d at %d", i, index, start, want.Index, want.Start)
		}
		i++
	}
	if i != len(program) {
		t.Errorf("listed %d functions, want %d", i, len(program))
	}

	var got, want []frametable.Frame
	for frames := range table.Sites() {
		got = append(got, frames...)
	}
	for p := range program.Places {
		if p.Kind == frametable.Call {
			want = append(want, p.Frames...)
			want[len(want)-1].Func, want[len(want)-1].HasFunc = 0, false
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %d frames of sites, which differ from the %d wanted", len(got), len(want))
	}
}

func TestCompactTakesTheLargestOffsets(t *testing.T) {
	const last = 1<<32 - 1
	program := frametest.Program{{Start: last - 100, Function: frametable.Function{Index: last - 1, Size: 30, Spans: []frametable.Span{
		{Start: 0, Origin: frametable.Origin{Offset: last}, Kind: frametable.Call},
		{Start: 10, Origin: frametable.Origin{Offset: 1 << 31}, Kind: frametable.Trap},
		{Start: 20, Origin: frametable.Origin{Offset: 0}, Kind: frametable.Call},
	}}}}
	_, table := compact(t, program, allLayers)
	for p := range program.Places {
		if got := table.AppendFrames(nil, p.PC, p.Kind); !slices.Equal(got, p.Frames) {
			t.Errorf("frames at %d = %v, want %v", p.PC, got, p.Frames)
		}
	}
}

func FuzzTables(f *testing.F) {
	program := frametest.Random(7, 3)
	f.Add([]byte(program.Full()), program.CodeSize()/2)
	points := randomSafepoints(rand.New(rand.NewPCG(1, 2)), 40)
	f.Add(frametable.EncodeSafepoints(points), points[20].Return)
	for _, layers := range []frametable.Layers{frametable.Funcs, frametable.Calls, allLayers} {
		b, _ := compact(f, program, layers)
		f.Add(b, program.CodeSize()/2)
	}
	f.Fuzz(func(t *testing.T, b []byte, pc uint32) {
		testenv.Guard(t, len(b))
		_, roots := frametable.Safepoints(b).Find(pc)
		frametable.Safepoints(b).AppendRoots(nil, roots)
		table, _ := frametable.ReadCompact(b)
		for _, table := range []frametable.Table{table, frametable.Full(b)} {
			for kind := range frametable.Trap + 1 {
				if frames := table.AppendFrames(nil, pc, kind); len(frames) > 8*len(b) {
					t.Errorf("%d frames from %d bytes", len(frames), len(b))
				}
			}
		}
		for range table.Funcs() { //nolint:revive // that it ends without a panic is the point
		}
		for range table.Sites() { //nolint:revive // likewise
		}
		if _, err := frametable.EncodeCompact(b, allLayers); err != nil {
			t.Error(err)
		}
	})
}

func BenchmarkLookup(b *testing.B) {
	program := frametest.Random(2, 500)
	var calls []uint32
	for p := range program.Places {
		if p.Kind == frametable.Call {
			calls = append(calls, p.PC)
		}
	}
	_, small := compact(b, program, allLayers)
	for name, table := range map[string]frametable.Table{"compact": small, "full": program.Full()} {
		b.Run(name, func(b *testing.B) {
			var frames []frametable.Frame
			for i := 0; b.Loop(); i++ {
				frames = table.AppendFrames(frames[:0], calls[i%len(calls)], frametable.Call)
			}
		})
	}
}
