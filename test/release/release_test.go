package release

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/testenv"
)

const modulePath = "github.com/pithwasm/pith"

var root = must(filepath.Abs("../.."))

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// shell runs a script in dir, which finds the checkout in $ROOT. Everything is built as for an
// archive, so that the tests share their compiled packages.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-euc", script)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "ROOT="+root, "CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false -modcacherw")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v:\n%s", script, err, out)
	}
	return string(out)
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in\n%.2000s", part, text)
		}
	}
}

// doMainJob follows the README with the command in dir.
func doMainJob(t *testing.T, dir string) {
	t.Helper()
	t.Setenv("PITH", filepath.Join(dir, "pith"))
	out := shell(t, t.TempDir(), `
		cp "$ROOT/symbolize/testdata/crash.wasm" .
		"$PITH" --version
		"$PITH" build --split-debug-info symbols crash.wasm
		rm crash.wasm
		"$PITH" run crash.pith 2> crash.log || echo "exit $?"
		"$PITH" symbolize -d symbols < crash.log
		"$PITH" size -d symbols --by function crash.pith
		"$PITH" size -d symbols --format html -o size.html crash.pith
		grep -q '<script' size.html`)
	wantIn(t, out, "pith "+pith.Version+"\n", "exit 134", "#0 peek at crash.c:6:10", "printf_core")
}

func TestArchive(t *testing.T) {
	testenv.NeedLinux(t)
	testenv.Slow(t)
	dir := t.TempDir()
	shell(t, dir, `
		go -C "$ROOT" run ./internal/dist "$PWD/first" linux/$(go env GOARCH)
		umask 077
		TZ=Asia/Tokyo go -C "$ROOT" run ./internal/dist "$PWD/second" linux/$(go env GOARCH)
		diff -r first second
		(cd first && sha256sum --check --strict SHA256SUMS)
		tar -xzf first/*.tar.gz`)
	dir = filepath.Join(dir, "pith-"+pith.Version+"-linux-"+runtime.GOARCH)
	shell(t, dir, `for f in LICENSE README.md SECURITY.md docs/command.md tools/pith-gdb.py; do cmp $f "$ROOT/$f"; done`)
	doMainJob(t, dir)
	wantIn(t, shell(t, dir, `
		for target in `+strings.Join(arch.TargetNames(), " ")+`; do
			./pith bundle --target $target -o app-${target%/*}-${target#*/} "$ROOT/symbolize/testdata/crash.wasm" 2>warnings
			test ! -s warnings
		done
		./pith-run --version
		./pith-run-component --version
		./app-linux-$(go env GOARCH) 2>&1 | ./pith symbolize -d app-linux-$(go env GOARCH).debug`), "for darwin/arm64", "pith-run "+pith.Version, "pith-run-component "+pith.Version, "#0 peek")

	program := filepath.Join(dir, "pith")
	binary := must(elf.Open(program))
	defer binary.Close()
	if binary.Section(".interp") != nil {
		t.Error("the command is not static")
	}
	if strings.Contains(string(must(os.ReadFile(program))), root+"/cmd") {
		t.Error("the command has the checkout's path")
	}
	notices, info := string(must(os.ReadFile(filepath.Join(dir, "THIRD-PARTY-NOTICES.txt")))), must(buildinfo.ReadFile(program))
	wantIn(t, notices, info.GoVersion+": LICENSE", "The Go Authors")
	for _, dep := range info.Deps {
		wantIn(t, notices, dep.Path+" "+dep.Version+": LICENSE")
	}
	wantIn(t, notices, "zstd/internal/xxhash/LICENSE.txt", "Caleb Spare") // which its module's own licence leaves out
}

func TestArchiveForARM64(t *testing.T) {
	testenv.NeedLinux(t)
	testenv.Tool(t, "qemu-aarch64")
	dir := t.TempDir()
	shell(t, dir, `
		go -C "$ROOT" run ./internal/dist "$PWD" linux/arm64
		tar -xzf *.tar.gz
		printf '#!/bin/sh\nexec qemu-aarch64 "%s" "$@"\n' "$PWD"/*-linux-arm64/pith >pith
		chmod +x pith`)
	doMainJob(t, dir)
}

// The work tree becomes a repository, which git is told to take for the module's address. The other
// modules come from those already downloaded, so nothing here uses the network.
func TestGoInstallFromGit(t *testing.T) {
	testenv.NeedLinux(t)
	testenv.Slow(t)
	testenv.Tool(t, "git")
	dir := t.TempDir()
	shell(t, dir, `
		go -C "$ROOT" mod download
		unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
		export GIT_CONFIG_GLOBAL="$PWD/gitconfig" GIT_ALLOW_PROTOCOL=file
		git config --global "url.file://$PWD/pith.git.insteadOf" https://`+modulePath+`
		git init --quiet --bare pith.git
		git --git-dir=pith.git --work-tree="$ROOT" add --all
		git --git-dir=pith.git --work-tree="$ROOT" -c user.name=test -c user.email= commit --quiet --message release
		git --git-dir=pith.git tag v`+pith.Version+`

		export GOPROXY="file://$(go env GOMODCACHE)/cache/download" GOSUMDB=off GOPRIVATE=`+modulePath+`
		GOMODCACHE="$PWD/modules" GOBIN="$PWD" go install `+modulePath+`/cmd/pith@latest`)
	if got := must(buildinfo.ReadFile(filepath.Join(dir, "pith"))).Main.Version; got != "v"+pith.Version {
		t.Errorf("the installed version is %s", got)
	}
	doMainJob(t, dir)
}

func TestAnotherModuleImportsTheLibrary(t *testing.T) {
	testenv.NeedLinux(t)
	testenv.Slow(t)
	out := shell(t, t.TempDir(), `
		go -C "$ROOT" mod download
		export GOPROXY="file://$(go env GOMODCACHE)/cache/download" GOSUMDB=off
		cp "$ROOT/test/release/testdata/importer/main.go" "$ROOT/symbolize/testdata/crash.wasm" .
		go mod init importer
		go mod edit -replace "`+modulePath+`=$ROOT"
		go get .
		go run . crash.wasm`)
	wantIn(t, out, "out of bounds memory access", "#0 peek at crash.c:6:10")
}
