package trace

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// tagged returns what encoding/json writes by the tags alone. Traces are drawn by reflection, so a new
// field fails the test until the encoder has it.
func tagged(t *Trace, fingerprint string) ([]byte, error) {
	frames := taggedFrames(t.Frames)
	// No list of frames is null. What is in these is checked by the first stack.
	for i := range t.OtherThreads {
		t.OtherThreads[i].Frames = append([]Frame{}, t.OtherThreads[i].Frames...)
	}
	fields := []reflect.StructField{{Name: "Version", Type: reflect.TypeFor[int](), Tag: `json:"pith_trace"`}}
	values := []reflect.Value{reflect.ValueOf(jsonVersion)}
	for field, value := range reflect.ValueOf(*t).Fields() {
		if field.Name == "Frames" {
			field.Type, value = reflect.TypeOf(frames), reflect.ValueOf(frames)
		}
		fields, values = append(fields, field), append(values, value)
	}
	fields = append(fields, reflect.StructField{Name: "Fingerprint", Type: reflect.TypeFor[string](), Tag: `json:"fingerprint,omitempty"`})
	whole := reflect.New(reflect.StructOf(fields)).Elem()
	for i, value := range append(values, reflect.ValueOf(fingerprint)) {
		whole.Field(i).Set(value)
	}
	return json.Marshal(whole.Interface())
}

func taggedFrames(list []Frame) []jsonFrame {
	frames := []jsonFrame{}
	for _, f := range list {
		j := jsonFrame{f.Host, f.FiberBoundary, f.BuildID, f.Address, f.Exact, f.Module, nil, f.Offset, f.Name, f.File, f.Line, f.Column, f.Inlined, f.Values, f.Access}
		if f.HasFunc {
			j.Func = &f.Func
		}
		frames = append(frames, j)
	}
	return frames
}

func TestTheEncoderWritesWhatEncodingJSONWould(t *testing.T) {
	awkward := rapid.RuneFrom([]rune("\"\\/\b\f\n\r\t\x00\x1f\x7f<>&\u2028\u2029\ufffd{[,é😀"))
	text := rapid.OneOf(rapid.Just(""), rapid.String(), rapid.StringOf(awkward), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	times := rapid.Custom(func(t *rapid.T) time.Time {
		zone := time.FixedZone("", 60*rapid.IntRange(-720, 840).Draw(t, "zone"))
		return time.Unix(rapid.Int64Range(0, 3e11).Draw(t, "seconds"), rapid.Int64Range(0, 1e9).Draw(t, "nanoseconds")).In(zone)
	})
	traces := rapid.MakeCustom[Trace](rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{
		reflect.TypeFor[string]():    text.AsAny(),
		reflect.TypeFor[time.Time](): rapid.OneOf(rapid.Just(time.Time{}), times).AsAny(),
		reflect.TypeFor[Inlining]():  rapid.SampledFrom([]Inlining{NotInlined, InlinedByPith, InlinedInModule}).AsAny(),
	}})
	rapid.Check(t, func(t *rapid.T) {
		trace, fingerprint := traces.Draw(t, "trace"), text.Draw(t, "fingerprint")
		var e encoder
		e.trace(&trace, fingerprint)
		got, err := e.result()
		want, wantErr := tagged(&trace, fingerprint)
		if string(got) != string(want) || (err == nil) != (wantErr == nil) {
			t.Fatalf("got  %s, %v\nwant %s, %v", got, err, want, wantErr)
		}
	})
}

func TestAnUnknownInliningIsNotWritten(t *testing.T) {
	if text, err := (Trace{Frames: []Frame{{Inlined: 9}}}).MarshalJSON(); err == nil {
		t.Errorf("got %s", text)
	}
}
