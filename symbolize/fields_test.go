package symbolize_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"html"
	"html/template"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/symbolize"
)

// awkwardFile has all that CSV and XML must escape.
const awkwardFile = `a,"<b>&';.c`

// awkwardLogs returns logs with their symbolized forms, in some of which the source is awkwardFile.
func awkwardLogs(t *testing.T) (symbolize.Options, map[string]string) {
	opts := symbolize.Options{DebugFiles: []string{testenv.WriteFile(t, t.TempDir(), "app.debug", debugFile(t, id1, awkwardFile))}, Modules: []string{crashModule}}
	logs := map[string]string{}
	lastIsInlined := strings.Join(strings.SplitAfter(rawLog, "\n")[:3], "")
	for _, log := range []string{rawLog, lastIsInlined, ids.Replace("#0 [pith:ID1@0x104]"), readLog(t, "wamr-ip-only"), readLog(t, "wasmtime"), readLog(t, "wasmer"), readLog(t, "v8")} {
		log = strings.TrimSpace(log)
		logs[log] = must(rewrite(t, opts, log))(t)
	}
	return opts, logs
}

func checkSameTraces(t *testing.T, opts symbolize.Options, log, clean string) {
	t.Helper()
	if got, want := must(traces(t, opts, log))(t), must(traces(t, opts, clean))(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got the traces\n%s\nfrom\n%s", got, log)
	}
}

func TestJoinedLines(t *testing.T) {
	opts, logs := awkwardLogs(t)
	for _, joint := range []string{"#012", "#015#012", `\n`, `\r\n`, "%0A", "%0D%0A"} {
		join := func(s string) string {
			return "host app[1]: " + strings.ReplaceAll(s+"\nnext word", "\n", joint) + "\n"
		}
		for log, want := range logs {
			checkLog(t, opts, join("failed\n"+log), join("failed\n"+want), "")
			checkSameTraces(t, opts, join(log), log)
		}
	}
}

func TestBackslashesInPathsJoinNothing(t *testing.T) {
	opts := symbolize.Options{DebugFiles: []string{testenv.WriteFile(t, t.TempDir(), "app.debug", debugFile(t, id1, `C:\new\run.c`))}}
	prefix := eachLine(func(l string) string { return `C:\node\run.exe: ` + l + "\n" })
	want := prefix(strings.ReplaceAll(symbolizedLog, "a.c", `C:\new\run.c`))
	checkLog(t, opts, prefix(rawLog), want, "")
	checkLog(t, opts, want, want, "")
}

func TestCSVStaysWellFormed(t *testing.T) {
	opts, logs := awkwardLogs(t)
	for _, comma := range []rune{',', ';', '\t'} {
		for log, want := range logs {
			for _, cells := range [][]string{{log}, strings.Split(log, "\n"), strings.Split("app: "+strings.ReplaceAll(log, "\n", "\napp: "), "\n")} {
				var table strings.Builder
				w := csv.NewWriter(&table)
				w.Comma, w.UseCRLF = comma, comma == ';'
				rows := [][]string{{"host", "message", "note"}}
				for _, cell := range cells {
					rows = append(rows, []string{"h", cell, `say "0x1"`})
				}
				must(0, w.WriteAll(rows))(t)
				r := csv.NewReader(strings.NewReader(must(rewrite(t, opts, table.String()))(t)))
				r.Comma = comma
				var got []string
				for _, row := range must(r.ReadAll())(t)[1:] {
					if got = append(got, strings.ReplaceAll(row[1], "app: ", "")); row[0] != "h" || row[2] != rows[1][2] {
						t.Errorf("got the row %q", row)
					}
				}
				if got := strings.Join(got, "\n"); got != want {
					t.Errorf("got\n%s\nfrom\n%s", got, &table)
				}
				checkSameTraces(t, opts, table.String(), log)
			}
		}
	}
}

func TestCSVWithoutAHeader(t *testing.T) {
	opts, _ := awkwardLogs(t)
	const quoted = `"#2 main at a,""<b>&';.c:27:18 [pith:ID1+0x118 func=3 wasm=0x101e]"`
	checkLog(t, opts, ids.Replace("1,#2 [pith:ID1+0x118]\n#2 [pith:ID1+0x118],x\n"), ids.Replace("1,"+quoted+"\n"+quoted+",x\n"), "")
	checkLog(t, opts, "1,#01: 0x022a - level2,next\n", "1,#1 level2 at crash.c:14:10 [func=9 wasm=0x22a],next\n", "")
}

func TestXMLStaysWellFormed(t *testing.T) {
	opts, logs := awkwardLogs(t)
	type event struct {
		XMLName xml.Name `xml:"event"`
		Stack   []string `xml:"stack"`
		Attr    string   `xml:"attr,attr"`
		Next    []string `xml:"next"`
	}
	for name, wrap := range map[string]func(string) string{
		"element": func(s string) string { return "<event><stack>" + html.EscapeString(s) + "</stack><next/></event>" },
		"document": func(s string) string {
			return "<?xml version=\"1.0\"?>\n<!-- a -->\n<event\n id='1'>\n <stack>" + html.EscapeString(s) + "</stack>\n <next/>\n</event>\n"
		},
		"CDATA": func(s string) string { return "<event><stack><![CDATA[" + s + "]]></stack><next/></event>" },
		"one line": func(s string) string {
			return string(must(xml.Marshal(event{Stack: []string{s}, Next: []string{""}}))(t))
		},
		"attribute": func(s string) string { return string(must(xml.Marshal(event{Attr: s, Next: []string{""}}))(t)) },
		"each line": func(s string) string {
			return string(must(xml.MarshalIndent(event{Stack: strings.Split(s, "\n"), Next: []string{""}}, "", " "))(t))
		},
	} {
		for log, want := range logs {
			var got event
			out := must(rewrite(t, opts, wrap(log)))(t)
			if err := xml.Unmarshal([]byte(out), &got); err != nil || len(got.Next) != 1 || got.Attr+strings.Join(got.Stack, "\n") != want {
				t.Errorf("%s: got %v in\n%s", name, err, out)
			}
			checkSameTraces(t, opts, wrap(log), log)
		}
	}
}

func TestALevelIsNoTag(t *testing.T) {
	opts, logs := awkwardLogs(t)
	prefix := eachLine(func(l string) string { return "<err> " + l + "\n" })
	checkLog(t, opts, prefix(rawLog), prefix(logs[strings.TrimSpace(rawLog)]), "")
}

func TestEscapedForHTML(t *testing.T) {
	opts, logs := awkwardLogs(t)
	for log, want := range logs {
		var page strings.Builder
		must(0, template.Must(template.New("").Parse("<pre>{{.}}</pre>")).Execute(&page, log))(t)
		if got := html.UnescapeString(must(rewrite(t, opts, page.String()))(t)); got != "<pre>"+want+"</pre>" {
			t.Errorf("got\n%s", got)
		}
		checkSameTraces(t, opts, html.EscapeString(log), log)
	}
}

func TestIndentedJSON(t *testing.T) {
	opts := withBuild1(t)
	indent := func(text string) string {
		var value any // whose keys are written in order
		must(0, json.Unmarshal([]byte(text), &value))(t)
		return string(must(json.MarshalIndent(value, "", "\t"))(t)) + "\n"
	}
	raw, _ := traces(t, symbolize.Options{}, rawLog)
	crash := indent(string(must(json.Marshal(raw[0]))(t)))
	checkSameTraces(t, opts, "{\n"+crash+"{\n  unclosed\n"+crash+"{\n"+rawLog, rawLog+rawLog+rawLog)

	records := "[" + interleave(prefixed(`{"log":QUOTED,"pod":"pW"},`), inTurn(), rawLog, otherRawLog) + "{}]"
	for _, log := range []string{indent(records), indent(`{"events":` + records + "}"), strings.ReplaceAll(records, "\n", "")} {
		checkSameTraces(t, opts, log, rawLog+otherRawLog)
	}
}

func gzipped(t *testing.T, text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(w.Write([]byte(text)))(t)
	must(0, w.Close())(t)
	return b.String()
}

func TestCompressedLogs(t *testing.T) {
	opts, whole := withBuild1(t), gzipped(t, "\ufeff"+rawLog)
	checkLog(t, opts, whole, symbolizedLog, "")
	checkLog(t, opts, whole+gzipped(t, rawLog), symbolizedLog+symbolizedLog, "")
	checkLog(t, opts, whole[:len(whole)-4], symbolizedLog, "cannot decompress the log")
	checkLog(t, opts, "\x28\xb5\x2f\xfd....", "", "compressed with zstd")
}

func TestAWrappedFrameIsNeverPassedOver(t *testing.T) {
	opts := withBuild1(t)
	opts.Modules = []string{crashModule}
	for _, line := range []string{
		ids.Replace("#2 [pith:ID1+0x118]"), ids.Replace("#2 main at a.c:27:18 [pith:ID1+0x118 func=3 wasm=0x101e]"),
		"#01: 0x022a - $", "1:    0x22a - <unknown>!<wasm function 9>", "at <unnamed> (<module>[9]:0x22a)", "at f (wasm://wasm/0001de36:wasm-function[9]:0x",
	} {
		rest := map[byte]string{'$': "f9", 'x': "22a)"}[line[len(line)-1]]
		for at := 1; at < len(line); at++ {
			log := "first\n  " + line[:at] + "\n" + line[at:] + rest + "\nlast\n"
			got, err := rewrite(t, opts, log)
			if strings.Contains(got, "level2 at crash.c:14:10") && err == nil {
				continue // What was cut off is not needed.
			}
			if err == nil || got == log && !strings.Contains(err.Error(), "1 frame was seen and not resolved") {
				t.Errorf("got %v for %q", err, log)
			}
		}
	}
}

func TestFramesInOtherEncodingsAreCountedAndNamed(t *testing.T) {
	opts := withBuild1(t)
	for _, log := range []string{
		must(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(rawLog))(t),
		must(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(rawLog))(t),
		must(utf32.UTF32(utf32.BigEndian, utf32.UseBOM).NewEncoder().String(rawLog))(t),
		strings.ReplaceAll(rawLog, " ", "\xa0"),
		strings.ReplaceAll(rawLog, "[", "&amp;#91;"),
		"GET /report?stack=" + url.QueryEscape(rawLog),
		`{"stack":"` + url.PathEscape(rawLog) + `"}`,
	} {
		checkLog(t, opts, log, log, "3 frames were seen and not resolved")
		checkLog(t, opts, log, log, id1+"+0x118]")
	}
}

func TestOrdinaryLinesAreNoFrames(t *testing.T) {
	log := "[pith:1234] started\n[pith:main] at 0x10\n#01: 0x7fff5fbff8a0 main\n50% of wasm &amp; 0x20\nError: \"a\n<b>x</i>\n\x00\n" + rawLog
	checkLog(t, withBuild1(t), log, strings.Replace(log, rawLog, symbolizedLog, 1), "")
}
