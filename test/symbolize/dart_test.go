package symbolize

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

func TestDart(t *testing.T) {
	dart, runtime := testenv.Tool(t, "dart"), testenv.Tool(t, "dartaotruntime")
	f := newFolder(t)
	source := string(must(os.ReadFile("testdata/app.dart")))
	crash := func(name, source string, flags ...string) string {
		f.write("app.dart", []byte(source))
		f.run(0, "", dart, append([]string{"--suppress-analytics", "compile", "aot-snapshot", "app.dart", "-o", name}, flags...)...)
		_, log := f.run(255, "", runtime, name)
		return log
	}
	positions := func(pattern, log string) (text string) {
		for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(log, -1) {
			text += m[1] + " " + m[2] + "\n"
		}
		return text
	}
	const ours = `#\d+ (\S+) at file:.*/(app.dart:\d+):\d+`

	// A program that keeps its debug information prints the answer.
	want := positions(`#\d+ +(\S+) \(file:.*/(app.dart:\d+)`, crash("whole.aot", source))
	f.equal(want, "peek app.dart:4\ncorner app.dart:10\nlater app.dart:15\nmain app.dart:19\n")
	first := crash("first.aot", source, "-S", "first.debug")
	second := crash("second.aot", "\n"+source+"void more() {}", "-S", "second.debug", "--extra-gen-snapshot-options=--obfuscate")
	const wantSecond = "peek app.dart:5\ncorner app.dart:11\nlater app.dart:16\nmain app.dart:20\n"

	got, _ := f.pith(0, first+second, "symbolize", "-d", ".")
	f.equal(positions(ours, got), want+wantSecond)
	f.contains(got, "app.dart:4:14 (inlined)\n", "<asynchronous suspension>\n")

	got, _ = f.pith(0, regexp.MustCompile(` virt \w+`).ReplaceAllString(first, ""), "symbolize", "-d", "first.debug")
	f.equal(positions(ours, got), want)

	got, message := f.pith(1, first, "symbolize", "-d", "second.debug")
	f.equal(got, first)
	f.contains(message, regexp.MustCompile(`build_id: '(\w+)'`).FindStringSubmatch(first)[1])

	headless := second[strings.Index(second, "    #00"):]
	got, message = f.pith(1, first+headless, "symbolize", "-d", ".")
	f.contains(got, headless)
	f.contains(message, "lost its header")

	address := regexp.MustCompile(`#00 .* virt (\w+)`).FindStringSubmatch(first)[1]
	got, _ = f.pith(0, "", "symbolize", "-d", "first.debug", "--address", address)
	f.contains(got, ": peek at ", ": corner at ")
}
