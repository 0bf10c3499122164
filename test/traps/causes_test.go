package traps

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/symbolize"
	"github.com/pithwasm/pith/wasi"
)

func trapOf(t *testing.T, img *pith.Image, args ...string) *pith.Trap {
	t.Helper()
	err := wasi.Run(t.Context(), img, wasi.Config{Args: append([]string{"guest"}, args...)}, pith.WithLimits(pith.Limits{StackBytes: 8 << 20}))
	trap, ok := errors.AsType[*pith.Trap](err)
	if !ok {
		t.Fatalf("got %v, want a trap", err)
	}
	return trap
}

// withSource returns the language with its compiler's options, for the program in testdata with another name.
func (l language) withSource(name string, options ...string) language {
	source := name + filepath.Ext(l.source)
	return language{l.name, source, func(t *testing.T, out string) *exec.Cmd {
		cmd := l.command(t, out)
		for i, arg := range cmd.Args {
			if arg == l.source {
				cmd.Args[i] = source
			}
		}
		cmd.Args = append(cmd.Args, options...)
		return cmd
	}}
}

var c, cxx, rust, zig = languages[0], languages[1], languages[2], languages[3]

const overflow = "stack overflow in linear memory"

func TestAnImageAloneKnowsAnOverflowThatFaults(t *testing.T) {
	testenv.NeedRuntime(t)
	for i, l := range []language{
		c.withSource("overflow"), c.withSource("overflow", "-O0"), c.withSource("overflow", "-Wl,--stack-first"),
		rust.withSource("overflow"), zig.withSource("overflow"), zig.withSource("overflow", "-OReleaseSafe"),
	} {
		t.Run(fmt.Sprint(l.name, i), func(t *testing.T) {
			t.Parallel()
			trap := trapOf(t, ship(t, must(wasm.StripCustom(l.compile(t))), ""))
			if trap.Kind != pith.TrapMemoryBounds || trap.Message() != overflow || strings.Contains(trap.Error(), "out of bounds") {
				t.Errorf("got %v", trap)
			}
		})
	}
}

// C's stack has 64 KiB, so 100 frames of 512 bytes fit, and 1,000 reach into its variables.
func TestTheDebugFileKnowsAnOverflowIntoVariables(t *testing.T) {
	testenv.NeedRuntime(t)
	whole := c.withSource("overflow").compile(t)
	for _, module := range [][]byte{whole, must(wasm.StripCustom(whole))} {
		symbols := t.TempDir()
		shipped, compiled := ship(t, module, symbols), must(pith.Compile(t.Context(), module, nil))
		defer compiled.Close()
		symbolizer := must(symbolize.New(symbolize.Options{DebugFiles: []string{symbols}}))
		for frames, overflows := range map[int]bool{1: false, 100: false, 1000: true} {
			raw := trapOf(t, shipped, strconv.Itoa(frames))
			if strings.Contains(raw.Error(), overflow) {
				t.Errorf("the image alone says %v", raw)
			}
			var log strings.Builder
			if err := symbolizer.Log(t.Context(), &log, strings.NewReader(raw.Error())); err != nil {
				t.Fatal(err)
			}
			for way, text := range map[string]string{
				"a log":    log.String(),
				"a trace":  must(symbolizer.Trace(t.Context(), raw.Trace())).String(),
				"a module": trapOf(t, compiled, strconv.Itoa(frames)).Error(),
			} {
				if strings.Contains(text, "\n  cause: "+overflow) != overflows || strings.Count(text, "[pith-cause:") > 1 {
					t.Errorf("at %d frames, %s gives\n%s", frames, way, text)
				}
			}
		}
	}
}

// throwing returns throws.cpp's module. Debian's libc++abi cannot throw, so that part comes from the
// sources of LLVM that Zig ships.
func throwing(t *testing.T) []byte {
	env := must(exec.CommandContext(t.Context(), testenv.Tool(t, "zig"), "env").Output())
	llvm := string(regexp.MustCompile(`lib_dir"? ?[=:] "(.*)"`).FindSubmatch(env)[1])
	unwinder := filepath.Join(t.TempDir(), "unwind.o")
	options := []string{"-w", "-DNDEBUG", "-fwasm-exceptions", "-I" + llvm + "/libunwind/include"}
	cmd := clang(t, append(options, "-D__WASM_EXCEPTIONS__", "-D_LIBUNWIND_HIDE_SYMBOLS", "-c", llvm+"/libunwind/src/Unwind-wasm.c", "-o", unwinder)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	options = append(options, "-fexceptions", "-std=c++20", "-D_LIBCXXABI_HAS_NO_THREADS", "-D_LIBCXXABI_BUILDING_LIBRARY",
		"-D_LIBCPP_BUILDING_LIBRARY", "-I"+llvm+"/libcxxabi/include", "-I"+llvm+"/libcxx/src", unwinder)
	for _, name := range []string{"exception", "personality", "exception_storage"} {
		options = append(options, llvm+"/libcxxabi/src/cxa_"+name+".cpp")
	}
	return cxx.withSource("throws", options...).compile(t)
}

func TestAnExceptionOfCxxHasItsType(t *testing.T) {
	testenv.NeedRuntime(t)
	img := ship(t, must(wasm.StripCustom(throwing(t))), "")
	for i, want := range []string{
		`std::runtime_error("bad \"config\"\n")`,
		`app::Plain`,
		`app::BadKey("no such key")`,
		`app::Wrapped<std::__2::vector<int, std::__2::allocator<int>>>`,
		`int`,
		`char const*`,
		`std::invalid_argument("again")`,
	} {
		if trap := trapOf(t, img, strconv.Itoa(i)); trap.Kind != pith.TrapException || trap.Message() != "uncaught exception: "+want {
			t.Errorf("got %v\nwant %s", trap, want)
		}
	}
}
