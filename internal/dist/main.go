// Dist builds the release archives, and SHA256SUMS. Run it in the root of the repository:
//
//	go run ./internal/dist [-runners] FOLDER [OS/ARCH...]
//
// With -runners it builds only the runners, under the names that "pith bundle" looks for.
// The same source and Go version give the same bytes, in any folder and at any time.
package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/bundle"
)

var allTargets = []string{"darwin/amd64", "darwin/arm64", "freebsd/amd64", "freebsd/arm64", "linux/amd64", "linux/arm64", "windows/amd64", "windows/arm64"}

// shipped are the files and folders of the repository that every archive has, at the same paths.
var shipped = []string{"LICENSE", "README.md", "SECURITY.md", "docs", "tools/pith-gdb.py"}

const programs = "./cmd/"

func main() {
	log.SetFlags(0)
	onlyRunners := flag.Bool("runners", false, "build only the runners")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("usage: dist [-runners] FOLDER [OS/ARCH...]")
	}
	dir, targets := flag.Arg(0), flag.Args()[1:]
	write := release
	if *onlyRunners {
		write = writeRunners
	} else if len(targets) == 0 {
		targets = allTargets
	}
	if err := write(dir, targets); err != nil {
		log.Fatal("dist: ", err)
	}
}

// writeRunners makes those of the targets that are named, or else of all.
func writeRunners(dir string, names []string) error {
	var targets []arch.Target
	for _, name := range names {
		t, err := arch.ParseTarget(name)
		if err != nil {
			return err
		}
		targets = append(targets, t)
	}
	if targets == nil {
		targets = arch.Targets()
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var files []atomicfile.File
	for _, name := range []string{bundle.ModuleRunner, bundle.ComponentRunner} {
		runners, err := buildRunners(name, targets)
		if err != nil {
			return err
		}
		for t, binary := range runners {
			files = append(files, atomicfile.File{Path: filepath.Join(dir, bundle.RunnerName(name, t)), Data: binary, Executable: true})
		}
	}
	return atomicfile.Write(files...)
}

func release(dir string, targets []string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	// Every archive has them all, so that any machine can bundle a module for any other.
	runners, err := buildRunners(bundle.ModuleRunner, arch.Targets())
	if err != nil {
		return err
	}
	var files []atomicfile.File
	var sums bytes.Buffer
	for _, name := range targets {
		system, processor, ok := strings.Cut(name, "/")
		if !ok {
			return fmt.Errorf("%q is not OS/ARCH", name)
		}
		file, data, err := target{system, processor}.archive(runners)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		files = append(files, atomicfile.File{Path: filepath.Join(dir, file), Data: data})
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(data), file)
		log.Printf("%s: %d bytes", file, len(data))
	}
	return atomicfile.Write(append(files, atomicfile.File{Path: filepath.Join(dir, "SHA256SUMS"), Data: sums.Bytes()})...)
}

func buildRunners(name string, targets []arch.Target) (map[arch.Target][]byte, error) {
	runners := make(map[arch.Target][]byte)
	for _, t := range targets {
		system, processor, _ := strings.Cut(t.String(), "/")
		binary, err := target{system, processor}.build(name)
		if err != nil {
			return nil, fmt.Errorf("%s for %v: %w", name, t, err)
		}
		runners[t] = binary
	}
	return runners, nil
}

type target struct{ os, arch string }

// archive returns the name and the bytes of the target's archive.
func (t target) archive(runners map[arch.Target][]byte) (string, []byte, error) {
	suffix, extension, pack := "", ".tar.gz", packTar
	if t.os == "windows" {
		suffix, extension, pack = ".exe", ".zip", packZip
	}
	notices, err := t.notices()
	if err != nil {
		return "", nil, err
	}
	folder := fmt.Sprintf("pith-%s-%s-%s", pith.Version, t.os, t.arch)
	members := []member{{folder + "/THIRD-PARTY-NOTICES.txt", 0o644, notices}}
	for _, name := range []string{"pith", bundle.ComponentRunner} { // That runner is too large to have for every target.
		binary, err := t.build(name)
		if err != nil {
			return "", nil, err
		}
		members = append(members, member{folder + "/" + name + suffix, 0o755, binary})
	}
	for _, other := range arch.Targets() {
		name := bundle.RunnerName(bundle.ModuleRunner, other)
		if other.String() == t.os+"/"+t.arch {
			name = bundle.ModuleRunner + suffix
		}
		members = append(members, member{folder + "/" + name, 0o755, runners[other]})
	}
	for _, root := range shipped {
		err := fs.WalkDir(os.DirFS("."), root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			members = append(members, member{folder + "/" + path, 0o644, data})
			return err
		})
		if err != nil {
			return "", nil, err
		}
	}
	var b bytes.Buffer
	err = pack(&b, members)
	return folder + extension, b.Bytes(), err
}

func (t target) build(program string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "pith-dist")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "pith")
	if _, err := t.goCommand("build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, programs+program); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// goCommand runs go for the target, with none of the user's settings that would change a binary.
func (t target) goCommand(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+t.os, "GOARCH="+t.arch, "CGO_ENABLED=0",
		"GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off", "GOFIPS140=off", "GOEXPERIMENT=")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}
